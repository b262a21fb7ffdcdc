#!/bin/sh
# isolate.sh COMMAND...: runs it in a network namespace that has only loopback, where the system
# allows one. Fixtures hold made-up public addresses, and no fault may lead to dialling them.
set -eu

PATH=$PATH:/usr/sbin:/sbin
export AWS_EC2_METADATA_DISABLED=true NO_GCE_CHECK=true CHECKPOINT_DISABLE=1 PULUMI_SKIP_UPDATE_CHECK=true
flags=--net
[ "$(id -u)" -eq 0 ] || flags='--net --map-current-user --keep-caps'
# shellcheck disable=SC2086 # several flags
if unshare $flags ip link set lo up 2>/dev/null; then
    exec unshare $flags sh -c 'ip link set lo up && exec "$@"' isolate "$@"
fi
echo "isolate.sh: no network namespace can be made here; going on without one" >&2
exec "$@"
