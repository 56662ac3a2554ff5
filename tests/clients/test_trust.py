"""Where the command and the Python package send the token, and where they take code from."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness.certificate import make_certificate
from harness.daemon import ROOT, wait_until
from harness.tls import https_daemon
from harness.users import STRANGER, WITHOUT_NETLINK, needs_root, own_network, socket_of

TOKEN = "the-token-of-the-test"
BEARER = f"Bearer {TOKEN}"
REPLY = {"id": 1, "state": "done", "ops": [], "added": 0, "replaced": 0, "kept": 0, "foreign": 0}
REFUSAL = {"error": {"code": "unauthorized", "field": None, "message": "the token " * 50}}

# The same three calls in each client.
WORDS = {"read": ["ops"], "import": ["import", "/dev/null"], "source": ["source", "copy"]}
METHODS = {"read": "ops()", "import": "import_winners('/dev/null')", "source": "source('copy')"}


class Recorder(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.tokens.append(self.headers["Authorization"])
        is_refused = self.server.wants_token and self.headers["Authorization"] != BEARER
        data = json.dumps(REFUSAL if is_refused else REPLY).encode()
        self.send_response(401 if is_refused else 200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def listen():
    """Starts a user's listener, which keeps the Authorization header of each request."""
    with contextlib.ExitStack() as stack:

        def start(user=-1, host="127.0.0.1", port=0, wants_token=False):
            server = stack.enter_context(ThreadingHTTPServer(("", 0), Recorder, False))
            server.socket.close()
            server.socket = socket_of(user, socket.AF_INET6 if ":" in host else socket.AF_INET)
            server.socket.bind((host, port))
            server.socket.listen()
            server.port = server.socket.getsockname()[1]
            server.url = f"http://127.0.0.1:{server.port}"
            server.tokens, server.wants_token = [], wants_token
            threading.Thread(target=server.serve_forever, args=(0.005,)).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def network():
    with own_network():
        yield


@pytest.fixture(params=["command", "python"])
def call(request, hone):
    """Makes a call with only these variables set, after the words that run it in a sandbox."""

    def run(kind, *sandbox, **variables):
        program = f"import hone; hone.Client().{METHODS[kind]}"
        python = [sys.executable, "-B", "-c", program]
        argv = [*sandbox, *(python if request.param == "python" else ["hone", *WORDS[kind]])]
        env = hone.env | {"HONE_URL": "", "PYTHONPATH": str(ROOT / "clients/python")} | variables
        return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60)

    return run


def keep_own_token(home, name="hone"):
    (home / ".local/state" / name).mkdir(parents=True)
    (home / ".local/state" / name / "token").write_text(TOKEN)


def mounted(source, target):
    """The words that run a command with `source` in the place of `target`."""
    script = f'mount --bind "$0" {target} && exec "$@"'
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, source]
    if subprocess.run([*words, "true"], check=False).returncode != 0:
        pytest.skip("this user cannot mount")
    return words


def test_the_token_goes_only_where_it_is_needed(call, listen):
    server = listen()
    for kind in "read", "source", "import":
        assert call(kind, HONE_URL=server.url, HONE_TOKEN=TOKEN).returncode == 0
    assert server.tokens == [None, None, BEARER]
    server = listen(wants_token=True)
    assert call("read", HONE_URL=server.url, HONE_TOKEN=TOKEN).returncode == 0
    assert call("read", HONE_URL=server.url, HONE_TOKEN="wrong").returncode != 0
    assert server.tokens == [None, BEARER, None, "Bearer wrong"]


def test_the_own_token_is_this_hosts(call, listen, hone):
    keep_own_token(hone.folder, f"hone-{socket.gethostname()}")
    server = listen(wants_token=True)
    assert call("read", HONE_URL=server.url).returncode == 0


@needs_root
def test_a_stranger_on_the_default_port_gets_no_token_and_gives_no_code(network, call, listen):
    server = listen(STRANGER, port=4663, wants_token=True)
    for kind in "import", "source", "read":
        done = call(kind, HONE_TOKEN=TOKEN)
        assert done.returncode != 0
        assert f"uid {STRANGER}" in done.stderr
    assert server.tokens == [None]
    assert call("source", HONE_URL="127.0.0.1", HONE_TOKEN=TOKEN).returncode == 0


