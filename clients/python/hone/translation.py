"""From a source and NumPy arguments to an op and a kernel's manifest."""

import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy

from hone import manifests
from hone.client import Client
from hone.errors import HoneError
from hone.results import Json
from hone.transport import plain

ENDINGS = {"c": ".c", "c++": ".cpp", "fortran": ".F90", "cuda": ".cu"}
FORTRAN_ENDINGS = (".f90", ".f95", ".f03", ".f08", ".f", ".for")
C_FUNCTION = re.compile(r"\b(?!(?:if|for|while|switch|main)\b)(\w+)\s*\(([^(){};]*)\)\s*\{")
FORTRAN_PROCEDURE = re.compile(
    r"(?im)^(?!\s*end)[^!\n]*\b(?:subroutine|function)\s+(\w+)\s*\(([^)]*)"
)
VECTOR_TYPEDEF = re.compile(r"\btypedef\b(?=[^;]*(?:vector_size|__m\d{3}))([^;]*)")
VECTOR_BYTES = 64  # of the widest
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def is_fortran(manifest: Json) -> bool:
    return str(manifest["source"]).lower().endswith(FORTRAN_ENDINGS)


def as_stored(array: Any, in_fortran: bool) -> Any:
    """Fortran takes an array of its own order as it lies. To C, that is the array's transpose."""
    return array.T if in_fortran and array.flags.f_contiguous else array


def with_source(source: str | os.PathLike[str], language: str | None, fields: Json) -> Json:
    """The manifest, with the texts of the source, its headers and the other `sources`."""
    ending = ENDINGS.get((language or "c").lower().replace("cpp", "c++"))
    if not ending:
        raise HoneError(f"the language {language!r} is unknown: it is one of {', '.join(ENDINGS)}")
    if isinstance(source, str) and "(" not in source:
        raise HoneError(f"{source!r} is no source's text: give a file as Path({source!r})")
    if isinstance(source, str):
        return manifests.with_files(
            Path("manifest"), fields | {"source": f"source{ending}"}, source
        )
    manifest = manifests.with_files(Path("manifest"), fields | {"source": os.fspath(source)})
    name = manifest["source"]
    if language and not (name.endswith(ending) or (ending == ".F90" and is_fortran(manifest))):
        manifest["source"] += ending
        manifest["files"][name + ending] = manifest["files"][name]
    return manifest


def find_function(manifest: Json, entry: str | None, count: int) -> tuple[str, list[str]]:
    """The function's name, and names for its arguments: its own, if they can be made out."""
    text = manifest["files"][manifest["source"]]
    in_fortran = is_fortran(manifest)
    found = dict(
        FORTRAN_PROCEDURE.findall(text) if in_fortran else C_FUNCTION.findall(COMMENT.sub("", text))
    )
    fitting = [name for name, parameters in found.items() if parameters.count(",") + 1 == count]
    if not entry and len(found) != 1 and len(fitting) != 1:
        raise HoneError(
            f"name the function with entry=: the source has {', '.join(found) or 'none'}"
        )
    entry = entry or [*fitting, *found][0]
    parameters = found.get(entry.partition("<")[0].rpartition(":")[2].strip(), "").split(",")
    names = [
        ["", *re.findall(r"\b[A-Za-z]\w{0,40}", each.partition("[")[0])][-1] for each in parameters
    ]
    is_usable = len(set(names) - {""}) == len(names) == count
    return entry, names if is_usable else [f"argument{index}" for index in range(count)]


def vector_arguments(manifest: Json, names: Sequence[str]) -> dict[str, int]:
    """The alignment of each argument that points to SIMD vectors, as their type promises one."""
    text = COMMENT.sub("", manifest["files"][manifest["source"]])
    words = [re.sub(r"__attribute__\s*\(\(.*\)\)", "", x) for x in VECTOR_TYPEDEF.findall(text)]
    types = "|".join([r"__m\d{3}\w*", *(re.escape(each.split()[-1]) for each in words)])
    pointer = rf"\b(?:{types})\b[\s\w]*\*[\s\w]*"
    return {name: VECTOR_BYTES for name in names if re.search(rf"{pointer}\b{name}\s*[,)]", text)}


def typed_arguments(args: Sequence[Any]) -> list[Any]:
    """A Python int is an int32 if it fits, and a float has the type of the first real array."""
    reals = [x.dtype for x in args if isinstance(x, numpy.ndarray) and x.dtype.kind == "f"]
    typed: list[Any] = []
    for index, value in enumerate(args):
        if isinstance(value, numpy.ndarray | numpy.generic) and value.dtype.kind in "biufc":
            typed.append(value)
        elif isinstance(value, int):
            typed.append(numpy.int32(value) if abs(value) < 2**31 else numpy.int64(value))
        elif isinstance(value, float):
            typed.append([*reals, numpy.dtype(float)][0].type(value))
        else:
            raise TypeError(
                f"args[{index}] must be a NumPy array of numbers or a number: {value!r}"
            )
        if isinstance(typed[-1], numpy.complexfloating) and typed[-1].imag:
            raise TypeError(
                f"args[{index}] is a complex scalar: pass it as an array of one element"
            )
    return typed


