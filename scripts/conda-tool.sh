#!/bin/sh
# conda-tool.sh DIRECTORY PACKAGE...: installs them there from conda-forge, unless that is done.
set -eu

directory=$1
shift
[ "$(cat "$directory/installed" 2>/dev/null)" != "$*" ] || exit 0
command -v micromamba >/dev/null || { echo "micromamba is needed, to get $* from conda-forge" >&2 && exit 1; }
rm -rf "$directory"
micromamba create --quiet --yes --prefix "$directory" --override-channels -c conda-forge "$@"
echo "$*" >"$directory/installed"
