#!/bin/bash
# Runs a command under mpiexec on several "hosts" of this machine, which talk over TCP.
#
#   cluster/hosts.sh [--hosts 2] [--ranks-per-host 1] [--rate 1gbit] COMMAND...
#
# Each host is a network namespace with its own address and name; they share the file system. All of it lives inside
# one unnamed namespace, so nothing reaches the real network, and nothing is left behind however the run ends.
# Needs Linux, iproute2, and root or unprivileged user namespaces. Exits with 77 where the hosts cannot be made.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
subnet=10.77.0
script=$(realpath "$0")

skip() { echo "cannot make hosts from network namespaces here: $1" >&2; exit 77; }

# What mpiexec calls in place of ssh. Like ssh, it passes none of your variables on.
if [[ ${1:-} == "$subnet".* ]]; then
    host=host${1##*.}
    shift
    exec ip netns exec "$host" env -i HOME="$HOME" PATH=/usr/bin:/bin unshare --uts sh -c "hostname $host && $*"
fi

if [[ -z ${BULKSTEP_INSIDE_NAMESPACE:-} ]]; then
    isolate=(unshare --net --mount --pid --fork --kill-child --mount-proc)
    ((EUID == 0)) || isolate+=(--map-root-user)
    reason=$("${isolate[@]}" true 2>&1) || skip "$reason"
    BULKSTEP_INSIDE_NAMESPACE=1 exec "${isolate[@]}" "$script" "$@"
fi

hosts=2 ranks_per_host=1 rate=
while [[ ${1:-} == --* ]]; do
    case $1 in
        --hosts) hosts=$2 ;;
        --ranks-per-host) ranks_per_host=$2 ;;
        --rate) rate=$2 ;;
        *) echo "unknown option $1" >&2; exit 2 ;;
    esac
    shift 2
done
(($#)) || { sed -n '4s/^# */usage: /p' "$script" >&2; exit 2; }

make_hosts() {
    mount -t tmpfs none /run && ip link set lo up && ip link add switch up type bridge || return
    for i in $(seq "$hosts"); do
        ip netns add "host$i" &&
            ip link add "port$i" up master switch type veth peer name net0 netns "host$i" &&
            ip -n "host$i" address add "$subnet.$i/24" dev net0 &&
            ip -n "host$i" link set net0 up &&
            ip -n "host$i" link set lo up || return
        [[ -z $rate ]] || tc -n "host$i" qdisc add dev net0 root tbf rate "$rate" burst 256kb latency 50ms || return
    done
}
reason=$(make_hosts 2>&1) || skip "$reason"

launcher=$("${PYTHON:-python}" -c 'from bulkstep.comm.launch import find_launcher; print(find_launcher() or "")')
[[ -n $launcher ]] || { echo "there is no mpiexec; see bulkstep doctor" >&2; exit 1; }
list=$(seq -s, -f "$subnet.%g:$ranks_per_host" "$hosts")
if [[ $("$launcher" --version) == *HYDRA* ]]; then
    export UCX_TLS=tcp,self UCX_NET_DEVICES=net0 FI_PROVIDER=tcp
    options=(-launcher rsh -launcher-exec "$script" -localhost "$subnet.1" -hosts "$list")
else
    options=(--allow-run-as-root --bind-to none --host "$list" --mca plm_rsh_agent "$script")
    options+=(--mca pml ob1 --mca btl tcp,vader,self --prefix "$(dirname "$(dirname "$launcher")")")
    for variable in PATH PYTHONPATH LD_LIBRARY_PATH MPI4PY_LIBMPI; do # Open MPI passes on only those that are named
        [[ -z ${!variable:-} ]] || options+=(-x "$variable")
    done
fi
ip netns exec host1 unshare --uts sh -c 'hostname host1 && exec "$@"' - \
    "$launcher" "${options[@]}" -n $((hosts * ranks_per_host)) "$@"
