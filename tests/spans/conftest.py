from pathlib import Path

import pytest
from harness.daemon import Daemon


@pytest.fixture(scope="session")
def span_kernels():
    return Path(__file__).parent / "kernels"


@pytest.fixture(scope="session")
def honed(tmp_path_factory, span_kernels):
    with Daemon(tmp_path_factory.mktemp("spans"), "--kernels", span_kernels) as daemon:
        yield daemon