def expected_arrays(
    args: Sequence[Any], reference: Callable[..., object] | None, answer: Sequence[Any] | None
) -> list[Any] | None:
    """For each argument what it must become, or None if it must not change."""
    if reference and answer is not None:
        raise HoneError("give reference or answer, not both")
    if reference:
        copies = [x.copy(order="K") if isinstance(x, numpy.ndarray) else x for x in args]
        reference(*copies)
        answer = [
            after if isinstance(x, numpy.ndarray) and after.tobytes() != x.tobytes() else None
            for x, after in zip(args, copies, strict=True)
        ]
        if all(each is None for each in answer):
            raise HoneError(
                "the reference changed none of its arguments: write into them, as in y[:] = 2 * x"
            )
    if answer is None:
        return None
    if len(answer) != len(args):
        raise HoneError(
            f"answer has {len(answer)} items and args {len(args)}: put None for each input"
        )
    for index, (x, wanted) in enumerate(zip(args, answer, strict=True)):
        if wanted is not None and not (
            isinstance(x, numpy.ndarray) and numpy.size(wanted) == x.size
        ):
            raise HoneError(
                f"answer[{index}] has the shape {numpy.shape(wanted)}, "
                f"and args[{index}] {numpy.shape(x)}"
            )
    return [
        None
        if wanted is None
        else numpy.asarray(wanted).astype(x.dtype, casting="same_kind").reshape(x.shape)
        for x, wanted in zip(args, answer, strict=True)
    ]


def _send(client: Client, array: Any) -> str:
    array = numpy.ascontiguousarray(array)
    header = io.BytesIO()
    formats: Any = numpy.lib.format
    formats.write_array_header_1_0(header, formats.header_data_from_array_1_0(array))
    return client.add_data([header.getvalue(), array.reshape(-1).view(numpy.uint8).data])


def describe_op(
    client: Client,
    manifest: Json,
    entry: str,
    args: Mapping[str, Any],
    expected: list[Any] | None,
    align: int | None,
) -> Json:
    """Sends the arrays. The op's name has a digest of all that it says, and of the source."""
    parameters, fields = [], {}
    aligned = dict.fromkeys(args, align) if align else vector_arguments(manifest, list(args))
    for (name, value), wanted in zip(args.items(), expected or [None] * len(args), strict=True):
        kind = value.dtype.name.replace("bool", "uint8")
        if not isinstance(value, numpy.ndarray):
            parameters.append(f"{kind} {name}")
            fields[name] = {"value": value.real.item() + 0}
            continue
        stored = as_stored(value, is_fortran(manifest))
        is_input = wanted is None if expected else not value.flags.writeable
        sizes = "".join(f"[{length}]" for length in stored.shape or [1])
        parameters.append(f"{'const ' * is_input}{kind} {name}{sizes}")
        fields[name] = {"data": _send(client, stored)}
        if name in aligned:
            fields[name]["align"] = aligned[name]
        if wanted is not None:
            fields[name]["answer"] = _send(client, wanted if stored is value else wanted.T)
    op = {"call": f"void {entry}({', '.join(parameters)})", "args": fields, "generated": True}
    identity = json.dumps([op, manifest["files"], manifest.get("device")], default=plain)
    stem = re.sub(r"\W", "_", entry)[:28]
    return op | {"name": f"{stem}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"}


def describe_launch(entry: str, knobs: Mapping[str, Any], fields: Json) -> Json:
    """Takes `grid`, `block`, `problem_size` and `shared_bytes` out of the fields."""

    def axes(value: Any) -> list[Any]:
        return [value] if isinstance(value, str | int | numpy.integer) else list(value or ())

    usual = [
        name if name in knobs else 1 for name in ("block_size_x", "block_size_y", "block_size_z")
    ]
    block = axes(fields.pop("block", usual if "block_size_x" in knobs else None))
    sizes = zip(axes(fields.pop("problem_size", None)), [*block, 1, 1], strict=False)
    grid = axes(fields.pop("grid", None)) or [
        f"ceil_div({size}, {threads})" for size, threads in sizes
    ]
    if not grid or not block:
        raise HoneError("say how the kernel is launched: give block=, and grid= or problem_size=")
    return {
        "entry": entry,
        "grid": grid,
        "block": block,
        "shared_bytes": fields.pop("shared_bytes", 0),
    }
