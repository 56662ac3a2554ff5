import pytest
from harness.daemon import Daemon


@pytest.fixture(scope="session")
def honed(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("checks")) as daemon:
        yield daemon
