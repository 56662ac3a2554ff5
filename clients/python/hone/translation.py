"""From a source and NumPy arguments to an op and a kernel's manifest."""

import hashlib
import io
import json
import os
import re
import reprlib
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy

from hone import definition, manifests
from hone.client import Client
from hone.errors import HoneError
from hone.results import Json
from hone.transport import plain

ENDINGS = {"c": ".c", "c++": ".cpp", "fortran": ".F90", "cuda": ".cu"}
FORTRAN_ENDINGS = (".f90", ".f95", ".f03", ".f08", ".f", ".for")
RESULT = "return_value"  # This is the daemon's name for it.
LAUNCH_FIELDS = ("grid", "block", "problem_size", "shared_bytes", "cluster", "tensor_maps")
TENSOR_MAP_BYTES = 16  # TMA needs an array to be aligned to this.
MAX_EXACT = 2**53  # A greater number does not pass through JSON as it is.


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
    if isinstance(fields.get("flags"), str):
        fields["flags"] = shlex.split(fields["flags"])
    if isinstance(fields.get("constraints"), str):
        fields["constraints"] = [fields["constraints"]]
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


def source_text(manifest: Json) -> str:
    return str(manifest["files"][manifest["source"]])


def _usual_real(args: Sequence[Any]) -> Any:
    reals = [x.dtype for x in args if isinstance(x, numpy.ndarray) and x.dtype.kind == "f"]
    return [*reals, numpy.dtype(float)][0]


def _typed_number(value: float, declaration: str, args: Sequence[Any]) -> Any:
    """Where the source does not say, an int is an int32 if it fits, and a float has the type of the
    first real array."""
    declared = definition.dtype_of(declaration) or ""
    if declared.startswith("float"):
        return numpy.dtype(declared).type(value)
    if isinstance(value, float):
        return _usual_real(args).type(value)
    return numpy.int32(value) if abs(value) < 2**31 and declared != "int64" else numpy.int64(value)


def typed_arguments(args: Sequence[Any], function: definition.Definition) -> Json:
    typed: Json = {}
    for (name, declaration), value in zip(function.parameters.items(), args, strict=True):
        if isinstance(value, numpy.ndarray | numpy.generic) and value.dtype.kind in "biufc":
            typed[name] = value
        elif isinstance(value, int | float):
            typed[name] = _typed_number(value, declaration, args)
        else:
            raise TypeError(
                f"{name} must be a NumPy array of numbers or a number, not {reprlib.repr(value)}"
            )
        if isinstance(typed[name], numpy.generic) and (
            typed[name].item().imag or not abs(typed[name].item()) < MAX_EXACT
        ):
            raise HoneError(
                f"{name} is {value}, but a scalar must be real and within 2**53 of 0: "
                "have the function take it as an array of one element"
            )
    return typed


def result_dtype(function: definition.Definition, args: Sequence[Any]) -> Any:
    declared = definition.dtype_of(function.result) or _usual_real(args)
    is_unsigned = re.search(r"\b(unsigned|uint\d+_t|size_t)\b", function.result)
    return numpy.dtype(f"u{declared}" if is_unsigned else declared)


def run_reference(reference: Callable[..., object], args: Sequence[Any]) -> tuple[list[Any], Any]:
    """Gives an `answer`, and the number that the reference returned, or None."""
    copies = [x.copy(order="K") if isinstance(x, numpy.ndarray) else x for x in args]
    result = reference(*copies)
    answer = [
        after if isinstance(x, numpy.ndarray) and after.tobytes() != x.tobytes() else None
        for x, after in zip(args, copies, strict=True)
    ]
    return answer, result if isinstance(result, int | float | numpy.number | numpy.bool_) else None


def expected_arrays(args: Sequence[Any], answer: Sequence[Any]) -> list[Any]:
    """For each argument what it must become, or None if it must not change."""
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
    result: Any,
) -> Json:
    """Sends the arrays. The op's name has a digest of all that it and the manifest say.

    `result` is None, or a scalar of the type that is returned, and with `expected` of its value.
    """
    parameters, fields = [], {}
    aligned = definition.vector_arguments(source_text(manifest), list(args))
    aligned = dict.fromkeys(args, align) if align else aligned
    for arg in manifest.get("launches", [{}])[0].get("args", ()):
        if isinstance(arg, dict):
            aligned.setdefault(arg["tensor_map"], TENSOR_MAP_BYTES)
    for (name, value), wanted in zip(args.items(), expected or [None] * len(args), strict=True):
        kind = value.dtype.name.replace("bool", "uint8")
        if not isinstance(value, numpy.ndarray):
            parameters.append(f"{kind} {name}")
            fields[name] = {"value": value.real.item() + 0}
            if value.dtype.kind in "biu":  # A call may not change it, so no other value is checked.
                fields[name]["also"] = []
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
    if expected and result is not None:
        fields[RESULT] = {"answer": _send(client, result)}
    entry = re.sub(r"[{}]", "", entry)  # A knob in braces is its macro.
    gives = "void" if result is None else result.dtype.name
    op = {"call": f"{gives} {entry}({', '.join(parameters)})", "args": fields, "generated": True}
    identity = json.dumps([op, manifest], default=plain)
    stem = re.sub(r"\W", "_", entry)[:28]
    return op | {"name": f"{stem}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"}


def is_launched(knobs: Mapping[str, Any], fields: Json) -> bool:
    """With nothing said of a launch, the entry of a CUDA source is a host function."""
    return "block_size_x" in knobs or any(name in fields for name in LAUNCH_FIELDS)


def describe_launch(
    entry: str, names: Sequence[str], knobs: Mapping[str, Any], fields: Json
) -> Json:
    """Takes the LAUNCH_FIELDS out of the fields."""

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
    launch = {
        "entry": entry,
        "grid": grid,
        "block": block,
        "shared_bytes": fields.pop("shared_bytes", 0),
    }
    if "cluster" in fields:
        launch["cluster"] = axes(fields.pop("cluster"))
    if maps := fields.pop("tensor_maps", None):
        if unknown := set(maps) - set(names):
            raise HoneError(f"tensor_maps: {min(unknown)} is none of {', '.join(names)}")
        args = [{"tensor_map": name, **maps[name]} if name in maps else name for name in names]
        launch["args"] = [*args, "work"]
    return launch
