"""Limits, and clients that are many, idle or slow."""

import contextlib
import json
import resource
import socket
import time
from pathlib import Path

import pytest
from harness.daemon import wait_until
from harness.processes import is_sanitized

SPIN = {"op": "twice", "n": 8, "kernels": ["spin"]}
STUCK = SPIN | {"knobs": {"us": 500_000_000}, "strategy": "default", "timeout_s": 900}
HUGE = {"from": 1, "to": 2**31 - 1, "step": 1}


@pytest.fixture
def connect():
    """Opens a connection, sends some bytes, and leaves it open until the test ends."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:

        def open_one(daemon, data=b""):
            peer = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 30))
            with contextlib.suppress(ConnectionError):
                peer.sendall(data)
            return peer

        yield open_one


def post(body, length=None):
    return b"POST /bench HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
        length or len(body),
        body,
    )


def has_been_dropped(peer):
    peer.setblocking(False)
    try:
        return peer.recv(1) == b""
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


def status_bytes(daemon, field):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition(field + ":")[2].split()[0]) << 10


def test_idle_and_slow_connections_make_way_but_a_waiting_client_does_not(own, connect):
    waiting = connect(own, post(json.dumps(STUCK).encode()))
    wait_until(lambda: own.get("/jobs")["jobs"])
    beginnings = [b"", b"GET /healthz HTTP/1.1\r\nHost: loc", post(b"{", 100)]
    crowd = [connect(own, beginnings[i % 3]) for i in range(1500)]
    started = time.monotonic()
    own.expect(200, "DELETE", "/jobs/1")
    assert time.monotonic() - started < 20  # the idle time-out is 60 s
    assert waiting.recv(100).startswith(b"HTTP/1.1 200")
    wait_until(lambda: all(map(has_been_dropped, crowd[:3])), 20)
    assert not any(map(has_been_dropped, crowd[-3:]))


def test_unfinished_bodies_cannot_fill_the_memory(own, connect):
    crowd = [connect(own, post(b" " * 1_000_000, 1_000_001)) for _ in range(60)]
    wait_until(lambda: sum(not has_been_dropped(peer) for peer in crowd) <= 16, 20)
    assert own.request("POST", "/bench", json.dumps(SPIN).encode().ljust(1 << 20)).status == 200


def test_a_client_that_hangs_up_frees_its_place_and_cancels_nothing(start_daemon, kernels, connect):
    honed = start_daemon("--kernels", kernels, "--max-waiting-clients", 1)
    peer = connect(honed, post(json.dumps(STUCK).encode()))
    wait_until(lambda: honed.get("/jobs", state="running")["jobs"])
    honed.expect(429, "POST", "/bench", SPIN)
    peer.close()
    connect(honed, post(json.dumps(SPIN).encode()))
    wait_until(lambda: len(honed.get("/jobs")["jobs"]) == 2, 20)
    assert honed.job(1)["state"] == "running"


def test_each_limit_is_refused_quickly_in_little_memory(own):
    many = list(range(1, 201))
    refusals = [
        (b" " * (64 << 20), 413, "1 MiB"),
        (b"[" * 1_000_000, 400, "32 levels"),
        ({"op": "gemm", "m": many, "n": many, "k": many}, 400, "4096"),
        ({"op": "gemm", "m": HUGE, "n": HUGE, "k": HUGE}, 400, "4096"),
        ({"op": "gemm", "shapes": [{"n": 8}] * 50_000}, 400, "4096"),
        ({"op": "gemm", "n": 2**31}, 400, "2147483647"),
        ({"op": "gemm", "n": 2**31 - 1}, 400, "gemm"),
        ({"op": "gemm", "n": 10**6}, 400, "memory"),
        (SPIN | {"knobs": {"us": HUGE}}, 400, "4096"),
        (SPIN | {"knobs": {"us": list(range(5000))}}, 400, "4096"),
        (
            SPIN | {"knobs": {"us": many, "twin": list(range(999))}, "strategy": "exhaustive"},
            400,
            "100000",
        ),
    ]
    before = status_bytes(own, "VmHWM")
    for body, status, cause in refusals:
        started = time.monotonic()
        message = own.expect(status, "POST", "/bench", body)["error"]["message"]
        assert cause in message
        assert time.monotonic() - started < 10, message
    refused = own.request("POST", "/import", b" " * (65 << 20))
    assert refused.status == 401
    # A sanitizer holds freed memory back.
    allowed = 400 << 20 if is_sanitized(own.process.pid) else 32 << 20
    assert status_bytes(own, "VmHWM") - before < allowed
    assert own.get("/jobs")["jobs"] == []
