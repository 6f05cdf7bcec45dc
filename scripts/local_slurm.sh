#!/bin/sh
# Starts or stops a real one-node Slurm on loopback, for the tests: local_slurm.sh start|stop
# It needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
set -eu

conf=/etc/slurm/slurm.conf
state=/var/lib/llamake-slurm
mark='# Written by llamake for its tests.'

fail() {
    echo "error: $1" >&2
    exit 1
}

stop() {
    [ -e "$conf" ] || return 0
    scancel --user root 2>/dev/null || true
    for daemon in slurmd slurmctld munged; do
        start-stop-daemon --stop --quiet --oknodo --retry 10 --name "$daemon" --pidfile "$state/$daemon.pid"
    done
    rm -rf "$conf" "$state"
}

start() {
    node=$(hostname -s)
    mkdir -p "$state/controller" "$state/node"
    cat > "$conf" <<CONF
$mark
ClusterName=llamake
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MpiDefault=none
ReturnToService=2
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$(awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
    mungekey --create --keyfile "$state/munge.key"
    munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munged.pid" \
        --log-file "$state/munged.log" --seed-file "$state/munged.seed"
    slurmctld
    slurmd
    for _ in $(seq 60); do
        [ "$(sinfo --noheader --format %t 2>/dev/null)" != idle ] || return 0
        sleep 1
    done
    fail "Slurm did not come up; its logs are in $state"
}

[ "$(id -u)" = 0 ] || fail "Slurm's daemons need root"
if [ -e "$conf" ] && [ "$(head -n 1 "$conf")" != "$mark" ]; then
    fail "$conf belongs to a real cluster, which this script leaves alone"
fi
case ${1:-} in
    start) stop && start ;;
    stop) stop ;;
    *) fail "usage: $0 start|stop" ;;
esac
