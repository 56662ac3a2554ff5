import pytest
from harness.daemon import Daemon
from harness.emulator import emulated
from harness.uploads import EXAMPLES


@pytest.fixture(scope="session")
def honed(tmp_path_factory):
    """One daemon for uploads. Tests that share it keep to names of their own."""
    with Daemon(tmp_path_factory.mktemp("uploads")) as daemon:
        yield daemon


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """It has the examples, and an emulated GPU if there is a toolkit."""
    folder = tmp_path_factory.mktemp("examples")
    with Daemon(folder, "--kernels", EXAMPLES, env=emulated(devices=1)) as daemon:
        assert daemon.get("/kernels")["not_loaded"] == []
        yield daemon
