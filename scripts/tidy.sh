#!/bin/sh
# tidy.sh CACHE FILE FLAG...: runs clang-tidy on the file, unless it has passed with the very same
# text, headers, flags and checks before. The whole tree takes some eight minutes of one core.
set -eu

cache=$1 file=$2
shift 2
inputs=$(clang -M -MT x "$@" "$file" | tr -d '\134')
# shellcheck disable=SC2086 # one word a header
key=$({ clang-tidy --version && echo "$file $*" && cat .clang-tidy ${inputs#x:}; } | sha256sum)
passed=$cache/${key%% *}
[ ! -e "$passed" ] || exit 0
clang-tidy --quiet "$file" -- "$@"
mkdir -p "$cache" && : >"$passed"
