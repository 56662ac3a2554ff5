"""The requests. It knows only HTTP, and needs only the standard library."""

import http.client
import json
import os
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

from hone.results import Best, Job, Json

DEFAULT_URL = "http://127.0.0.1:4663"


class HoneError(Exception):
    """A refusal, in the daemon's words. `status` is None if no daemon answered."""

    def __init__(self, message: str, status: int | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.field = field


def _refusal(response: urllib.error.HTTPError) -> HoneError:
    try:
        error = json.load(response)["error"]
        return HoneError(error["message"], response.code, error["field"])
    except (ValueError, KeyError, TypeError):
        return HoneError(f"{response}, and not from honed", response.code)


class Client:
    """`url` defaults to $HONE_URL, or to this machine. `timeout_s` does not bound a job."""

    def __init__(self, url: str | None = None, timeout_s: float = 10) -> None:
        url = (url or os.environ.get("HONE_URL") or DEFAULT_URL).rstrip("/")
        self.url = url if "://" in url else f"http://{url}"
        self.timeout_s = timeout_s
        # The daemon is on this machine or near it, so a web proxy is not asked.
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def bench(self, op: str, **fields: object) -> Job:
        """Takes the fields of POST /bench. It waits for the job unless `wait` is False."""
        return Job.from_json(self._request("POST", "/bench", {"op": op, **fields}))

    def best(self, op: str, **keys: object) -> Best:
        """Takes the keys of GET /best. With nothing to offer, the error's status is 404."""
        query = {key: str(value) for key, value in dict(keys, op=op).items() if value is not None}
        return Best.from_json(self._request("GET", f"/best?{urllib.parse.urlencode(query)}"))

    def job(self, job_id: int) -> Job:
        return Job.from_json(self._request("GET", f"/jobs/{job_id:d}"))

    def cancel(self, job_id: int) -> Job:
        return Job.from_json(self._request("DELETE", f"/jobs/{job_id:d}"))

    def _request(self, method: str, path: str, body: Json | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, method=method)
        try:
            with self._opener.open(request, timeout=None if body else self.timeout_s) as response:
                return json.load(response)
        except urllib.error.HTTPError as response:
            raise _refusal(response) from None
        except (OSError, ValueError, http.client.HTTPException) as cause:
            reason = getattr(cause, "reason", cause)
            message = f"no answer from honed at {self.url} ({reason}): start it, or set HONE_URL"
            raise HoneError(message) from cause
