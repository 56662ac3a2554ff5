"""The settings `cpus` and `gpus`."""

import os
from pathlib import Path

import pytest
from harness.emulator import emulated, needs_toolkit
from harness.processes import descendants, wrap_cc

CPUS = sorted(os.sched_getaffinity(0))


def test_the_daemon_its_worker_and_its_compilers_keep_to_the_cpus(start_daemon, tmp_path):
    seen = tmp_path / "seen"
    cc = wrap_cc(tmp_path / "cc", f"grep Cpus_allowed_list /proc/self/status >>'{seen}'")
    honed = start_daemon("--cpus", CPUS[-1], "--cc", cc, "--confine", "off")
    assert honed.get("/devices")["devices"][0]["cores"] == 1
    assert honed.tune(op="copy", n=8, kernels="copy_plain", strategy="default", samples=1)["best"]
    pids = [honed.process.pid, *descendants(honed.process.pid)]
    threads = [int(task.name) for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
    assert {cpu for thread in threads for cpu in os.sched_getaffinity(thread)} == {CPUS[-1]}
    assert set(seen.read_text().splitlines()) == {f"Cpus_allowed_list:\t{CPUS[-1]}"}


@pytest.mark.parametrize("form", ["{0},{1}", " {1} {0} ", "{0}-{0}, {1} - {1},"])
def test_a_list_as_taskset_or_systemd_would_have_it(start_daemon, form):
    honed = start_daemon("--cpus", form.format(CPUS[0], CPUS[-1]))
    assert os.sched_getaffinity(honed.process.pid) == {CPUS[0], CPUS[-1]}


@pytest.mark.parametrize(
    ("cpus", "message"),
    [
        *((text, "such as 0-3,8") for text in ("", "3-1", "0-", "-1", "0,,1", "0x1", "9" * 30)),
        ("none", "at least one"),
        ("1023", "CPU 1023 is not there"),
        (f"{CPUS[0]},1023", "CPU 1023 is not there"),
    ],
)
def test_a_bad_list_is_refused(start_daemon, cpus, message):
    with pytest.raises(RuntimeError, match=message):
        start_daemon("--cpus", cpus)


@needs_toolkit
@pytest.mark.parametrize(("gpus", "kept"), [("1,3,7", ["cuda:1", "cuda:3"]), ("none", [])])
def test_other_gpus_get_no_worker_and_the_rest_keep_their_names(start_daemon, gpus, kept):
    honed = start_daemon("--gpus", gpus, env=emulated(devices=4))
    devices = honed.get("/devices")["devices"]
    assert [device["name"] for device in devices] == ["cpu", *kept]
    assert len(descendants(honed.process.pid)) == len(devices)
    for device in devices[1:]:
        words = Path(f"/proc/{device['worker_pid']}/cmdline").read_text().split("\0")
        assert ":".join(words[1:3]) == device["name"]
    refusal = honed.expect(400, "POST", "/bench", {"op": "copy", "n": 8, "device": "cuda:0"})
    assert "the setting gpus leaves it out" in refusal["error"]["message"]
    assert ("gpus lists 7" in honed.log) == bool(kept)
