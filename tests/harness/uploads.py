"""Uploads of ops and kernels, and a small op to make them from."""

from pathlib import Path
from typing import Any

from harness.daemon import ROOT, Daemon, Reply
from harness.manifests import read_manifest

EXAMPLES = ROOT / "kernels" / "examples"
LOOP = "for (long i = 0; i < n; i++) y[i] = -x[i];"
ARGS = "long n, const T *x, T *y"


def negation(body: str = LOOP, **fields: object) -> dict[str, Any]:
    """An op, y = -x."""
    args = [
        {"name": "n", "type": "long", "value": "n"},
        {"name": "x", "type": "T", "count": "n", "role": "in"},
        {"name": "y", "type": "T", "count": "n", "role": "out"},
    ]
    files = {"reference.c": f"void reference({ARGS}) {{ {body} }}"}
    return {"dims": {"n": None}, "args": args, "reference": "reference.c", "files": files} | fields


def negator(op: str, body: str = LOOP, head: str = "", **fields: object) -> dict[str, Any]:
    """A kernel for such an op."""
    source = f"{head}\nvoid kernel({ARGS}, void *work) {{ {body} }}"
    return {"op": op, "source": "k.c", "files": {"k.c": source}} | fields


def with_files(manifest: Path) -> dict[str, Any]:
    sources = [path for path in manifest.parent.iterdir() if path.suffix != ".json"]
    files = {path.name: path.read_text() for path in sources}
    return dict(read_manifest(manifest), files=files)


def send(honed: Daemon, method: str, path: str, body: Any = None) -> Reply:
    return honed.request(method, path, body, Authorization=f"Bearer {honed.token}")


def put(honed: Daemon, path: str, body: Any) -> Any:
    """The reply to an upload that must be accepted."""
    reply = send(honed, "PUT", path, body)
    if reply.status not in (200, 201):
        raise AssertionError(f"PUT {path} gave {reply.status}: {reply.json}")
    return reply.json
