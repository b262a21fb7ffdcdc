#!/usr/bin/env bash
# static-sources.sh DIRECTORY NAME...: downloads each Debian source package into DIRECTORY/NAME,
# unless it is there. apt checks the signatures, in a state of its own: the system's is not changed.
#
# DEBIAN_MIRROR          the archive, where the system's apt knows no Debian one
# STATIC_NEWEST=1        downloads afresh, and fails if the mirror lacks the newest version, which may
#                        mend a security fault. Otherwise the next is taken, with a warning.
set -euo pipefail

# Debian 13 has the first musl to ask DNS over TCP, and the first libssh2 to sign RSA with SHA-2.
suites=(trixie)
[[ -n ${STATIC_NEWEST:-} ]] || suites+=(bookworm)

fail() { echo "static-sources.sh: $1" >&2 && exit 1; }

sources=$1
shift
mkdir -p "$sources"
exec 8>"$sources.lock"
flock 8

missing=()
for name; do
    if [[ -n ${STATIC_NEWEST:-} || ! -d $sources/$name ]]; then
        missing+=("$name")
    elif [[ -e $sources/$name/older ]]; then
        cat "$sources/$name/older" >&2
    fi
done
((${#missing[@]})) || exit 0

mirror=${DEBIAN_MIRROR:-$("$(dirname "$0")/debian-mirror.sh")}
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists/partial,none}
signed='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
for suite in "${suites[@]}"; do
    echo "deb-src $signed $mirror $suite main"
    echo "deb-src $signed $mirror-security $suite-security main"
done >"$state/sources.list"
private=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
apt-get "${private[@]}" --error-on=any update

# download NAME: into the current directory.
download() {
    local version
    for version in $(apt-cache "${private[@]}" --only-source showsrc "$1" | sed -n 's/^Version: //p' | sort -urV); do
        apt-get "${private[@]}" --only-source --download-only source "$1=$version" >/dev/null && return
        [[ -z ${STATIC_NEWEST:-} ]] || break
        rm -f ./*_*
        echo "warning: the mirror lacked $1 $version, so an older version is used" | tee -a older >&2
    done
    return 1
}

for name in "${missing[@]}"; do
    mkdir "$state/$name"
    (cd "$state/$name" && download "$name") ||
        fail "cannot download $name; try later, or set DEBIAN_MIRROR to another mirror"
    rm -rf "${sources:?}/$name"{,.part}
    mv "$state/$name" "$sources/$name.part"
    mv "$sources/$name.part" "$sources/$name"
done
