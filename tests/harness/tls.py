"""A daemon on loopback that serves https."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.certificate import make_certificate
from harness.daemon import HONED


@contextmanager
def https_daemon(folder: Path) -> Iterator[tuple[str, Path]]:
    """Its address, and the certificate that vouches for it."""
    certificate, key = make_certificate(folder)
    flags = ("--tls-key", key, "--tls-certificate", certificate, "--state", folder / "state")
    argv = map(str, [HONED, "--listen", "127.0.0.1:0", *flags])
    with subprocess.Popen(list(argv), stderr=subprocess.PIPE, text=True) as daemon:
        try:
            ready = next(line for line in daemon.stderr or () if line.startswith("listening on"))
            yield ready.split()[-1], certificate
        finally:
            daemon.terminate()
            log = daemon.communicate()[1]
    if daemon.returncode != 0:
        raise RuntimeError(f"honed ended with status {daemon.returncode}:\n{log}")
