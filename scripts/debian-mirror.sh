#!/bin/sh
# debian-mirror.sh: prints the address of the Debian archive that this system's apt uses.
set -eu

# shellcheck disable=SC2016 # apt's own variable
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
if [ -z "$mirror" ]; then
    echo "apt knows no Debian archive: run apt-get update, or on another system set DEBIAN_MIRROR" >&2
    exit 1
fi
echo "${mirror%/}"
