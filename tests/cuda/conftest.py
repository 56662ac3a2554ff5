from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.emulator import KERNELS, emulated


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """A daemon with two emulated GPUs and the test kernels. `node.trace` has the driver's calls."""
    folder = tmp_path_factory.mktemp("node")
    trace = folder / "trace"
    # It is not confined, as the worker writes the trace.
    flags = ("--kernels", KERNELS, "--confine", "off", "--trust-uploads", "on")
    with Daemon(folder, *flags, env=emulated(trace=str(trace))) as daemon:
        daemon.trace = trace
        yield daemon


@pytest.fixture
def start_node(start_daemon):
    """Starts a daemon with the test kernels, these flags, and these settings of the emulator."""

    def start(*flags, **settings):
        for path in (value for value in settings.values() if isinstance(value, Path)):
            flags += ("--readable", path.parent)
        return start_daemon("--kernels", KERNELS, *flags, env=emulated(**{"devices": 1} | settings))

    return start
