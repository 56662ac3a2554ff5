"""Which user listens on a port of this machine, as Linux reports it."""

import contextlib
import os
import socket
import struct
from pathlib import Path

SERVICE_USER = "hone"
LISTENING = "0A"


def _column(host: str, port: int) -> str:
    """The address as /proc/net/tcp and tcp6 write it."""
    packed = socket.inet_pton(socket.AF_INET6 if ":" in host else socket.AF_INET, host)
    return "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", packed)) + f":{port:04X}"


def user_at(host: str, port: int) -> int | None:
    """The owner of the listener that a connection to this numeric address reaches, if any."""
    users: dict[str, int] = {}
    for table in "tcp", "tcp6":
        with contextlib.suppress(OSError):
            rows = map(str.split, Path("/proc/net", table).read_text().splitlines())
            users |= {row[1]: int(row[7]) for row in rows if row[3] == LISTENING}
    # Linux prefers a listener on the very address to one on any address.
    hosts = [host] if ":" in host else [host, f"::ffff:{host}", "0.0.0.0", "::ffff:0.0.0.0"]
    columns = (_column(each, port) for each in [*hosts, "::"])
    return next((users[column] for column in columns if column in users), None)


def is_trusted(user: int | None) -> bool:
    """Whether that is this user, root, or the user of the packaged service."""
    if user is None:
        return False
    import pwd  # not on Windows, where the package still reaches a daemon elsewhere

    with contextlib.suppress(KeyError):
        return user in (os.geteuid(), 0) or user == pwd.getpwnam(SERVICE_USER).pw_uid
    return False
