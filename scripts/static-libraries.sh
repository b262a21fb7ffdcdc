#!/usr/bin/env bash
# static-libraries.sh DIRECTORY ARCHITECTURE: builds what the static program links, from Debian's
# source packages, into DIRECTORY/ARCHITECTURE: bin/cc, lib, include and LICENSES.txt. A library is
# built again only if its version, its recipe, the compiler or a library before it has changed.
#
# The C library is musl because glibc, even linked statically, loads the system's modules to
# resolve names and to convert text.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
top=$(realpath -m "$1") architecture=$2
prefix=$top/$architecture work=$top/$architecture.work
gcc=$architecture-linux-gnu-gcc
jobs=${JOBS:-$(nproc)}
libraries=(musl openssl zlib libzstd jansson libyaml expat libssh2 curl libgit2)
# With a section for each function, the linker leaves out those that nothing calls.
flags='-fPIE -ffunction-sections -fdata-sections -fstack-protector-strong -w'
unset MAKEFLAGS CFLAGS CPPFLAGS LDFLAGS LDLIBS CC DESTDIR PKG_CONFIG_PATH
export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig

build_musl() {
    ./configure --prefix="$prefix" --target="$architecture-linux-gnu" --disable-shared \
        --disable-wrapper CC="$gcc" CFLAGS='-fPIE -w'
    make -j"$jobs" install
    mkdir -p "$prefix/bin"
    # -B puts musl's start files and libc.a before the system's.
    cat >"$prefix/bin/cc" <<END
#!/bin/sh
exec $gcc -nostdinc -isystem '$prefix/include' -isystem '$($gcc -print-file-name=include)' \\
    -B'$prefix/lib' -L'$prefix/lib' -static-pie "\$@"
END
    chmod +x "$prefix/bin/cc"
}

