#!/usr/bin/env bash
# The main step of action.yml. Inputs arrive in the environment, so none is ever read as shell.
set -euo pipefail

fail() { echo "::error title=statefix::$1" && exit 1; }

work=$(mktemp -d "$RUNNER_TEMP/statefix.XXXXXX")
case $INPUT_COMMAND in
scan) words=(scan) ;;
prune)
    # Whoever can read the repository can download its artifacts.
    [[ -n $INPUT_SNAPSHOT_KEY ]] || fail "prune needs snapshot-key, to encrypt the snapshot"
    export STATEFIX_SNAPSHOT_KEY=$INPUT_SNAPSHOT_KEY
    words=(prune --parent-missing --yes --snapshot-dir "$work/snapshots")
    ;;
*) fail "command must be scan or prune" ;;
esac
while read -r word; do
    [[ -z $word ]] || words+=("$word")
done <<<"$INPUT_ARGUMENTS"

code=0
statefix "${words[@]}" --format markdown >"$work/report.md" || code=$?
cat "$work/report.md" >>"$GITHUB_STEP_SUMMARY"
{
    echo "exit-code=$code"
    echo "report=$work/report.md"
    [[ ! -d $work/snapshots ]] || echo "snapshots=$work/snapshots"
} >>"$GITHUB_OUTPUT"
exit "$code"
