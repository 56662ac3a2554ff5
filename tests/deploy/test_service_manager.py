"""What honed tells systemd through NOTIFY_SOCKET."""

import contextlib
import os
import signal
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.certificate import make_certificate
from harness.command import TWICE
from harness.daemon import HONED, wait_until
from harness.processes import modules_of

PERIOD_S = 0.6
FED = {"WATCHDOG": "1"}


class Manager:
    def __init__(self, listener):
        self.listener = listener
        name = f"hone-test-{uuid.uuid4()}"
        listener.bind(f"\0{name}")
        self.env = {"NOTIFY_SOCKET": f"@{name}"}
        self.watching = self.env | {"WATCHDOG_USEC": str(int(PERIOD_S * 1e6))}

    def next(self, within_s=30):
        """None if there is silence."""
        self.listener.settimeout(within_s)
        with contextlib.suppress(TimeoutError):
            return dict(
                line.split("=", 1) for line in self.listener.recv(4096).decode().split("\n")
            )
        return None


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        yield Manager(listener)


def test_it_tells_of_being_ready_reloading_and_stopping(manager, start_daemon):
    honed = start_daemon(env=manager.env)
    assert manager.next() == {"READY": "1", "STATUS": f"listening on {honed.url}"}
    assert honed.worker_pid()
    honed.process.send_signal(signal.SIGHUP)
    assert manager.next().keys() == {"RELOADING", "MONOTONIC_USEC"}
    assert manager.next() == {"READY": "1"}
    assert "read the kernel folders again" in honed.log
    honed.stop()
    assert manager.next() == {"STOPPING": "1"}


def test_a_daemon_that_cannot_serve_is_never_ready(manager, start_daemon):
    with pytest.raises(RuntimeError, match="cannot run no-such-compiler"):
        start_daemon("--cc", "no-such-compiler", env=manager.watching)
    assert manager.next(0.01) is None


def test_the_watchdog_is_fed_over_tls_and_past_a_proxy_setting(manager, tmp_path):
    certificate, key = make_certificate(tmp_path)
    flags = ["--tls-key", key, "--tls-certificate", certificate, "--state", tmp_path / "state"]
    with socket.socket() as proxy:  # which does not listen
        proxy.bind(("127.0.0.1", 0))
        env = os.environ | manager.watching | {"no_proxy": "", "NO_PROXY": ""}
        env["https_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        with subprocess.Popen([HONED, "--listen", "127.0.0.1:0", *flags], env=env) as honed:
            try:
                assert "READY" in next(told for told in iter(manager.next, None) if told != FED)
                assert [manager.next(), manager.next()] == [FED, FED]
            finally:
                honed.terminate()
    assert honed.returncode == 0


@pytest.fixture
def honed(manager, start_daemon, tmp_path, hang_library):
    """It is watched, and a call hangs in it while `tmp_path` has a file of that name."""
    env = manager.watching | {"LD_PRELOAD": str(hang_library), "HANG_FOLDER": str(tmp_path)}
    env["HONE_PASS_ENV"] = "HANG_FOLDER"
    daemon = start_daemon("--kernels", TWICE, "--readable", hang_library, env=env)
    wait_until(lambda: manager.next() == FED)
    return daemon


def test_the_watchdog_starves_while_a_devices_thread_is_stuck(manager, honed, tmp_path):
    (tmp_path / "socketpair").touch()
    try:
        os.kill(honed.worker_pid(), signal.SIGKILL)
        job = honed.submit(op="twice", n=8, kernels="spin", samples=1, max_trials=1)
        wait_until(lambda: "the thread of cpu is stuck" in honed.log)
        wait_until(lambda: manager.next(PERIOD_S) is None, 20)
    finally:
        (tmp_path / "socketpair").unlink()
    assert honed.finished(job)["state"] == "done"
    assert manager.next() == FED


def test_the_watchdog_is_fed_while_a_candidate_hangs(manager, honed):
    honed.submit(op="twice", n=8, kernels="spin", knobs={"us": 10**9}, timeout_s=999, budget_s=999)
    wait_until(lambda: modules_of(honed.worker_pid()))
    wait_until(lambda: manager.next(0.001) is None)
    assert [manager.next() for _ in range(8)] == [FED] * 8


@pytest.mark.parametrize("call", ["accept4", "fdatasync"])
def test_the_watchdog_starves_while_the_server_or_the_disk_hangs(manager, honed, tmp_path, call):
    with ThreadPoolExecutor() as pool:
        (tmp_path / call).touch()
        try:
            job = pool.submit(honed.submit, op="twice", n=8, kernels="spin", samples=1)
            wait_until(lambda: manager.next(PERIOD_S) is None, 20)
            assert not job.done()
        finally:
            (tmp_path / call).unlink()
    assert manager.next() == FED
