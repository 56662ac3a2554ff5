"""A winner's source, compiled here and called on NumPy arrays."""

import ctypes
import functools
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy

from hone.errors import CompileError, HoneError
from hone.results import Json
from hone.signature import Arg, Layout, Signature

if TYPE_CHECKING:
    from hone.client import Client

SYMBOL = "hone_winner"


def _from_heading(source: str, pattern: str) -> str:
    found = re.search(pattern, source, re.MULTILINE)
    if not found:
        raise CompileError("the source's first comment has another form: upgrade this package")
    return found[1]


def _build_command(source: str) -> list[str]:
    """The one in the file's first comment, which has the kernels' own flags and libraries."""
    arguments = _from_heading(source, r"^ \* +cc (.*)$")
    return [*shlex.split(os.environ.get("CC") or "cc"), *shlex.split(arguments)]


def _open_library(path: str) -> ctypes.CDLL:
    """A library that the winner links may flush subnormals as it loads, and so may one that $CC
    builds with -ffast-math. The thread's floating-point environment is therefore put back."""
    libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_long * 32)()
    libm.fegetenv(environment)
    try:
        return ctypes.CDLL(path)
    finally:
        libm.fesetenv(environment)


@functools.cache
def _load(source: str) -> Any:
    command = _build_command(source)
    with tempfile.TemporaryDirectory(prefix="hone-") as folder:
        Path(folder, f"{SYMBOL}.c").write_text(source, encoding="utf-8")
        try:
            subprocess.run(command, cwd=folder, check=True, capture_output=True, errors="replace")
            function = _open_library(f"{folder}/lib{SYMBOL}.so")[f"{SYMBOL}_packed"]
        except subprocess.CalledProcessError as cause:
            raise CompileError(f"{shlex.join(command)} failed:\n{cause.stderr}") from None
        except OSError as cause:
            if os.statvfs(folder).f_flag & os.ST_NOEXEC:
                raise CompileError(
                    f"cannot load the winner, as {Path(folder).parent} is mounted noexec: "
                    "set TMPDIR to a folder that is not"
                ) from None
            raise CompileError(
                f"cannot build and load the winner with $CC or cc: {cause}"
            ) from None
    function.restype = None
    return function


def _with_packed_entry(source: str, signature: Signature) -> str:
    """ctypes cannot pass a complex number, so every argument goes by its address."""
    parameters = ", ".join(f"void *p{index}" for index in range(len(signature.args)))
    arguments = ", ".join(
        f"p{index}" if arg.role else f"*({arg.c_type} *)p{index}"
        for index, arg in enumerate(signature.args)
    )
    return f"{source}\nvoid {SYMBOL}_packed({parameters})\n{{\n    {SYMBOL}({arguments});\n}}\n"


def _is_usable(array: Any) -> bool:
    return bool(array.flags.c_contiguous and array.flags.aligned)


def _aligned(array: Any, align: int) -> Any:
    """The array itself, or a copy at an address that is a multiple of `align`."""
    if align == 1 or array.ctypes.data % align == 0:
        return array
    memory = numpy.empty(array.nbytes + align, numpy.uint8)
    copy: Any = numpy.ndarray(array.shape, array.dtype, memory.data, -memory.ctypes.data % align)
    copy[...] = array
    return copy


class Kernel:
    """Call it with the op's input arrays, in order or by name. It returns the outputs.

    An output array, a scalar such as `alpha`, or a dim may be given by name. The call releases the
    GIL, and any thread may make it.
    """

    def __init__(self, source: str, signature: Signature) -> None:
        self.source = source
        self._signature = signature
        self._function = _load(_with_packed_entry(source, signature))

    def __repr__(self) -> str:
        return f"<Kernel {self._signature}>"

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        signature = self._signature
        given = signature.bind(inputs, named)
        arrays = {
            arg.name: self._accept(arg, given[arg.name])
            for arg in signature.buffers
            if given.get(arg.name) is not None
        }
        layout = signature.layout({name: each.shape for name, each in arrays.items()}, given)
        self._complete(arrays, layout, given)
        values = [
            _aligned(arrays[arg.name], arg.align) if arg.role else self._scalar(arg, layout, given)
            for arg in signature.args
        ]
        self._function(*[ctypes.c_void_p(value.ctypes.data) for value in values])
        for arg, value in zip(signature.args, values, strict=True):
            if arg.role in ("out", "inout") and value is not arrays[arg.name]:
                arrays[arg.name][...] = value
        outputs = [arrays[arg.name] for arg in signature.outputs]
        outputs = [each if each.ndim else each[()] for each in outputs]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _accept(self, arg: Arg, value: Any) -> Any:
        """An input is copied if it must be. Its dtype is never changed, as that loses digits."""
        if not isinstance(value, numpy.ndarray) and arg.role != "in":
            raise TypeError(f"{arg.name} is written to, so it must be a NumPy array")
        array = numpy.asarray(value, None if hasattr(value, "dtype") else arg.dtype)
        if array.dtype != arg.dtype:
            raise TypeError(
                f"{arg.name} is {array.dtype}, and {self._signature} takes {arg.dtype}: "
                f"use {arg.name}.astype('{arg.dtype}'), or ask for the kernel of another dtype"
            )
        if arg.role != "in" and not (_is_usable(array) and array.flags.writeable):
            raise ValueError(f"{arg.name} is written to, so it must be writeable and C-contiguous")
        return array if _is_usable(array) else array.copy(order="C")

    def _complete(self, arrays: dict[str, Any], layout: Layout, given: Json) -> None:
        """Makes the outputs that were not given. Kernels take it that no two arrays overlap."""
        for output in self._signature.outputs:
            if output.name not in arrays:
                # A scalar may make the kernel read an output, as gemm's beta does.
                is_plain = not any(arg.name in given for arg in self._signature.scalars)
                make = numpy.empty if is_plain else numpy.zeros
                arrays[output.name] = make(layout.shapes[output.name], output.dtype)
                continue
            for other in self._signature.buffers:
                array = arrays.get(other.name)
                if other is output or array is None:
                    continue
                if numpy.may_share_memory(arrays[output.name], array):
                    if other.role != "in":
                        raise ValueError(f"{output.name} and {other.name} overlap")
                    arrays[other.name] = array.copy()

    @staticmethod
    def _scalar(arg: Arg, layout: Layout, given: Json) -> Any:
        if arg.is_size or arg.name not in given:
            return layout.scalars[arg.name]
        value = given[arg.name]
        if numpy.ndim(value) or not numpy.can_cast(
            numpy.result_type(value), arg.dtype, "same_kind"
        ):
            raise TypeError(f"{arg.name} must be one number that {arg.dtype} holds, not {value!r}")
        return numpy.array(value, arg.dtype)


def compile_winner(client: "Client", op: str, keys: Json) -> Kernel:
    keys = {"device": "cpu"} | keys
    if str(keys["device"]).lower() != "cpu":
        raise HoneError("kernel() runs on the CPU: for a GPU, build source()", field="device")
    source = client.source(op, **keys | {"name": SYMBOL})
    spec = next(
        each
        for each in client.ops()
        if op.lower() in map(str.lower, [each["name"], *each["aliases"]])
    )
    dtype = _from_heading(source, r"\A.* in (\w+), as tuned by hone")
    return Kernel(source, Signature(spec, dtype, keys))
