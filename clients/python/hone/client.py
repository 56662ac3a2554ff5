"""The requests. They need only the standard library."""

import dataclasses
import functools
import json
import os
import time
import urllib.parse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hone import manifests
from hone.errors import JobFailed
from hone.extras import needing
from hone.progress import Bar
from hone.results import Best, Imported, Job, Json, Trial, Upload, typed
from hone.transport import Body, File, Transport, plain

if TYPE_CHECKING:
    from hone.kernel import Kernel

POLL_S = 0.25

PART_BYTES = 32 << 20  # of an import; well under the daemon's usual limit


class Client:
    """Any thread may use it. `timeout_s` bounds a look-up, not a job, a transfer or source.

    `url` defaults to $HONE_URL, or to this machine. `token` defaults to $HONE_TOKEN, or to that of
    your own daemon on this machine. `ca_file`, or $HONE_CACERT, vouches for an https daemon.
    """

    def __init__(
        self,
        url: str | None = None,
        timeout_s: float = 10,
        *,
        token: str | None = None,
        ca_file: File | None = None,
    ) -> None:
        self._transport = Transport(url, token, ca_file)
        self.url = self._transport.url
        self.timeout_s = timeout_s

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def bench(
        self,
        op: str | None = None,
        *,
        wait: bool = True,
        progress: bool | None = None,
        **fields: object,
    ) -> Job:
        """Takes the fields of POST /bench, and waits for the job as `wait` does."""
        request = fields | {"wait": False} | ({"op": op} if op else {})
        body = json.dumps(request, default=plain, allow_nan=False).encode()
        job = self._job("POST", "/bench", body)
        return self.wait(job, progress=progress) if wait else job

    def wait(self, job: Job | int, *, progress: bool | None = None) -> Job:
        """The job once it has ended. Ctrl-C cancels it, and is raised again.

        It shows a bar on a terminal and in a notebook, unless `progress` says otherwise.
        """
        with Bar(progress) as bar:
            try:
                # Asking takes a core from the kernels that are timed, so only a bar asks often.
                while not (now := self._await(job, not bar.shown)).finished:
                    bar.show(now)
                    time.sleep(POLL_S)
            except KeyboardInterrupt:
                bar.show(self.cancel(job))
                raise
            bar.show(now)
        if now.state == "failed":
            failure = JobFailed(f"job {now.id} failed: {now.message}")
            failure.job = now
            raise failure
        return now

    def job(self, job: Job | int) -> Job:
        """As it stands now."""
        return self._job("GET", _path_of(job))

    def cancel(self, job: Job | int) -> Job:
        return self._job("DELETE", _path_of(job))

    def trials(self, job: Job | int) -> Iterator[Trial]:
        """Every candidate that the job has tried."""
        link = f"{_path_of(job)}/trials"
        while link:
            page = self._json("GET", link)
            yield from (typed(Trial, trial) for trial in page["trials"])
            link = page["next"]

    def best(self, op: str, **keys: object) -> Best:
        """Takes the keys of GET /best. Raises NotFound if there is nothing to offer."""
        return Best.from_json(self._json("GET", "/best", keys | {"op": op}))

    def source(self, op: str, **keys: object) -> str:
        """The winner as one C or CUDA file. Takes the keys of GET /best/source."""
        query = keys | {"op": op}
        reply = self._transport.send("GET", "/best/source", None, query, gives_code=True)
        return reply.decode()

    def kernel(self, op: str, **keys: object) -> "Kernel":
        """The CPU's winner, compiled here, as a function of NumPy arrays. Keys are `source`'s."""
        with needing("numpy", "Client.kernel"):
            from hone.kernel import compile_winner
        return compile_winner(self, op, keys)

    def devices(self) -> list[Json]:
        return list(self._json("GET", "/devices")["devices"])

    def ops(self) -> list[Json]:
        return list(self._json("GET", "/ops")["ops"])

    def kernels(self, op: str | None = None) -> list[Json]:
        return list(self._json("GET", "/kernels", {"op": op})["kernels"])

    def add(self, folder: File) -> list[Upload]:
        """Uploads every op under a folder, and then every kernel."""
        return [self._upload(kind, body) for kind, body in manifests.gather(Path(folder))]

    def add_op(self, manifest: File | Json, files: Mapping[str, str] | None = None) -> Upload:
        """An op.json, with the files that it needs; or a dict, with their texts by name."""
        return self._upload("ops", manifests.bundle(manifest, files))

    def add_kernel(self, manifest: File | Json, files: Mapping[str, str] | None = None) -> Upload:
        """A kernel's manifest, given as for `add_op`."""
        return self._upload("kernels", manifests.bundle(manifest, files))

    def add_data(self, array: File | Body) -> str:
        """Uploads a .npy file or its bytes, and gives the id for an op's `data` or `answer`."""
        if not isinstance(array, str | os.PathLike):
            return str(self._change("POST", "/data", array)["id"])
        with Path(array).open("rb") as file:
            return self.add_data(iter(lambda: file.read(1 << 20), b""))

    def export_winners(self, path: File) -> None:
        """Writes all the winners as JSON Lines. The file is not touched if the request fails."""
        Path(path).write_bytes(self._transport.send("GET", "/export", None))

    def import_winners(self, path: File) -> Imported:
        """Merges an exported file of any size. If it has a fault, nothing is merged."""
        with Path(path).open("rb") as file:
            parts = [b"".join(lines) for lines in iter(lambda: file.readlines(PART_BYTES), [])]
        lines_before = 0
        for part in parts if len(parts) > 1 else []:
            # Blank lines stand in for the earlier parts, so a fault is named by its line.
            self._change("POST", "/import?dry_run=true", b"\n" * lines_before + part)
            lines_before += part.count(b"\n")
        replies = [self._change("POST", "/import", part) for part in parts or [b""]]
        counts = (field.name for field in dataclasses.fields(Imported))
        return Imported(*(sum(reply[count] for reply in replies) for count in counts))

    @functools.cached_property
    def _models(self) -> dict[str, str]:
        return {device["name"]: device["model"] for device in self.devices()}

    def _job(self, method: str, path: str, body: bytes | None = None) -> Job:
        models = self._models
        return Job.from_json(self._json(method, path, body=body), models)

    def _await(self, job: Job | int, to_its_end: bool) -> Job:
        if not to_its_end:
            return self.job(job)
        reply = self._transport.send("GET", _path_of(job), None, {"wait": True})
        return Job.from_json(self._transport.decode(reply), self._models)

    def _upload(self, kind: str, manifest: Json) -> Upload:
        args = manifest.get("args", [])
        for arg in args.values() if isinstance(args, dict) else args:
            for field in ("data", "answer"):
                if isinstance(arg, dict) and isinstance(arg.get(field), os.PathLike):
                    arg[field] = self.add_data(arg[field])
        path = f"/{kind}/{urllib.parse.quote(manifest['name'], safe='')}"
        return typed(
            Upload, self._change("PUT", path, json.dumps(manifest, default=plain).encode())
        )

    def _change(self, method: str, path: str, body: Body) -> Any:
        reply = self._transport.send(method, path, None, body=body, needs_token=True)
        return self._transport.decode(reply)

    def _json(
        self, method: str, path: str, query: Json | None = None, body: bytes | None = None
    ) -> Any:
        reply = self._transport.send(method, path, self.timeout_s, query, body)
        return self._transport.decode(reply)


def _path_of(job: Job | int) -> str:
    return f"/jobs/{job.id if isinstance(job, Job) else int(job)}"
