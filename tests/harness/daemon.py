"""A real honed, on a free loopback port."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HONE_BUILD", ROOT / "build")).resolve()
os.environ["HONE_BUILD"] = str(BUILD)  # so that a child in another folder finds it too
HONED = BUILD / "bin" / "honed"


def wait_until(condition: Callable[[], Any], timeout_s: float = 60) -> Any:
    """Returns the first true value of the condition."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition did not come true in {timeout_s} s")
        time.sleep(0.01)
    return value


def strict_json(data: bytes) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    return json.loads(data.decode("utf-8"), parse_constant=refuse)


def documents_in(data: bytes, media_type: str) -> list[Any]:
    if media_type == "application/x-ndjson":
        return [strict_json(line) for line in data.splitlines()]
    return [strict_json(data) if media_type == "application/json" else data.decode()]


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    json: Any  # None unless the reply is JSON
    text: str


class Daemon:
    """Keeps its state and its log in `folder`. JSON in a reply must be strict."""

    # Under pytest, this holds every reply to the API's description. Benchmarks and the run on a GPU
    # machine go without, as they would need jsonschema.
    check_reply: ClassVar[Callable[[str, str, int, str, list[Any]], None] | None] = None

    def __init__(self, folder: Path, *flags: object, env: dict[str, str] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.state = folder / "state"
        self.log_path = folder / "honed.log"
        self.command = [HONED, "--listen", "127.0.0.1:0", "--state", self.state, *flags]
        # A worker's output is not kept, so a sanitizer's reports go to files. Kernels that crash
        # on purpose must die of their own signal.
        self.reports = folder / "sanitizer"
        options = f"log_path='{self.reports}':handle_segv=0:allocator_may_return_null=1"
        options += ":verify_asan_link_order=0"  # the tests of faults preload a library
        options += ":quarantine_size_mb=16"  # fresh pages are most of a sanitized daemon's time
        sanitizers = {f"{name}SAN_OPTIONS": options for name in ("A", "UB", "T")}
        self.env = os.environ | sanitizers | (env or {})
        self.start()

    def start(self) -> None:
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(map(str, self.command), stderr=log, env=self.env)
        pattern = re.compile(r"^listening on http://[\d.]+:(\d+)$", re.MULTILINE)
        wait_until(lambda: pattern.search(self.log) or self.process.poll() is not None)
        found = pattern.search(self.log)
        if not found:
            raise RuntimeError(f"honed did not start:\n{self.log}")
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = (self.state / "token").read_text().strip()

    def stop(self) -> None:
        """Fails unless it ends cleanly, which under a sanitizer also means with no report."""
        self.process.send_signal(signal.SIGTERM)
        try:
            status = self.process.wait(30)
        finally:
            self.kill()
        reports = "".join(path.read_text() for path in self.reports.parent.glob("sanitizer.*"))
        if status != 0 or reports:
            raise RuntimeError(f"honed ended with status {status}:\n{self.log[-4000:]}{reports}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def request(self, method: str, path: str, body: Any = None, **headers: str) -> Reply:
        """A dict or a list is sent as JSON, and anything else as it is."""
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            data, media_type = response.read(), response.headers.get_content_type()
        finally:
            connection.close()
        documents = [] if method == "HEAD" else documents_in(data, media_type)
        if Daemon.check_reply:
            Daemon.check_reply(method, path, response.status, media_type, documents)
        parsed = documents[0] if documents and media_type == "application/json" else None
        return Reply(response.status, response.headers, parsed, data.decode())

    def expect(self, status: int, method: str, path: str, body: Any = None) -> Any:
        """The reply's JSON, or its text if it is of another type."""
        reply = self.request(method, path, body)
        if reply.status != status:
            raise AssertionError(f"{method} {path} gave {reply.status}: {reply.text}")
        return reply.text if reply.json is None else reply.json

    def get(self, path: str, **query: object) -> Any:
        suffix = "?" + urllib.parse.urlencode(query) if query else ""
        return self.expect(200, "GET", path + suffix)

    def bench(self, **fields: object) -> Any:
        """The finished job."""
        return self.expect(200, "POST", "/bench", fields)

    def tune(self, **fields: object) -> Any:
        """The one result of a job that must get done."""
        job = self.bench(**fields)
        if job["state"] != "done" or len(job["results"]) != 1:
            raise AssertionError(f"not one finished result: {job}")
        return job["results"][0] | {"job": job["id"]}

    def submit(self, **fields: object) -> int:
        return int(self.expect(202, "POST", "/bench", fields | {"wait": False})["id"])

    def job(self, job_id: int) -> Any:
        return self.get(f"/jobs/{job_id}")

    def finished(self, job_id: int) -> Any:
        wait_until(lambda: self.job(job_id)["state"] not in ("queued", "running"), 200)
        return self.job(job_id)

    def trials(self, job_id: int) -> list[Any]:
        trials, link = [], f"/jobs/{job_id}/trials"
        while link:
            page = self.get(link)
            trials += page["trials"]
            link = page["next"]
        return trials

    def worker_pid(self, device: int = 0) -> Any:
        return self.get("/devices")["devices"][device]["worker_pid"]
