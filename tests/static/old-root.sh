#!/bin/sh
# old-root.sh TARBALL: packs a minimal Debian 11 with its certificate authorities, unless it is there.
set -eu

[ ! -e "$1" ] || exit 0
mirror=${DEBIAN_MIRROR:-$("$(dirname "$0")/../../scripts/debian-mirror.sh")}
mkdir -p "$(dirname "$1")"
mmdebstrap --quiet --variant=essential --include=ca-certificates --skip=output/dev --format=tar \
    bullseye "$1.part" "deb $mirror bullseye main"
mv "$1.part" "$1"
