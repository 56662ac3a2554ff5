"""NVIDIA's own libcuda, as far as it goes with no card. HONE_TEST_LIBCUDA names its folder."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness.command import install
from harness.emulator import EMULATOR, needs_toolkit

FOLDER = os.environ.get("HONE_TEST_LIBCUDA")

pytestmark = [needs_toolkit, pytest.mark.skipif(not FOLDER, reason="HONE_TEST_LIBCUDA is not set")]


@pytest.fixture
def prefix():
    """An installed hone, whose search for GPUs alone is emulated. So it starts a worker for a GPU,
    and that worker loads the real driver."""
    with tempfile.TemporaryDirectory() as name:
        prefix = install(Path(name))
        shutil.copytree(EMULATOR, prefix / "emulator")
        (prefix / "driver").mkdir()
        shutil.copy(Path(FOLDER) / "libcuda.so.1", prefix / "driver")
        search = prefix / "libexec" / "hone" / "hone-cuda"
        real = search.rename(search.with_suffix(".real"))
        search.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={prefix}/emulator exec {real} "$@"\n')
        search.chmod(0o755)
        yield prefix


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine may have a card")
def test_a_confined_worker_gets_as_far_as_finding_no_gpu(prefix, start_daemon):
    """A symbol that the driver lacked would give another error, and so would a driver that the
    confinement stopped."""
    daemon = start_daemon("--gpus", "none")
    daemon.command = [prefix / "bin" / "honed", "--listen", "127.0.0.1:0", "--state", prefix / "s"]
    if os.getuid() == 0:  # for root, the driver would make /dev/nvidiactl
        shutil.chown(prefix, 65534)
        daemon.command[:0] = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    daemon.env |= {"LD_LIBRARY_PATH": str(prefix / "driver"), "HONE_EMULATOR_DEVICES": "1"}
    daemon.restart()
    devices = daemon.get("/devices")
    daemon.stop()
    assert devices["devices"][0]["confined"]
    (gpu,) = devices["unavailable"]
    assert gpu["name"] == "cuda:0"
    assert "the worker cannot start: the NVIDIA driver finds no GPU" in gpu["reason"]
