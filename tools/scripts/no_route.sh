#!/bin/sh
# Runs a command in a new network namespace that has only loopback.
set -eu
[ "$(id -u)" = 0 ] && user= || user="--map-current-user --keep-caps"
exec unshare --net $user sh -c 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"' - "$@"
