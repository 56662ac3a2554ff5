"""Which of a machine's users a daemon on loopback answers."""

import http.client
import json
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest
from harness.command import frozen
from harness.daemon import BUILD, wait_until
from harness.description import DESCRIPTION
from harness.users import STRANGER, WITHOUT_NETLINK, needs_root, socket_of

pytestmark = needs_root

OWNER = 65534
JOB = json.dumps({"op": "copy", "n": 8, "strategy": "default", "wait": False})


def status(daemon, user, method="GET", path="/jobs", body=None, host="127.0.0.1", **headers):
    connection = http.client.HTTPConnection("localhost", daemon.port)
    with socket_of(user, socket.AF_INET6 if ":" in host else socket.AF_INET) as connection.sock:
        connection.sock.connect((host, daemon.port))
        connection.request(method, path, body, headers)
        return connection.getresponse().status


@pytest.fixture(params=["netlink", "proc"])
def private(request, start_daemon):
    daemon = start_daemon()
    if request.param == "proc":
        daemon.command[:0] = [sys.executable, "-c", WITHOUT_NETLINK]
        daemon.restart()
    return daemon


def test_another_user_needs_the_token_on_every_route(private):
    for template, methods in DESCRIPTION["paths"].items():
        path = template.format(id=1, name="copy")
        for method in methods.keys() & {"get", "post", "put", "delete"}:
            assert status(private, STRANGER, method.upper(), path) == 401, (method, path)
    for header in "Host", "X-Forwarded-For":
        assert status(private, STRANGER, **{header: "127.0.0.1"}) == 401
    assert status(private, STRANGER, Authorization=f"Bearer {private.token}x") == 401
    assert status(private, STRANGER, Authorization=f"Bearer {private.token}") == 200
    for host in "127.0.0.1", "::ffff:127.0.0.1":
        assert [status(private, user, host=host) for user in (0, STRANGER)] == [200, 401]


def test_a_client_that_has_closed_its_socket_is_not_taken_for_root(private):
    request = f"POST /bench HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(JOB)}\r\n\r\n{JOB}"
    with frozen(private), socket_of(STRANGER) as peer:
        peer.connect(("127.0.0.1", private.port))
        peer.sendall(request.encode())
        peer.close()
        # Linux reports the owner as root once the daemon's side has acknowledged the close.
        closed = f":{private.port:04X} 05 "
        wait_until(lambda: closed in Path("/proc/net/tcp").read_text())
    wait_until(lambda: 'route="/bench"' in private.get("/metrics"))
    assert private.get("/jobs")["jobs"] == []


def test_a_users_daemon_answers_that_user_and_root(start_daemon):
    daemon = start_daemon()
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, OWNER, OWNER)
        for part in "libexec", "share/hone":
            shutil.copytree(BUILD / part, Path(home, part))
        Path(home, "bin").mkdir()
        program = shutil.copy(BUILD / "bin/honed", Path(home, "bin"))
        as_owner = ["setpriv", f"--reuid={OWNER}", f"--regid={OWNER}", "--clear-groups"]
        daemon.command = [*as_owner, program, "--listen", "127.0.0.1:0", "--state", f"{home}/state"]
        daemon.restart()
        assert [status(daemon, user) for user in (OWNER, 0, STRANGER)] == [200, 200, 401]
        daemon.stop()


def test_told_to_serve_all_local_users_it_still_keeps_imports_to_the_token(start_daemon):
    daemon = start_daemon("--all-local-users", "on")
    assert status(daemon, STRANGER) == 200
    assert status(daemon, STRANGER, "DELETE", "/jobs/1") == 404
    assert status(daemon, STRANGER, "POST", "/import") == 401


def test_a_proxy_of_another_user_may_read_under_a_public_name(start_daemon):
    daemon = start_daemon("--public-name", "hone.example")
    assert status(daemon, STRANGER, Host="hone.example") == 200
    assert status(daemon, STRANGER, "DELETE", "/jobs/1") == 401
