#!/bin/sh
# launcher.sh ARCHITECTURE PROGRAM PATH: makes PATH run the program, through qemu if it is foreign.
set -eu

mkdir -p "$(dirname "$3")"
rm -f "$3"
if [ "$1" = "$(uname -m)" ]; then
    ln -s "$(realpath "$2")" "$3"
else
    printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$(command -v "qemu-$1-static")" "$(realpath "$2")" >"$3"
    chmod +x "$3"
fi
