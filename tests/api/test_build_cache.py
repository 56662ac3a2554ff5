"""The build cache keeps to its limit, and no trouble of its own is blamed on a candidate."""

import os
import shutil
import subprocess
import time

import pytest
from harness.daemon import wait_until
from harness.processes import wrap_cc

HARMLESS = ["none", "prints", "changes_rounding", "needs_nearest_rounding"]
QUICK = {"op": "twice", "n": 8, "strategy": "default", "samples": 1}


def entries(daemon):
    return {path for path in (daemon.state / "cache").iterdir() if path.is_file()}


def plant(daemon, number, age_s, size):
    path = daemon.state / "cache" / f"{number:032x}"
    path.write_bytes(bytes(size))
    os.utime(path, (time.time() - age_s,) * 2)
    return path


def test_the_least_recently_used_go_first(own):
    own.tune(**QUICK)
    built = entries(own)
    for path in built:
        os.utime(path, (1, 1))
    planted = [plant(own, number, 1000 - number, 1 << 20) for number in range(4)]
    own.tune(**QUICK)  # uses the oldest again
    own.command += ["--max-cache-bytes", "3MiB"]
    own.restart()
    assert entries(own) == built | set(planted[2:])

    room = (3 << 20) - sum(path.stat().st_size for path in entries(own))
    newest = plant(own, 9, 10, room)
    own.restart()
    assert entries(own) == built | {*planted[2:], newest}
    own.tune(**QUICK, kernels="mischief")
    assert entries(own) > built | {planted[3], newest}
    assert planted[2] not in entries(own)


def test_what_a_job_uses_stays_until_its_problem_is_done(start_daemon, kernels, tmp_path):
    log = tmp_path / "compiles"
    compiler = wrap_cc(tmp_path / "cc", f"test -f unit && cksum unit >> '{log}'")
    flags = ["--max-cache-bytes", 1, "--cc", compiler, "--confine", "off"]
    daemon = start_daemon("--kernels", kernels, *flags)
    fields = {"kernels": "mischief", "knobs": {"fault": HARMLESS}, "strategy": "exhaustive"}
    assert daemon.tune(**QUICK | fields)["counts"] == {"ok": len(HARMLESS)}
    compiles = log.read_text().splitlines()
    assert len(compiles) == len(set(compiles)) == len(HARMLESS) + 1
    assert entries(daemon) == set()


def test_the_cache_can_be_deleted_between_jobs_and_under_one(own):
    shutil.rmtree(own.state / "cache")
    assert own.tune(**QUICK)["counts"] == {"ok": 1}
    knobs = {"us": [1000], "twin": list(range(4000))}
    job = own.submit(**QUICK | {"knobs": knobs, "strategy": "exhaustive"})
    wait_until(lambda: own.trials(job))
    (own.state / "cache").rename(own.state / "gone")
    before = len(own.trials(job))
    wait_until(lambda: len(own.trials(job)) > before + 3 or own.job(job)["state"] != "running")
    assert own.job(job)["state"] == "running"
    assert {trial["status"] for trial in own.trials(job)} == {"ok"}


@pytest.mark.parametrize("cause", ["No space left on device", "Input/output error"])
def test_a_compilers_failed_write_fails_the_job_and_is_forgotten(
    start_daemon, kernels, tmp_path, cause
):
    failing = f"echo half > module; seq 9000; echo 'ld: final link failed: {cause}'; exit 1"
    compiler = wrap_cc(tmp_path / "cc", f"grep -qs omp_get_wtime unit && {{ {failing}; }}")
    daemon = start_daemon("--kernels", kernels, "--cc", compiler)
    job = daemon.bench(**QUICK)
    assert (job["state"], daemon.trials(job["id"])) == ("failed", [])
    assert f"{daemon.state.resolve()}/cache: {cause}" in job["message"]
    wrap_cc(compiler, "")
    assert daemon.tune(**QUICK)["counts"] == {"ok": 1}


def test_a_source_that_speaks_of_a_full_disk_is_only_a_compile_error(start_daemon, kernels):
    source = kernels / "spin.c"
    source.write_text("#error No space left on device\n" + source.read_text())
    assert start_daemon("--kernels", kernels).tune(**QUICK)["counts"] == {"compile_error": 1}


def test_a_disk_that_fills_at_any_point_of_a_compile_is_no_fault_of_the_candidates(own):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "x", own.state], check=False).returncode:
        pytest.skip("this user cannot mount a small disk")
    mounting = 'mount -t tmpfs -o size=128k small "$0" && exec "$@"'
    own.command[:0] = [*unshare, "sh", "-c", mounting, own.state / "cache"]
    own.restart()
    cache = f"/proc/{own.process.pid}/root{own.state.resolve()}/cache"
    states = []
    for free_kib in 0, 4, 8, 12, 20, 128:
        with open(f"{cache}/filler", "wb") as filler:
            filler.write(bytes((128 - free_kib) << 10))
        job = own.bench(**QUICK)
        states.append(job["state"])
        assert {trial["status"] for trial in own.trials(job["id"])} <= {"ok"}
        assert job["state"] == "done" or "No space left on device" in job["message"]
        assert os.listdir(f"{cache}/building") == []
    assert (states[0], states[3], states[-1]) == ("failed", "failed", "done")
