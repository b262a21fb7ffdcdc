#!/bin/sh
# run.sh BUILD SECONDS TARGET...: fuzzes each in turn, starting with the inputs that are kept.
# An input that fails is saved in BUILD; once the fault is mended, move it to inputs/.
set -eu

build=$1 seconds=$2
shift 2
for target; do
    corpus=$build/corpus/$target
    mkdir -p "$corpus"
    [ "$target" != state ] || cp fixtures/terraform/odd/* fixtures/pulumi/recorded/healthy/export.json "$corpus"
    log=$build/$target.log
    if ! "$build/tests/fuzz/$target" -max_total_time="$seconds" -timeout=20 -max_len=20000 \
        -artifact_prefix="$build/$target-" "$corpus" "tests/fuzz/inputs/$target" >"$log" 2>&1; then
        tail -n 40 "$log"
        exit 1
    fi
    echo "$target: $(tail -n 1 "$log")"
done
