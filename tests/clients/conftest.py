import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from harness.command import TWICE, Command, install
from harness.daemon import Daemon


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def honed(tmp_path_factory):
    """Has tuned `twice` at n=100, where spin wins with us=100. Tests keep to sizes of their own."""
    with Daemon(tmp_path_factory.mktemp("daemon"), "--kernels", TWICE) as daemon:
        daemon.tuned = daemon.tune(op="twice", n=100, kernels="spin", strategy="exhaustive")
        yield daemon


@pytest.fixture
def hone(prefix, honed, tmp_path):
    return Command(prefix, tmp_path, {"HONE_URL": honed.url})


@pytest.fixture
def dead_url():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class Recorder(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        reply = self.server.reply
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(data) + self.server.bytes_withheld))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def mock():
    """For what the real daemon cannot show: it keeps each request, and gives any reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.seen, server.status, server.reply, server.bytes_withheld = [], 200, {"id": 1}, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()
