#!/bin/sh
# check-macos.sh ZIG DIRECTORY MAKE-FLAG...: compiles every source file for macOS on Apple silicon,
# against the system headers that come with zig. Nothing is linked or run.
set -eu

zig=$1 build=$2
shift 2
# Only the libraries' headers are lent, so that an include of one of Linux's own fails.
mkdir -p "$build/include"
for name in jansson.h jansson_config.h git2.h git2 curl libssh2.h openssl expat.h expat_config.h \
    expat_external.h yaml.h zlib.h zconf.h zstd.h zstd_errors.h; do
    for directory in /usr/include "/usr/include/$(gcc -print-multiarch)"; do
        [ ! -e "$directory/$name" ] || cp -Rpu "$directory/$name" "$build/include"
    done
done
echo "Compiling for macOS"
make --no-print-directory -s "$@" objects BUILD="$build" CC="$zig cc -target aarch64-macos.11.0" \
    PKG_CONFIG=true CPPFLAGS="-isystem $build/include" CFLAGS='-O0 -g0 -fno-sanitize=undefined' \
    WERROR=1 >/dev/null
