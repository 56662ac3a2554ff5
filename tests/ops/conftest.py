import pytest
from harness.daemon import Daemon

from ops.faults import write_faulty_kernels


@pytest.fixture(scope="package")
def honed(tmp_path_factory):
    """One daemon for all these tests, so that each op's check is built once."""
    folder = tmp_path_factory.mktemp("faulty kernels")
    write_faulty_kernels(folder)
    with Daemon(tmp_path_factory.mktemp("ops daemon"), "--kernels", folder) as daemon:
        yield daemon
