import shutil

import pytest
from harness.daemon import ROOT, Daemon

TEST_KERNELS = ROOT / "tests" / "kernels"


@pytest.fixture(scope="session")
def honed(tmp_path_factory):
    """One daemon with the test kernels. Tests that share it keep to sizes of their own."""
    with Daemon(tmp_path_factory.mktemp("shared daemon"), "--kernels", TEST_KERNELS) as daemon:
        yield daemon


@pytest.fixture
def kernels(tmp_path):
    """A copy of the op `twice` and its kernels, for a test to change."""
    return shutil.copytree(TEST_KERNELS / "twice", tmp_path / "my kernels")


@pytest.fixture
def own(start_daemon, kernels):
    """A daemon that has only this test's jobs."""
    return start_daemon("--kernels", kernels)
