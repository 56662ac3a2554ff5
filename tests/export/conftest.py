from pathlib import Path

import pytest
from harness.daemon import Daemon


@pytest.fixture(scope="session")
def user_kernels():
    return Path(__file__).parent / "kernels"


@pytest.fixture(scope="session")
def honed(tmp_path_factory, user_kernels):
    with Daemon(tmp_path_factory.mktemp("exporter"), "--kernels", user_kernels) as daemon:
        yield daemon


@pytest.fixture(scope="session")
def win():
    """Makes a kernel, with these knobs, the winner of a problem, as quickly as can be."""

    def tune(daemon, kernel, knobs=None, **problem):
        fields = {"kernels": [kernel], "knobs": knobs, "strategy": "default", "samples": 3}
        result = daemon.tune(**fields, calls_per_sample=1, **problem)
        assert result["best"], [trial["message"] for trial in daemon.trials(result["job"])]
        return result["best"]

    return tune
