#!/bin/sh
# need-packages.sh GROUP...: installs the Debian packages of each group that are missing.
# On macOS, Homebrew gets the libraries. Elsewhere it only names them.
# STATEFIX_NO_INSTALL=1 turns it off.
set -eu

packages_of() {
    case $1 in
    build) echo gcc libc6-dev make pkg-config libjansson-dev libgit2-dev libcurl4-openssl-dev \
        libssh2-1-dev libssl-dev libexpat1-dev libyaml-dev zlib1g-dev libzstd-dev ;;
    demo) echo python3 git ;;
    test) echo libcmocka-dev python3-pytest python3-pytest-xdist python3-jsonschema \
        python3-cryptography python3-yaml git iproute2 openssl zstd ;;
    real) echo openssh-server openssh-client curl ca-certificates ;;
    lint) echo clang clang-format clang-tidy shellcheck flake8 mypy ;;
    fuzz) echo clang libclang-rt-dev ;;
    bench) echo time ;;
    deb) echo dpkg-dev binutils ;;
    static) echo gcc libc6-dev make cmake perl dpkg-dev xz-utils debian-archive-keyring ;;
    static-aarch64) [ "$(uname -m)" = aarch64 ] || echo gcc-aarch64-linux-gnu ;;
    static-x86_64) [ "$(uname -m)" = x86_64 ] || echo gcc-x86-64-linux-gnu ;;
    static-test) echo mmdebstrap openssh-server openssh-client curl ;;
    emulator) echo qemu-user-static ;;
    package) echo man-db zsh fish graphviz ;;
    *) echo "need-packages.sh: unknown group $1" >&2 && exit 1 ;;
    esac
}

[ -z "${STATEFIX_NO_INSTALL:-}" ] || exit 0
if [ "$(uname -s)" = Darwin ] && command -v brew >/dev/null; then
    formulae='pkgconf jansson libgit2 libssh2 openssl@3 libyaml zstd'
    case " $* " in *' test '*) formulae="$formulae cmocka" ;; esac
    for formula in $formulae; do
        brew list --versions "$formula" >/dev/null || brew install --quiet "$formula"
    done
    exit 0
fi
if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. If the next step fails, install your system's equivalents of:"
    for group; do packages_of "$group"; done
    exit 0
fi

missing=
for group; do
    for package in $(packages_of "$group"); do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
as_root=
if [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || { echo "Install them as root, and try again." >&2 && exit 1; }
    as_root=sudo
fi
$as_root apt-get update -qq
# shellcheck disable=SC2086 # one word a package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
