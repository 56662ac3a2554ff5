"""The client's side of a job whose trials it runs. docs/client-trials.md describes the exchange."""

import contextlib
import json
import socket
import time
from collections.abc import Callable
from pathlib import Path

from hone.client import POLL_S, Client
from hone.errors import HoneError, NotFound, Unreachable
from hone.progress import Bar
from hone.results import Job, Json
from hone.transport import plain

# The connections of the jobs in hand. A child process closes them, so that the daemon notices when
# this one is gone.
open_sockets: set[socket.socket] = set()


class Connection:
    """It stays open, and reads replies itself, as http.client would take longer than a step."""

    def __init__(self, client: Client) -> None:
        self._transport = client._transport
        self._socket, self._head = self._transport.open()
        open_sockets.add(self._socket)

    def close(self) -> None:
        open_sockets.discard(self._socket)
        self._socket.close()

    def send(self, method: str, path: str, body: bytes = b"") -> None:
        self._socket.sendall((self._head % (method, path, len(body))).encode() + body)

    def _receive(self) -> bytes:
        if data := self._socket.recv(1 << 16):
            return data
        raise ConnectionResetError("it closed the connection")

    def post(self, path: str, body: bytes) -> Json:
        self.send("POST", path, body)
        data = self._receive()
        while b"\r\n\r\n" not in data:
            data += self._receive()
        head, _, content = data.partition(b"\r\n\r\n")
        length = int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0] or 0)
        while len(content) < length:
            content += self._receive()
        if head[9:12] != b"200":
            raise self._transport.refusal(int(head[9:12]), content)
        return dict(json.loads(content))


def find_device(client: Client, gpu: int | None, named: str | None) -> str:
    """The daemon's name for the device, as a winner is stored under the daemon's own hardware."""
    reply = client._json("GET", "/devices")
    if reply.get("boot_id") != Path("/proc/sys/kernel/random/boot_id").read_text().strip():
        raise Unreachable(
            f"{client.url} is on another machine, or is older than this package: a function is "
            "tuned by a honed on its own machine, which can share winners through an upstream"
        )
    names = [device["name"] for device in reply["devices"]]
    if not named and gpu is not None and f"cuda:{gpu}" not in names:
        raise Unreachable(f"{client.url} does not have cuda:{gpu}: see `hone doctor`")
    return named or ("cpu" if gpu is None else f"cuda:{gpu}")


def declare(client: Client, op: Json, kernels: list[Json]) -> None:
    """Uploads those that the daemon does not have in this form."""
    for kind, manifest in [("ops", op), *(("kernels", each) for each in kernels)]:
        with contextlib.suppress(NotFound):
            known = client._json("GET", f"/{kind}/{manifest['name']}").get("manifest")
            if known == json.loads(json.dumps(manifest, default=plain)):
                continue
        client._upload(kind, manifest)


def _serve(client: Client, job: Job, run_step: Callable[[Json], Json], bar: Bar) -> None:
    path, result, shown_s = f"/jobs/{job.id}/step", b"{}", 0.0
    with contextlib.ExitStack() as stack:
        watched = stack.enter_context(contextlib.closing(Connection(client)))
        watched.send("GET", f"/jobs/{job.id}?cancel_on_close=true")
        connection = stack.enter_context(contextlib.closing(Connection(client)))
        while True:
            try:
                step = connection.post(path, result)
            except OSError:  # The daemon closes a connection that a long step has left idle.
                connection.close()
                connection = stack.enter_context(contextlib.closing(Connection(client)))
                step = connection.post(path, result)
            if step["do"] == "end":
                return
            if bar.shown and time.monotonic() > shown_s + POLL_S:
                bar.show(client.job(job))
                shown_s = time.monotonic()
            if step["do"] != "wait":
                result = json.dumps(run_step(step) | {"step": step["step"]}).encode()


def run_job(client: Client, request: Json, run_step: Callable[[Json], Json]) -> Job:
    """Takes the fields of Client.bench. If it is cut short, the same request goes on from there."""
    request = request | {"wait": False}
    with Bar(request.pop("progress", None)) as bar:
        body = json.dumps(request, default=plain, allow_nan=False).encode()
        job = client._job("POST", "/bench?client=true", body)
        try:
            _serve(client, job, run_step, bar)
        except BaseException as cause:
            with contextlib.suppress(HoneError):
                client.cancel(job)
            if isinstance(cause, ConnectionError):
                raise Unreachable(f"lost honed at {client.url} ({cause})") from None
            raise
        job = client.wait(job, progress=False)
        bar.show(job)
    return job
