import sys
from pathlib import Path

import pytest

# Not pytest.ini's `pythonpath`, which Ubuntu 22.04's pytest does not have.
sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[1] / "clients" / "python"))

from harness.daemon import Daemon
from harness.description import check_reply

Daemon.check_reply = check_reply


@pytest.fixture
def start_daemon(tmp_path):
    """Starts daemons with the flags given, and stops those still running after the test."""
    daemons = []

    def start(*flags, env=None):
        daemons.append(Daemon(tmp_path / f"daemon {len(daemons)}", *flags, env=env))
        return daemons[-1]

    yield start
    for daemon in daemons:
        if daemon.process.returncode is None:
            daemon.stop()