# What takes time in it is assembly, so -O1 costs little and compiles sooner. DES and RC2 stay for
# the PKCS #12 files that Azure's tools write. The system's openssl.cnf is for another version.
build_openssl() {
    local without=(afalgeng apps argon2 aria async autoload-config bf blake2 camellia cast cmac cmp
        cms comp ct devcryptoeng docs dsa dso dtls ec2m engine gost http idea md4 mdc2 ml-dsa ml-kem
        module nextprotoneg ocb ocsp psk quic rc4 rfc3779 rmd160 scrypt secure-memory seed shared
        siphash siv slh-dsa sm2 sm3 sm4 srp srtp ssl-trace tests thread-pool ts ui-console whirlpool)
    # shellcheck disable=SC2086 # several flags
    ./Configure "linux-$architecture" --prefix="$prefix" --libdir=lib --openssldir=/etc/ssl \
        CC="$prefix/bin/cc" "${without[@]/#/no-}" -O1 $flags
    make -j"$jobs" build_generated
    make -j"$jobs" libcrypto.a libssl.a
    mkdir -p "$prefix/include/openssl"
    cp include/openssl/*.h "$prefix/include/openssl"
    cp libcrypto.a libssl.a "$prefix/lib"
}

# archive NAME FLAGS SOURCE...: for the libraries that take longer to configure than to compile.
archive() {
    local name=$1 own_flags=$2
    shift 2
    # shellcheck disable=SC2086 # several flags
    printf '%s\n' "$@" | xargs -P "$jobs" -I {} "$prefix/bin/cc" $flags $own_flags -c {} -o {}.o
    rm -f "$prefix/lib/lib$name.a"
    ar rcs "$prefix/lib/lib$name.a" "${@/%/.o}"
}

with_cmake() {
    cmake -S . -B out -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$architecture" \
        -DCMAKE_C_COMPILER="$prefix/bin/cc" -DCMAKE_C_FLAGS="-O1 -DNDEBUG $flags" \
        -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
        -DCMAKE_FIND_ROOT_PATH="$prefix" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
        -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "$@"
    cmake --build out --parallel "$jobs"
    cmake --install out
}

build_zlib() {
    archive z '-O2 -DHAVE_UNISTD_H' {adler32,crc32,deflate,inffast,inflate,inftrees,trees,zutil}.c
    cp zlib.h zconf.h "$prefix/include"
}

# Only the fast levels of compression are used. Data of any level can still be read.
build_libzstd() {
    local slow=(-DZSTD_EXCLUDE_{GREEDY,LAZY,LAZY2,BTLAZY2,BTOPT,BTULTRA}_BLOCK_COMPRESSOR)
    archive zstd "-O2 ${slow[*]}" lib/{common,compress,decompress}/*.c lib/decompress/*.S
    cp lib/{zstd,zstd_errors}.h "$prefix/include"
}

build_jansson() {
    with_cmake -DJANSSON_{BUILD_DOCS,EXAMPLES}=OFF -DJANSSON_WITHOUT_TESTS=ON \
        -DCMAKE_C_FLAGS="-O2 $flags"
}

build_libyaml() {
    with_cmake -DINSTALL_LIB_DIR=lib
}

build_expat() {
    cd expat
    # Debian 12's patches compare it with 1, which only the other build system defines it as.
    sed -i 's/^#cmakedefine XML_DTD$/& 1/' expat_config.h.cmake
    with_cmake -DEXPAT_{BUILD_DOCS,BUILD_EXAMPLES,BUILD_TESTS,BUILD_TOOLS,SHARED_LIBS}=OFF \
        -DCMAKE_C_FLAGS="-O2 $flags"
}

build_libssh2() {
    with_cmake -DCRYPTO_BACKEND=OpenSSL -DBUILD_EXAMPLES=OFF -DENABLE_DEBUG_LOGGING=OFF
}

# Each distribution keeps its bundle of authorities elsewhere: platform_ca_bundle() finds it.
build_curl() {
    with_cmake -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DCURL_CA_BUNDLE=none \
        -DCURL_CA_PATH=/etc/ssl/certs -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=30 \
        -DBUILD_{CURL_EXE,EXAMPLES,LIBCURL_DOCS,MISC_DOCS}=OFF -DENABLE_CURL_MANUAL=OFF \
        -DCURL_{BROTLI,ZLIB,ZSTD,USE_LIBPSL,USE_LIBSSH2}=OFF -DUSE_{LIBIDN2,NGHTTP2}=OFF \
        -DCURL_DISABLE_{ALTSVC,AWS,COOKIES,DOH,HSTS,MIME,NETRC,NTLM,WEBSOCKETS}=ON -DPICKY_COMPILER=OFF
}

# Its own build insists on an HTTP parser. Snapshots are local, so nothing that needs one is linked.
build_libgit2() {
    printf '#define GIT_%s 1\n' THREADS ARCH_64 USE_{NSEC,STAT_MTIM,FUTIMENS} REGEX_REGCOMP QSORT_GNU \
        SHA{1,256}_OPENSSL COMPRESSION_ZLIB RAND_GETENTROPY IO_POLL >src/util/git2_features.h
    rm src/libgit2/transports/http{client,parser}.c
    # Nothing is merged either, and the merge drivers would bring in xdiff, which is under the LGPL.
    sed -i '/git_merge_driver_global_init,/d' src/libgit2/libgit2.c
    archive git2 '-O1 -DNDEBUG -D_GNU_SOURCE -Iinclude -Isrc/libgit2 -Isrc/util -Ideps/xdiff' \
        src/libgit2/{.,streams,transports}/*.c src/util/{.,allocators,unix}/*.c src/util/hash/openssl.c
    cp -r include/git2 include/git2.h "$prefix/include"
}

unpack_and_build() {
    local name=$1 source=$2
    rm -rf "$work"
    dpkg-source --no-copy --extract "$source" "$work"
    cd "$work"
    mkdir -p "$prefix/licenses"
    cp debian/copyright "$prefix/licenses/$name"
    "build_$name"
}

write_licenses() {
    local name
    echo "The static statefix is linked with these Debian source packages, whose notices follow, and"
    echo "with GCC's run-time library (GPL 3 with the GCC Runtime Library Exception)."
    echo
    for name in "${libraries[@]}"; do basename "$top/sources/$name"/*.dsc .dsc; done
    # A notice refers to a common licence by its path.
    for name in "${libraries[@]/#/$prefix/licenses/}" \
        $(grep -ohE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$prefix"/licenses/* | sort -u); do
        printf '\n======== %s ========\n\n' "${name#"$prefix/licenses/"}"
        cat "$name"
    done
}

mkdir -p "$prefix/built"
exec 9>"$prefix.lock"
flock 9
"$here/static-sources.sh" "$top/sources" "${libraries[@]}"

key="$prefix $($gcc --version) $flags $(declare -f archive with_cmake)"
for name in "${libraries[@]}"; do
    source=$(echo "$top/sources/$name"/*.dsc)
    key=$(echo "$key $source $(declare -f "build_$name")" | sha256sum)
    [[ $(cat "$prefix/built/$name" 2>/dev/null) != "$key" ]] || continue
    echo "Building $(basename "$source" .dsc) for $architecture"
    rm -f "$prefix/built/$name"
    # In the background and waited for, since `set -e` does not reach into the left side of `||`.
    unpack_and_build "$name" "$source" >"$prefix.log" 2>&1 &
    wait $! || { tail -n 40 "$prefix.log" >&2 && exit 1; }
    echo "$key" >"$prefix/built/$name"
done
rm -rf "$work"
write_licenses >"$prefix/LICENSES.txt"
echo "$key" >"$prefix/key"
