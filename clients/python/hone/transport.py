"""HTTP. No web proxy is asked and no redirect is followed, so the token goes only to the daemon."""

import contextlib
import http.client
import json
import os
import ssl
import urllib.parse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hone.errors import HoneError, NotFound, Unauthorized, Unreachable

DEFAULT_PORT = 4663
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def plain(value: Any) -> Any:
    """A NumPy value, a type, a range or a set as JSON has it."""
    if isinstance(value, type):
        return "float64" if value is float else value.__name__
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "itemsize"):
        return str(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"{value!r} is not a number, a string, a list or a dict")


def _query_value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=plain).strip('"')


def _local_token() -> str | None:
    """That of a daemon which this user started with no --state."""
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    with contextlib.suppress(OSError, RuntimeError):
        folder = state if state.is_absolute() else Path.home() / ".local/state"
        return (folder / "hone/token").read_text().strip()
    return None


class Transport:
    def __init__(self, url: str | None, token: str | None, ca_file: str | None) -> None:
        url = (url or os.environ.get("HONE_URL") or DEFAULT_URL).strip()
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        try:
            parts = urllib.parse.urlsplit(self.url)
            self._host, self._port, self._prefix = parts.hostname or "", parts.port, parts.path
            if "://" not in url and self._port is None:
                self._port = DEFAULT_PORT
            if parts.scheme not in ("http", "https") or not self._host:
                raise ValueError("it must begin with http:// or https://")
        except ValueError as cause:
            raise HoneError(f"{url} is not an address such as {DEFAULT_URL}: {cause}") from None
        self._tls = ssl.create_default_context(cafile=ca_file) if parts.scheme == "https" else None
        self._token = (token or os.environ.get("HONE_TOKEN") or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise HoneError("the token must be one line, as in the daemon's STATE/token")

    def send(
        self,
        method: str,
        path: str,
        timeout_s: float | None,
        query: Mapping[str, object] | None = None,
        body: bytes | None = None,
        needs_token: bool = False,
    ) -> bytes:
        given = {key: _query_value(v) for key, v in (query or {}).items() if v is not None}
        target = self._prefix + path + (f"?{urllib.parse.urlencode(given)}" if given else "")
        token = self._token or (needs_token and self._host in LOOPBACK and _local_token())
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            with contextlib.closing(self._connection(timeout_s)) as connection:
                # A daemon that refuses a long body hangs up, and its reply says why.
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, target, body, headers)
                response = connection.getresponse()
                content = response.read()
        except (OSError, http.client.HTTPException) as cause:
            message = f"no answer from honed at {self.url} ({cause}): start it, or set HONE_URL"
            raise Unreachable(message) from None
        if response.status >= 300:
            raise self._refusal(response.status, content)
        return content

    def decode(self, content: bytes) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise Unreachable(f"what answers at {self.url} is not honed: set HONE_URL") from None

    def _connection(self, timeout_s: float | None) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(
                self._host, self._port or 443, timeout=timeout_s, context=self._tls
            )
        return http.client.HTTPConnection(self._host, self._port or 80, timeout=timeout_s)

    def _refusal(self, status: int, content: bytes) -> HoneError:
        try:
            error = json.loads(content)["error"]
            message, field, code = error["message"], error["field"], error["code"]
        except (ValueError, KeyError, TypeError):
            return Unreachable(f"{self.url} answered {status}, and not as honed does", status)
        if status == 401:
            advice = "In Python, give Client(token=...) or set HONE_TOKEN"
            return Unauthorized(f"{message}. {advice}", status, field, code)
        return (NotFound if status == 404 else HoneError)(message, status, field, code)
