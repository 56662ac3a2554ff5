#!/usr/bin/env bash
# What an operator does with the package, from installing it to purging it. run.sh boots into this.
set -Eeuo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl --no-pager -n 40 -u honed' ERR
token=(--token-file /var/lib/hone/token)
cd /tmp

step() { echo "[$SECONDS s] $*"; }
property() { systemctl show --value -p "$1" honed; }
is() { [[ $1 == "$2" ]] || { echo "\"$1\" is not \"$2\""; false; }; }

# Whether a Python expression holds of the JSON on standard input, which it knows as `it`.
holds() {
    python3 -c 'import json, sys; it = json.load(sys.stdin); assert eval(sys.argv[1]), it' "$1"
}

eventually() {
    for _ in {1..300}; do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 1
    done
    "$@"
}

has_restarted() { [[ $(property NRestarts) == "$1" && $(property SubState) == running ]]; }
has_failed() { [[ $(property ActiveState) == failed ]]; }
has_winner() { hone best gemm --n 32 --json | holds 'it["match"] == "exact" and not it["stale"]'; }

override() {
    mkdir -p /run/systemd/system/honed.service.d
    printf '%s\n' '[Service]' "$@" >/run/systemd/system/honed.service.d/test.conf
    systemctl daemon-reload
    systemctl restart honed
}

# Writes a kernel for `copy` in the folder $1, which runs the statement $3 first.
write_kernel() {
    mkdir -p "$1"
    cat >"$1/$2.c" <<C
#include <stdlib.h>
void kernel(long n, const T *a, T *b, void *work) { $3; for (long i = 0; i < n; i++) b[i] = a[i]; }
C
    echo "{\"name\": \"$2\", \"op\": \"copy\", \"source\": \"$2.c\"}" >"$1/$2.json"
}

try_kernel() { hone bench copy --n 64 --kernels "$1" --strategy default --samples 2 --json; }

step "Installing starts it, as its own user, with confined workers"
dpkg -i /opt/hone.deb >/dev/null
is "$(property ActiveState) $(property UnitFileState)" "active enabled"
is "$(property StatusText)" "listening on http://127.0.0.1:4663"
is "$(stat -c %U "/proc/$(property MainPID)") $(stat -c '%U %a' /var/lib/hone/token)" "hone hone 600"
hone devices --json | holds 'it["devices"][0]["confined"] and it["devices"][0]["cores"] == 2'
systemd-analyze security --threshold=25 honed | tail -1

step "It compiles, loads and pins: a threaded kernel, and OpenBLAS"
hone bench gemm --n 32 --kernels gemm_openmp,gemm_openblas --strategy default --samples 3 --json |
    holds 'it["results"][0]["counts"] == {"ok": 2}'
worker=$(python3 -c 'import hone; print(hone.Client().devices()[0]["worker_pid"])')
grep -qx 'Cpus_allowed_list:.1' "/proc/$worker"/task/*/status

step "An upload needs the token, which root can read, and the group once it is let"
write_kernel mine mine ''
adduser --quiet --system --ingroup hone alice
runuser -u alice -- hone add mine "${token[@]}" && false
chmod g+r /var/lib/hone/token
runuser -u alice -- hone add mine "${token[@]}"
try_kernel mine | holds 'it["results"][0]["best"]'

step "Settings apply at a restart, and a reload finds a new kernel"
mkdir /etc/hone/kernels
printf 'kernels = kernels\ncpus = 1\n' >>/etc/hone/honed.conf
systemctl restart honed
hone devices --json | holds 'it["devices"][0]["cores"] == 1'
pid=$(property MainPID)
write_kernel /etc/hone/kernels hungry 'for (;;) *(volatile char *)malloc(4000) = 1'
systemctl reload honed
eventually bash -c 'hone kernels | grep hungry'
is "$(property MainPID)" "$pid"
sed -i '/^cpus/d' /etc/hone/honed.conf

step "A worker that runs out of memory costs a trial"
override MemoryMax=300M WatchdogSec=30
pid=$(property MainPID)
{ try_kernel hungry || true; } | holds 'it["results"][0]["counts"] == {"crash": 1}'
grep -q '^oom_kill [1-9]' /sys/fs/cgroup/system.slice/honed.service/memory.events
sleep 35 # for longer than the watchdog waits
is "$(property MainPID)" "$pid"

step "It is restarted after it hangs, and after a kill"
kill -STOP "$pid"
eventually has_restarted 1
journalctl -u honed | grep 'Watchdog timeout'
kill -KILL "$(property MainPID)"
eventually has_restarted 2
has_winner

if [[ -d /opt/emulator ]]; then
    step "The driver's devices are made and can be opened, and an emulated GPU gets a worker"
    printf '#!/bin/sh\nmknod -m 666 /dev/nvidia-uvm c 1 3\n' >/usr/bin/nvidia-modprobe
    chmod +x /usr/bin/nvidia-modprobe
    echo 'gpus = 1' >>/etc/hone/honed.conf
    override Environment=LD_LIBRARY_PATH=/opt/emulator "ExecStartPost=sh -c 'echo >/dev/nvidia-uvm'"
    test -c /dev/nvidia-uvm
    hone devices --json |
        holds '[d["name"] for d in it["devices"] if d["worker_pid"] and d["confined"]] == ["cpu", "cuda:1"]'
fi
override

step "A backup while it runs, and a restore"
install -d -o hone -g hone /var/backups/hone
as_hone=(runuser -u hone -- honed --config /etc/hone/honed.conf)
"${as_hone[@]}" --backup /var/backups/hone/first
hone remove mine "${token[@]}"
systemctl stop honed
is "$(property Result)" success
"${as_hone[@]}" --restore /var/backups/hone/first
systemctl start honed
hone kernels | grep mine

step "A misspelt setting stops it, and is not tried for ever"
echo 'lissen = x' >>/etc/hone/honed.conf
systemctl restart honed && false
eventually has_failed
journalctl -u honed | grep 'did you mean "listen"'
sed -i '/^lissen/d' /etc/hone/honed.conf
systemctl start honed

step "An upgrade restarts it, and keeps the settings and the winners"
pid=$(property MainPID)
dpkg -i /opt/newer.deb >/dev/null
[[ $(property MainPID) != "$pid" ]]
grep -q '^kernels' /etc/hone/honed.conf
has_winner

step "A removal and a purge stop it, and keep the winners"
dpkg -r hone >/dev/null
is "$(property ActiveState)" inactive
[[ ! -e /usr/lib/python3/dist-packages/hone && -e /etc/hone/honed.conf ]]
dpkg -P hone >/dev/null
[[ ! -e /etc/hone/honed.conf && ! -L /etc/systemd/system/multi-user.target.wants/honed.service ]]
dpkg -i /opt/hone.deb >/dev/null
has_winner
echo "All held, in $SECONDS s"
