#!/usr/bin/env bash
# action-install.sh download|build: the steps of action.yml that put statefix in the PATH. The cache
# is restored between them. The bash of macOS, 3.2, must be able to run this.
set -euo pipefail

source=$GITHUB_ACTION_PATH
target=$RUNNER_TEMP/statefix-bin

output() { echo "$1" >>"$GITHUB_OUTPUT"; }
digest() { if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64; }
runs() { "$target/statefix" --version >/dev/null 2>&1; }

fetch() {
    curl --fail --silent --location --retry 2 --connect-timeout 10 --max-time 120 \
        --output "$downloads/$1" "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$tag/$1"
}

# Only if this copy of the action is that release: at any other commit the program may differ.
is_released() {
    [[ -n $ACTION_REPOSITORY && $(uname -s) == Linux ]] || return 1
    [[ $ACTION_REF != "$tag" ]] || return 0
    [[ $ACTION_REF =~ ^[0-9a-f]{40}$ ]] && fetch commit.txt && [[ $(cat "$downloads/commit.txt") == "$ACTION_REF" ]]
}

take_release() {
    local name expected
    name=statefix-linux-$(uname -m)
    expected=$(echo "$INPUT_SHA256" | tr -d '[:space:]' | tr A-F a-f)
    if [[ -z $expected ]] && fetch SHA256SUMS; then
        expected=$(awk -v name="$name" '$2 == name { print $1 }' "$downloads/SHA256SUMS")
    fi
    if [[ -z $expected ]] || ! fetch "$name"; then
        echo "::notice title=statefix::$tag has no $name with a checksum; building from source"
        return 1
    fi
    if [[ $(digest <"$downloads/$name") != "$expected" ]]; then
        echo "::warning title=statefix::$name of $tag has the wrong checksum and is not used; building from source"
        return 1
    fi
    mkdir -p "$target" && install -m 755 "$downloads/$name" "$target/statefix"
}

# A build links the system's libraries, so it serves only the same release of the same system.
cache_key() {
    cd "$source"
    {
        uname -sm
        cat /etc/os-release 2>/dev/null || sw_vers
        find Makefile scripts/embed.sh src adapters schemas -type f | LC_ALL=C sort | xargs cksum
    } | digest
}

download() {
    ! command -v statefix || return 0
    tag=v$(sed -n 's/^VERSION = //p' "$source/Makefile")
    downloads=$(mktemp -d "$RUNNER_TEMP/statefix.XXXXXX")
    trap 'rm -rf "$downloads"' EXIT
    if is_released && take_release; then
        echo "$target" >>"$GITHUB_PATH"
    else
        output "cache-key=statefix-$(cache_key)"
    fi
}

build() {
    # One from the cache may only lack its libraries.
    runs || "$source/scripts/need-packages.sh" build
    if ! runs; then
        make -s -C "$source" -j"$(getconf _NPROCESSORS_ONLN)" BUILD="$RUNNER_TEMP/statefix-build"
        mkdir -p "$target"
        install -m 755 "$RUNNER_TEMP/statefix-build/statefix" "$target/statefix"
        output built=true
    fi
    echo "$target" >>"$GITHUB_PATH"
}

case ${1:-} in
download) download ;;
build) build ;;
*) echo "usage: action-install.sh download|build" >&2 && exit 1 ;;
esac
