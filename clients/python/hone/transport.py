"""HTTP. No web proxy is asked and no redirect is followed, so the token goes only to the daemon."""

import contextlib
import http.client
import json
import os
import socket
import ssl
import urllib.parse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hone import listener
from hone.errors import HoneError, NotFound, Unauthorized, Unreachable

File = str | os.PathLike[str]
Body = bytes | Iterable[Any]  # The pieces of a long body are sent as they come.

CONNECT_TIMEOUT_S = 10  # for a request that may then take any time
DEFAULT_PORT = 4663
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"
NUMPY_NAMES: dict[type, str] = {int: "int64", float: "float64", complex: "complex128"}
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def plain(value: Any) -> Any:
    """A NumPy value, a type, a range or a set as JSON has it."""
    if isinstance(value, type):
        return NUMPY_NAMES.get(value, value.__name__)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "itemsize"):
        return str(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"{value!r} is not a number, a string, a list or a dict")


def _query_value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=plain).strip('"')


def _own_token() -> str:
    """That of a daemon which this user started on this host with no --state."""
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    for name in f"hone-{socket.gethostname()}", "hone":
        with contextlib.suppress(OSError, RuntimeError):
            folder = state if state.is_absolute() else Path.home() / ".local/state"
            return (folder / name / "token").read_text("utf-8-sig").strip()
    return ""


def _read_address(text: str) -> urllib.parse.SplitResult:
    """As the hone command does: HOST, HOST:PORT, or a URL, even that of a dashboard's page."""
    try:
        parts = urllib.parse.urlsplit(text if "://" in text else f"http://{text}")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("it must begin with http:// or https://")
        if parts.username is not None:
            raise HoneError("the address cannot have a user or a password: give Client(token=...)")
        if not (text.isprintable() and " " not in text):
            raise ValueError("it has a space or a line break")
        port = f":{DEFAULT_PORT}" if parts.port is None and "://" not in text else ""
    except ValueError as cause:
        raise HoneError(f"{text} is not an address such as {DEFAULT_URL}: {cause}") from None
    return urllib.parse.SplitResult(
        parts.scheme, parts.netloc + port, parts.path.rstrip("/"), "", ""
    )


def _trusting(ca_file: File | None) -> ssl.SSLContext:
    ca_file = ca_file or os.environ.get("HONE_CACERT") or None
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as cause:
        raise HoneError(f"cannot read certificates from {ca_file}: {cause}") from None


class Transport:
    def __init__(self, url: str | None, token: str | None, ca_file: File | None) -> None:
        named = url or os.environ.get("HONE_URL")
        parts = _read_address((named or DEFAULT_URL).strip())
        self._is_named = bool(named)
        self.url = parts.geturl()
        self._host, self._port, self._prefix = parts.hostname or "", parts.port, parts.path
        self._tls = _trusting(ca_file) if parts.scheme == "https" else None
        self._token = (token or os.environ.get("HONE_TOKEN") or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise HoneError("the token must be one line, as in the daemon's STATE/token")

    def send(
        self,
        method: str,
        path: str,
        timeout_s: float | None,
        query: Mapping[str, object] | None = None,
        body: Body | None = None,
        needs_token: bool = False,
        gives_code: bool = False,
    ) -> bytes:
        """Without `needs_token`, the token is sent only once the daemon has asked for it."""
        given = {key: _query_value(v) for key, v in (query or {}).items() if v is not None}
        target = self._prefix + path + (f"?{urllib.parse.urlencode(given)}" if given else "")
        token = self._find_token() if needs_token else ""
        is_private = needs_token or gives_code
        is_own_token = bool(token) and not self._token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            with contextlib.closing(self._connection(timeout_s, is_private)) as connection:
                connection.connect()
                if is_own_token or (is_private and not self._is_named):
                    self._check_listener(connection.sock)
                connection.sock.settimeout(timeout_s)
                # A daemon that refuses a long body hangs up, and its reply says why.
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, target, body, headers)
                response = connection.getresponse()
                content = response.read()
        except ssl.SSLCertVerificationError as cause:
            advice = "give its certificate as Client(ca_file=...) or in HONE_CACERT"
            raise Unreachable(
                f"cannot trust {self.url} ({cause.verify_message}): {advice}"
            ) from None
        except TimeoutError:
            limit_s = timeout_s or CONNECT_TIMEOUT_S
            raise Unreachable(f"{self.url} did not answer within {limit_s:g} s") from None
        except (OSError, http.client.HTTPException) as cause:
            message = f"no answer from honed at {self.url} ({cause}): start it, or set HONE_URL"
            raise Unreachable(message) from None
        if response.status == 401 and not needs_token and self._find_token():
            return self.send(method, path, timeout_s, query, body, needs_token=True)
        if response.status >= 300:
            raise self.refusal(response.status, content)
        return content

    def open(self) -> tuple[socket.socket, str]:
        """A connection that may carry the token, and the text of a request's head on it. That has
        places for the method, the path and the body's length."""
        token = self._find_token()
        connection = self._connection(None, True)
        try:
            connection.connect()
        except OSError as cause:
            raise Unreachable(f"no answer from honed at {self.url} ({cause})") from None
        if not (self._token and self._is_named):
            self._check_listener(connection.sock)
        connection.sock.settimeout(None)
        host = urllib.parse.urlsplit(self.url).netloc
        fixed = f"Host: {host}\r\nAuthorization: Bearer {token}".replace("%", "%%")
        prefix = self._prefix.replace("%", "%%")
        return connection.sock, f"%s {prefix}%s HTTP/1.1\r\n{fixed}\r\nContent-Length: %d\r\n\r\n"

    def decode(self, content: bytes) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise Unreachable(f"what answers at {self.url} is not honed: set HONE_URL") from None

    def _find_token(self) -> str:
        return self._token or (_own_token() if self._host in LOOPBACK else "")

    def _check_listener(self, connection: socket.socket) -> None:
        """Any user of this machine can listen on a free loopback port."""
        user = listener.user_at(*connection.getpeername()[:2])
        if not listener.is_trusted(user):
            advice = "give its token in HONE_TOKEN" if self._is_named else "name it in HONE_URL"
            raise HoneError(
                f"{self.url} belongs to another user (uid {'unknown' if user is None else user}), "
                "so no token or code is exchanged with it: start a honed of your own on another "
                f"port, or if you trust this one, {advice}"
            )

    def _connection(self, timeout_s: float | None, is_private: bool) -> http.client.HTTPConnection:
        timeout_s = timeout_s or CONNECT_TIMEOUT_S
        if self._tls:
            return http.client.HTTPSConnection(
                self._host, self._port or 443, timeout=timeout_s, context=self._tls
            )
        host, port = self._host, self._port or 80
        # For localhost, honed listens on 127.0.0.1, which leaves that port of ::1 free for others.
        if is_private and host == "localhost" and listener.user_at("127.0.0.1", port) is not None:
            host = "127.0.0.1"
        return http.client.HTTPConnection(host, port, timeout=timeout_s)

    def refusal(self, status: int, content: bytes) -> HoneError:
        try:
            error = json.loads(content)["error"]
            message, field, code = error["message"], error["field"], error["code"]
        except (ValueError, KeyError, TypeError):
            return Unreachable(f"{self.url} answered {status}, and not as honed does", status)
        if status == 401:
            advice = "In Python, give Client(token=...) or set HONE_TOKEN"
            return Unauthorized(f"{message}. {advice}", status, field, code)
        return (NotFound if status == 404 else HoneError)(message, status, field, code)
