"""Who gets in: the token, TLS, and other sites' pages."""

import http.client
import json
import ssl
import stat
import subprocess
import sys

import pytest
from harness.daemon import HONED, ROOT
from harness.tls import https_daemon

JOB = {"op": "twice", "n": 8, "kernels": ["spin"], "strategy": "default", "wait": False}


@pytest.fixture
def proxied(start_daemon, kernels):
    return start_daemon("--kernels", kernels, "--public-name", "hone.example")


def test_other_sites_pages_and_names_get_403_and_start_nothing(proxied):
    here = f"127.0.0.1:{proxied.port}"
    strangers = [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"http://{here}.other.example"},
        {"Origin": "https://hone.example:8443"},
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "hone.example.other.example"},
        {"Host": "other.example:80", "Origin": "http://other.example:80"},
    ]
    for headers in strangers:
        for request in ("POST", "/bench", JOB), ("GET", "/jobs"):
            reply = proxied.request(*request, **headers)
            assert (reply.status, reply.json["error"]["field"]) == (403, next(iter(headers)))
    assert proxied.get("/jobs")["jobs"] == []


def test_its_own_names_and_pages_get_in(own, proxied):
    for host in "LOCALHOST", "localhost:9000", "127.0.0.2:1", "[::1]:4663":
        assert own.request("POST", "/bench", JOB, Host=host, Origin=f"http://{host}").status == 202
    assert proxied.request("GET", "/jobs", Origin="https://hone.example").status == 200


def test_a_proxy_that_says_localhost_is_not_excused_the_token(own, proxied):
    forwarding = ["Forwarded", "X-Forwarded-For", "x-forwarded-host", "X-Real-IP", "Via"]
    for daemon, headers in [(proxied, {}), *((own, {name: "a"}) for name in forwarding)]:
        headers["Host"] = "localhost"
        assert daemon.request("GET", "/jobs", **headers).status == 200
        assert daemon.request("POST", "/bench", JOB, **headers).status == 401
        assert daemon.request("DELETE", "/jobs/1", **headers).status == 401
        headers["Authorization"] = f"Bearer {daemon.token}"
        assert daemon.request("DELETE", "/jobs/1", **headers).status == 404


def test_through_a_proxy_a_change_needs_the_token(proxied):
    afar = {"Host": "Hone.example:443"}
    assert proxied.request("GET", "/jobs", **afar).status == 200
    token = proxied.token
    for wrong in None, "Bearer", "Bearer x", f"Bearer {token[:-1]}", f"Bearer {token}0", token:
        headers = afar | ({"Authorization": wrong} if wrong else {})
        for request in ("POST", "/bench", "not even JSON"), ("DELETE", "/jobs/1"):
            reply = proxied.request(*request, **headers)
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, 'Bearer realm="hone"')
    for right in f"Bearer {token}", f"bearer  {token} ":
        assert proxied.request("POST", "/bench", JOB, Authorization=right, **afar).status == 202


# Runs in a network of its own, which has nothing but loopback.
ON_ANY_ADDRESS = """
import fcntl, json, pathlib, socket, struct, sys
from harness.daemon import Daemon
SIOCSIFFLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
with Daemon(pathlib.Path(sys.argv[1]), "--listen", "0.0.0.0:0") as honed:
    token = {"Authorization": f"Bearer {honed.token}"}
    print(json.dumps([
        honed.request("GET", "/jobs", Host="node7").status,
        honed.request("DELETE", "/jobs/1", Host="localhost").status,
        honed.request("DELETE", "/jobs/1", Host="node7", **token).status,
        honed.request("DELETE", "/jobs/1", Origin="http://other.example", **token).status,
        "in the clear" in honed.log,
    ]))
"""


def test_on_another_address_a_change_needs_the_token(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], check=False).returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    command = [*isolated, sys.executable, "-B", "-c", ON_ANY_ADDRESS, tmp_path]
    output = subprocess.check_output(command, cwd=ROOT / "tests")
    assert json.loads(output) == [200, 401, 404, 403, True]


def test_the_token_is_private_kept_and_may_be_the_operators(own):
    path, first = own.state / "token", own.token
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    own.restart()
    assert own.token == first
    path.write_bytes(b"\xef\xbb\xbfone-for-the-whole-cluster\r\n")
    own.restart()
    for token, status in (first, 401), ("one-for-the-whole-cluster", 200):
        assert own.request("POST", "/import", b"", Authorization=f"Bearer {token}").status == status


@pytest.mark.parametrize(
    ("text", "mode", "message"),
    [("", 0o600, "must be one word"), ("short", 0o600, "16 to 256"), ("x" * 20, 0o644, "chmod")],
)
def test_a_weak_token_is_refused(tmp_path, text, mode, message):
    (tmp_path / "token").write_text(text)
    (tmp_path / "token").chmod(mode)
    command = [HONED, "--listen", "127.0.0.1:0", "--state", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert run.returncode == 1
    assert message in run.stderr


def test_it_serves_tls_and_names_a_bad_key(tmp_path):
    with https_daemon(tmp_path) as (url, certificate):
        trust = ssl.create_default_context(cafile=certificate)
        address = url.removeprefix("https://")
        client = http.client.HTTPSConnection(address, context=trust, timeout=30)
        client.request("GET", "/healthz")
        assert client.getresponse().status == 200

    command = [HONED, "--listen", "127.0.0.1:0", "--state", tmp_path / "state"]
    command += ["--tls-certificate", certificate]
    for rest, message in ([], "give both"), (["--tls-key", certificate], "cannot serve TLS"):
        run = subprocess.run(
            command + rest, capture_output=True, text=True, timeout=30, check=False
        )
        assert run.returncode != 0
        assert message in run.stderr
