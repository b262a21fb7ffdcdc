#!/usr/bin/env bash
# Build the Pulumi CLI, its YAML language host and the stand-in providers.
#
#   build.sh OUTDIR
set -euo pipefail

if (($# != 1)); then
    echo "usage: $0 OUTDIR" >&2
    exit 2
fi
mkdir -p "$1"
out=$(realpath "$1")
cd "$(dirname "$0")"

export CGO_ENABLED=0

# Neither program knows its version unless the linker sets it, and the CLI writes it to state.
build() { # MODULE VERSION_PACKAGE TARGET...
    local version
    version=$(go list -m -f '{{.Version}}' "$1")
    go build -buildvcs=false -trimpath -ldflags "-s -w -X $2.Version=$version" -o "$out/" "${@:3}"
}

build github.com/pulumi/pulumi/pkg/v3 github.com/pulumi/pulumi/sdk/v3/go/common/version tool ./cmd/...
cd yaml
build github.com/pulumi/pulumi-yaml github.com/pulumi/pulumi-yaml/pkg/version tool