@needs_root
@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0", "::"])
def test_root_and_the_service_are_trusted_on_the_default_port(network, call, listen, host, hone):
    server = listen(STRANGER, host, 4663)
    (hone.folder / "passwd").write_text(f"hone:x:{STRANGER}:1::/:/bin/false\n")
    with_service = ["unshare", "--mount", *mounted(hone.folder / "passwd", "/etc/passwd")[3:]]
    assert call("import", *with_service, HONE_TOKEN=TOKEN).returncode == 0
    os.fchown(server.socket.fileno(), 0, -1)
    without_netlink = [sys.executable, "-c", WITHOUT_NETLINK]
    assert call("import", *without_netlink, HONE_TOKEN=TOKEN).returncode == 0
    assert server.tokens == [BEARER, BEARER]


@needs_root
def test_the_own_token_does_not_go_to_a_stranger_even_at_a_named_address(call, listen, hone):
    keep_own_token(hone.folder)
    server = listen(STRANGER)
    for sandbox in [], [sys.executable, "-c", WITHOUT_NETLINK]:
        assert f"uid {STRANGER}" in call("import", *sandbox, HONE_URL=server.url).stderr
    assert server.tokens == []


@needs_root
def test_a_stranger_on_the_other_address_of_localhost_gets_no_token(network, call, listen):
    own, stranger = listen(port=4663), listen(STRANGER, "::1", 4663)
    assert call("import", HONE_URL="localhost", HONE_TOKEN=TOKEN).returncode == 0
    assert (own.tokens, stranger.tokens) == ([BEARER], [])


@needs_root
def test_libhone_gives_the_token_when_asked_and_not_to_a_stranger(network, listen, hone, prefix):
    library = next(prefix.glob("**/libhone.so"))
    if b"libasan" in library.read_bytes() or b"libtsan" in library.read_bytes():
        pytest.skip("Python cannot load a sanitized library")
    program = """
from ctypes import CDLL, c_char_p, c_void_p
import sys
hone = CDLL(sys.argv[1])
hone.hone_open.restype, hone.hone_error.restype = c_void_p, c_char_p
client = c_void_p(hone.hone_open(None))
hone.hone_set_timeout_ms(client, 30000)
print(hone.hone_tune(client, b"op=copy"), hone.hone_error(client).decode())
"""

    def tune(url):
        env = {"HONE_URL": url, "HONE_TOKEN": TOKEN}
        return subprocess.check_output([sys.executable, "-c", program, library], env=env, text=True)

    server = listen(STRANGER, port=4663, wants_token=True)
    assert f"uid {STRANGER}" in tune("")
    assert tune(server.url).strip() == "1"
    assert server.tokens == [None, None, BEARER]


@needs_root
def test_no_proxy_sees_the_token_or_gives_code(network, call, listen):
    server, proxy = listen(wants_token=True), listen(wants_token=True)
    # Linux takes 0.0.0.0 for this machine, and the clients do not take it for loopback.
    variables = {"HONE_URL": f"0.0.0.0:{server.port}", "HONE_TOKEN": TOKEN}
    variables |= {"http_proxy": proxy.url, "ALL_PROXY": proxy.url}
    assert [call(kind, **variables).returncode for kind in ("import", "source")] == [0, 0]
    assert proxy.tokens == []
    assert call("read", **variables).returncode == 0
    assert BEARER not in proxy.tokens


@needs_root
def test_a_node_gives_its_upstream_the_token_when_asked_and_past_the_proxy(
    network, listen, start_daemon, tmp_path
):
    upstream, proxy = listen(wants_token=True), listen(wants_token=True)
    (tmp_path / "token").touch(0o600)
    (tmp_path / "token").write_text(TOKEN)
    flags = "--upstream", f"0.0.0.0:{upstream.port}", "--upstream-token-file", tmp_path / "token"
    node = start_daemon(*flags, env={"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""})
    wait_until(lambda: BEARER in upstream.tokens)
    node.stop()
    assert set(proxy.tokens) == {None}


def test_cacert_replaces_the_systems_certificates(call, hone):
    system, other = hone.folder / "system", hone.folder / "other"
    system.mkdir()
    other.mkdir()
    with https_daemon(hone.folder) as (url, certificate):
        shutil.copy(certificate, system)
        subprocess.run(["openssl", "rehash", system], check=True)
        shutil.copy(certificate, system / "ca-certificates.crt")
        sandbox = mounted(system, "/etc/ssl/certs")
        assert call("read", *sandbox, HONE_URL=url).returncode == 0
        unrelated = make_certificate(other, "another")[0]
        assert "cannot trust" in call("read", *sandbox, HONE_URL=url, HONE_CACERT=unrelated).stderr
