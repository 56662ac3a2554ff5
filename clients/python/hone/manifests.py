"""From manifests on the disk to the bodies of uploads, which carry their files."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hone.errors import HoneError
from hone.results import Json

FILE_FIELDS = ("source", "sources", "reference", "check")
INCLUDE = re.compile(r"""^[ \t#]*include[ \t]*(["'<])([^"'>\n]+)""", re.MULTILINE | re.IGNORECASE)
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


def _collect(path: Path, texts: dict[Path, str], folders: list[Path]) -> None:
    """With what it includes. A header that is not here may be the system's or the daemon's."""
    texts[path] = texts[path] if path in texts else _read(path)
    for quote, name in INCLUDE.findall(texts[path]):
        places = [path.parent] * (quote != "<") + folders
        headers = (Path(os.path.normpath(folder / name)) for folder in places)
        header = next((each for each in headers if each.is_file()), None)
        if header and header not in texts and not os.path.isabs(name):
            _collect(header, texts, folders)


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _with_arrays(path: Path, args: Any) -> Any:
    """The names of an op's arrays become paths, which the client then uploads."""

    def located(arg: Any) -> Any:
        fields = [field for field in ("data", "answer") if isinstance(arg, dict) and field in arg]
        return arg | {field: path.parent / arg[field] for field in fields} if fields else arg

    if isinstance(args, dict):
        return {name: located(arg) for name, arg in args.items()}
    return [located(arg) for arg in args] if isinstance(args, list) else args


def with_files(path: Path, manifest: object, text: str | None = None) -> Json:
    """The manifest with the files that it names, which lie beside `path`, and their headers.

    `text` is that of its source, if it is not on the disk. The folders of a relative -I are
    searched too, and so are all but the system's if the manifest itself is not on the disk.
    """
    if not isinstance(manifest, dict):
        raise HoneError(f"{path} is not a manifest: it must hold a JSON object")
    if isinstance(manifest.get("reference"), dict):
        reference = with_files(path, manifest["reference"])
        rest = with_files(path, {"args": manifest.get("args", {})})
        return manifest | rest | {"files": reference.pop("files"), "reference": reference}

    def locate(name: Any) -> Path:
        return Path(os.path.abspath(path.parent / name))

    left = "-I/" if path.is_file() else "-I/usr/"
    flags = _listed(manifest.get("flags", []))
    folders = {
        x: locate(x[2:])
        for x in map(str, flags)
        if x[:2] == "-I" and x[2:] and not x.startswith(left)
    }
    named = {
        field: [locate(name) for name in _listed(manifest[field])]
        for field in FILE_FIELDS
        if field in manifest
        and all(isinstance(x, str | os.PathLike) for x in _listed(manifest[field]))
    }
    texts = {} if text is None else {named["source"][0]: text}
    for field, files in named.items():
        for file in files:
            if file not in texts and not file.is_file():
                raise HoneError(f'{path}: its "{field}", {file}, is not there', field=field)
            _collect(file, texts, list(folders.values()))
    root = (
        os.path.commonpath([*(file.parent for file in texts), *folders.values()]) if texts else "/"
    )
    body = manifest | {"files": {os.path.relpath(file, root): text for file, text in texts.items()}}
    for field, files in named.items():
        names = [os.path.relpath(file, root) for file in files]
        body[field] = names if field == "sources" else names[0]
    if folders:
        body["flags"] = [
            f"-I{os.path.relpath(folders[x], root)}" if x in folders else x for x in flags
        ]
    return body | ({"args": _with_arrays(path, manifest["args"])} if "args" in manifest else {})


def bundle(manifest: str | os.PathLike[str] | Json, files: Mapping[str, str] | None = None) -> Json:
    if isinstance(manifest, dict):
        body, what = dict(manifest), "the manifest"
    else:
        body, what = with_files(Path(manifest), _parse(Path(manifest))), os.fspath(manifest)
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
