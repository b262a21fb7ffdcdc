#!/bin/sh
# Includes run one way: base, core, then snapshot, report and adapters, then cli.
set -eu

status=0
forbid() { # DIRECTORY LAYERS
    if grep -rnE "^#include \"($2)/" "$1"; then
        echo "$1 must not include from: $2" >&2
        status=1
    fi
}

forbid src/base 'core|snapshot|report|adapters|cli'
forbid src/core 'snapshot|report|adapters|cli'
forbid src/snapshot 'report|adapters|cli'
forbid src/report 'snapshot|adapters|cli'
forbid adapters 'snapshot|report|cli'
if grep -rnE '^#include "base/(file|http|process)\.h"' src/core; then
    echo "src/core does no I/O" >&2
    status=1
fi
exit $status
