import pytest
from harness.daemon import Daemon


@pytest.fixture(scope="session")
def honed(tmp_path_factory):
    """One daemon for uploads. Tests that share it keep to names of their own."""
    with Daemon(tmp_path_factory.mktemp("uploads")) as daemon:
        yield daemon
