#!/bin/sh
# make-deb.sh DIRECTORY VERSION: packs DIRECTORY/root, which `make install` has filled.
set -eu

cd "$1"
version=$2 architecture=$(dpkg --print-architecture)
strip --strip-unneeded root/usr/bin/statefix
gzip -9n root/usr/share/man/man1/statefix.1

# dpkg-shlibdeps reads the dependencies off the program, and insists on a source package to do it.
mkdir -p debian root/DEBIAN
printf 'Source: statefix\n' >debian/control
depends=$(dpkg-shlibdeps -O root/usr/bin/statefix 2>shlibdeps.log | sed 's/^shlibs:Depends=//')
[ -n "$depends" ] || { cat shlibdeps.log >&2 && exit 1; }

cat >root/DEBIAN/control <<END
Package: statefix
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-statefix maintainers <statefix@localhost>}
Section: admin
Priority: optional
Installed-Size: $(du -ks root/usr | cut -f1)
Depends: $depends
Recommends: ca-certificates
Suggests: git
Description: repair Pulumi and Terraform state after a parent has vanished
 statefix asks clouds, clusters and SSH hosts whether parent resources still
 exist, removes from state what lived in the vanished ones, and keeps a git
 snapshot for rollback.
END
chmod -R u=rwX,go=rX root
dpkg-deb --root-owner-group --build root "../statefix_${version}_$architecture.deb"
