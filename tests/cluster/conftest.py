import pytest
from harness.daemon import ROOT

TWICE = ROOT / "tests" / "kernels" / "twice"


@pytest.fixture
def central(start_daemon):
    """It does not have the op that the nodes tune, and keeps its port through a restart."""
    daemon = start_daemon()
    daemon.command += ["--listen", f"127.0.0.1:{daemon.port}"]
    return daemon


@pytest.fixture
def start_node(start_daemon):
    """Unless a flag says otherwise, its look-ups wait long enough for a loaded machine."""

    def start(upstream, *flags):
        token = ("--upstream-token-file", upstream.state / "token")
        patience = ("--upstream-wait-ms", 60_000)
        return start_daemon(
            "--kernels", TWICE, "--upstream", upstream.url, *token, *patience, *flags
        )

    return start
