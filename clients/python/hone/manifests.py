"""From manifests on the disk to the bodies of uploads, which carry their files."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from hone.errors import HoneError
from hone.results import Json

FILE_FIELDS = ("source", "reference", "check")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"]+)"', re.MULTILINE)
STRING_OR_COMMENT = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|//[^\r\n]*')


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as cause:
        raise HoneError(f"{path} is not UTF-8 text at byte {cause.start}: use UTF-8") from None


def _parse(path: Path) -> object:
    try:
        return json.loads(STRING_OR_COMMENT.sub(lambda found: found[1] or "", _read(path)))
    except json.JSONDecodeError as cause:
        raise HoneError(f"{path} is not valid JSON: {cause}") from None


def _collect(path: Path, texts: dict[Path, str]) -> None:
    """With what it includes. A header that is not here may be one of the daemon's own."""
    texts[path] = _read(path)
    for name in INCLUDE.findall(texts[path]):
        header = Path(os.path.normpath(path.parent / name))
        if header not in texts and not os.path.isabs(name) and header.is_file():
            _collect(header, texts)


def _with_files(path: Path, manifest: object) -> Json:
    if not isinstance(manifest, dict):
        raise HoneError(f"{path} is not a manifest: it must hold a JSON object")
    named = {
        field: Path(os.path.abspath(path.parent / manifest[field]))
        for field in FILE_FIELDS
        if isinstance(manifest.get(field), str)
    }
    texts: dict[Path, str] = {}
    for field, file in named.items():
        if not file.is_file():
            raise HoneError(f'{path}: its "{field}", {file}, is not there', field=field)
        _collect(file, texts)
    root = os.path.commonpath([file.parent for file in texts]) if texts else ""
    return (
        manifest
        | {field: os.path.relpath(file, root) for field, file in named.items()}
        | {"files": {os.path.relpath(file, root): text for file, text in texts.items()}}
    )


def bundle(manifest: str | os.PathLike[str] | Json, files: Mapping[str, str] | None = None) -> Json:
    if isinstance(manifest, dict):
        body, what = dict(manifest), "the manifest"
    else:
        body, what = _with_files(Path(manifest), _parse(Path(manifest))), os.fspath(manifest)
    if not isinstance(body.get("name"), str) or not body["name"]:
        raise HoneError(f'{what} has no "name": give it one', field="name")
    return body | {"files": {**body.get("files", {}), **(files or {})}}


def gather(folder: Path) -> list[tuple[str, Json]]:
    """("ops" or "kernels", body), the ops first. All are read before any is sent."""
    ops, kernels = [], []
    for path in sorted(folder.rglob("*.json")):
        if any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue
        if path.name == "op.json":
            ops.append(("ops", bundle(path)))
        elif isinstance(found := _parse(path), dict) and {"op", "source"} & found.keys():
            kernels.append(("kernels", bundle(path)))
    if not ops and not kernels:
        raise HoneError(f"{folder} is not a folder with an op.json or a kernel's manifest in it")
    return ops + kernels
