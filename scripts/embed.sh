#!/bin/sh
# embed.sh FILE...: prints the C that compiles these files into the program.
set -eu

echo '#include "adapters/catalog/builtin.h"'
index=0
for file; do
    index=$((index + 1))
    echo "static const unsigned char file${index}[] = {"
    od -A n -v -t u1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '};'
done
echo 'const struct embedded_file embedded_files[] = {'
index=0
for file; do
    index=$((index + 1))
    echo "{\"$file\", file$index, sizeof file$index},"
done
echo '{0}};'
