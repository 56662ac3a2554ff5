"""The state folder is on a small disk of its own, which fills up."""

import subprocess
from pathlib import Path

import pytest
from harness.daemon import ROOT, Daemon, wait_until
from harness.trials import CHEAP

KERNELS = ROOT / "tests" / "kernels" / "twice"
DISK_BYTES = 16 << 20
BEST = "/best?op=twice&n=8"


@pytest.fixture
def honed(tmp_path):
    """A daemon with a winner. The disk is mounted where only it and `honed.filler` see it."""
    with Daemon(tmp_path, "--kernels", KERNELS, "--min-free-disk-bytes", 1) as daemon:
        mounting = f'mount -t tmpfs -o size={DISK_BYTES} small "$0" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounting, daemon.state]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            if not holder.stdout.readline():
                pytest.skip("this user cannot mount a small disk")
            entering = ["nsenter", "--target", holder.pid, "--user", "--mount"]
            daemon.command[:0] = [*entering, "--preserve-credentials"]
            daemon.filler = Path(f"/proc/{holder.pid}/root{daemon.state.resolve()}/filler")
            daemon.restart()
            daemon.tune(n=8, **CHEAP)
            yield daemon


def fill(honed):
    with pytest.raises(OSError, match="No space left"):
        honed.filler.write_bytes(bytes(DISK_BYTES))


def test_a_disk_that_fills_under_a_job_fails_it_with_the_cause_and_blames_no_candidate(honed):
    best = honed.get(BEST)
    knobs = {"run": list(range(4000))}
    job_id = honed.submit(n=list(range(10, 100)), knobs=knobs, **CHEAP)
    wait_until(lambda: honed.job(job_id)["progress"]["trials"])
    fill(honed)
    wait_until(lambda: f"job {job_id}: failed" in honed.log)
    assert honed.get(BEST) == best
    assert (
        "0 bytes free" in honed.expect(507, "POST", "/bench", CHEAP | {"n": 8})["error"]["message"]
    )

    honed.filler.unlink()
    job = honed.finished(job_id)
    assert (job["state"], "disk is full" in job["message"]) == ("failed", True)
    assert {trial["status"] for trial in honed.trials(job_id)} == {"ok"}
    assert honed.tune(n=9, **CHEAP)["best"]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_it_starts_on_a_full_disk_and_serves_its_winners(honed, ending):
    best = honed.get(BEST)
    getattr(honed, ending)()
    fill(honed)
    honed.start()
    assert honed.get(BEST) == best
    honed.expect(507, "POST", "/bench", CHEAP | {"n": 8})
    honed.filler.unlink()
    assert honed.tune(n=9, **CHEAP)["best"]
