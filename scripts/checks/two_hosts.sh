#!/usr/bin/env bash
# Train across two network namespaces, each with a host name of its own, joined by a virtual cable.
# Needs root, iproute2, and MPICH's mpiexec and fw2v on PATH. Usage: two_hosts.sh FLAGS_OF_TRAIN...
set -euo pipefail

name=fw2v$$
folder=$(mktemp -d)
trap 'ip netns del "$name-1"; ip netns del "$name-2"; rm -r "$folder"' EXIT

ip netns add "$name-1"
ip netns add "$name-2"
ip -n "$name-1" link add cable type veth peer name cable netns "$name-2"
for host in 1 2; do
    ip -n "$name-$host" address add "192.0.2.$host/24" dev cable
    ip -n "$name-$host" link set cable up
    ip -n "$name-$host" link set lo up
done
# MPI passes over a link that has no carrier yet.
for host in 1 2; do
    until [ "$(ip netns exec "$name-$host" cat /sys/class/net/cable/operstate)" = up ]; do
        sleep 0.1
    done
done

# Stands in for ssh, which mpiexec calls as: ssh -x HOST COMMAND
cat >"$folder/enter" <<SCRIPT
#!/bin/sh
host=\$2
shift 2
exec ip netns exec "$name-\${host##*.}" unshare --uts sh -c "hostname \$host; exec \$*"
SCRIPT
chmod +x "$folder/enter"

ip netns exec "$name-1" env FI_PROVIDER=tcp UCX_TLS=tcp,self \
    mpiexec -launcher ssh -launcher-exec "$folder/enter" -iface cable -hosts 192.0.2.1,192.0.2.2 \
    -n 2 fw2v train "$@" -mpi 1

echo "Bytes that the second host received:" \
    "$(ip netns exec "$name-2" cat /sys/class/net/cable/statistics/rx_bytes)"
