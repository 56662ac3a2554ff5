"""A certificate for a daemon on loopback."""

import subprocess
from pathlib import Path


def make_certificate(folder: Path, name: str = "hone") -> tuple[Path, Path]:
    """The files of a self-signed certificate for 127.0.0.1, and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = f"req -x509 -newkey ed25519 -nodes -subj /CN={name}"
    request += " -addext subjectAltName=IP:127.0.0.1"
    make = ["openssl", *request.split(), "-out", str(certificate), "-keyout", str(key)]
    subprocess.run(make, check=True, capture_output=True)
    return certificate, key
