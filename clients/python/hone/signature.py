"""An op's arguments for one dtype, and their sizes for the arrays of a call.

A kernel trusts its sizes, so every array is held to the shape or the count that the op gives it.
"""

import contextlib
import functools
import math
import operator
import re
from dataclasses import dataclass
from typing import Any

import numpy

from hone.results import Json

Shape = tuple[int, ...]

C_TYPES = {"f32": "float", "f64": "double", "c64": "float _Complex", "c128": "double _Complex"}
KINDS = {"f": "float", "c": "complex", "i": "int", "u": "uint"}
FUNCTIONS = {"min": min, "max": max, "range": range, "ceil_div": lambda a, b: -(-a // b)}
MAX_DIM = 2**31 - 1
# These are so far apart that no padding turns one into another.
PRIMES = (1000003, 1100009, 1200007, 1300021, 1400017, 1500007, 1600033, 1700021)


@dataclass(frozen=True)
class Arg:
    name: str
    role: str | None  # None for a scalar
    dtype: Any
    c_type: str
    amount: str  # a buffer's count or a scalar's value, as an expression
    is_size: bool  # a scalar that follows from the problem, which the caller may not set
    align: int  # the bytes to which the op promises that a buffer is aligned
    is_constant: bool = False  # a kernel may pack it


@dataclass(frozen=True)
class Layout:
    shapes: dict[str, Shape]
    scalars: dict[str, Any]  # as arrays of no dimensions


def _arg(arg: Json, dtype: str, spec: Json) -> Arg:
    short = arg["types"][dtype]
    long = "uint16" if short == "bf16" else KINDS[short[0]] + short[1:]  # NumPy has only its bits
    amount = str(arg["count"] if arg.get("role") else arg["value"])
    # An option gives a factor, such as gemm's beta, only its default.
    variables = {*spec["dims"], *([] if arg["type"] == "T" else spec["options"])}
    is_size = not arg.get("role") and not variables.isdisjoint(re.findall(r"\w+", amount))
    c_type = C_TYPES.get(short, f"__{long.upper()}_TYPE__")
    return Arg(
        arg["name"],
        arg.get("role"),
        numpy.dtype(long),
        c_type,
        amount,
        is_size,
        arg.get("align", 1),
        arg.get("constant", False),
    )


def _integer(value: object) -> int:
    """From any spelling that the daemon takes."""
    text = str(value).strip().lower()
    return int(text == "true") if text in ("true", "false") else int(float(text))


class Signature:
    """`spec` is the op as GET /ops lists it. The dims in `keys` serve where no array tells."""

    def __init__(self, spec: Json, dtype: str, keys: Json) -> None:
        self._name, self._dtype = spec["name"], dtype
        keys = spec["options"] | {name: value for name, value in keys.items() if value is not None}
        self._options = {name: _integer(keys[name]) for name in spec["options"]}
        self._dims = {
            name: _integer(keys[name])
            for name in spec["dims"]
            if name in keys and ".." not in str(keys[name])  # A span names no one size.
        }
        self._dim_defaults: Json = {
            name: default for name, default in spec["dims"].items() if default
        }
        self._dim_names = list(spec["dims"])
        self.args = [_arg(arg, self._dtype, spec) for arg in spec["args"]]
        self.buffers = [arg for arg in self.args if arg.role]
        # An input that is empty in this dtype or with these options need not be given.
        sizes = dict.fromkeys(self._dim_names, 101)
        self.unused = [
            arg
            for arg in self.buffers
            if arg.role == "in" and self._evaluate(arg.amount, sizes) == 0
        ]
        self.inputs = [arg for arg in self.buffers if arg.role != "out" and arg not in self.unused]
        self.outputs = [arg for arg in self.buffers if arg.role != "in"]
        self.scalars = [arg for arg in self.args if not arg.role and not arg.is_size]
        # An option may pad an output, or make the kernel read it, as gemm's with_beta does.
        changed = {name for name, usual in spec["options"].items() if self._options[name] != usual}
        self.overwrites_outputs = not any(arg.get("partial") for arg in spec["args"]) and all(
            changed.isdisjoint(re.findall(r"\w+", arg.amount))
            for arg in self.outputs + self.scalars
        )
        self._keywords = [arg.name for arg in self.buffers + self.scalars] + self._dim_names
        # An op that has only vectors works element by element, so its arrays may have any shape.
        has_matrix = any(len(arg.get("shape", ())) > 1 for arg in spec["args"])
        self._shaped = {arg["name"]: arg for arg in spec["args"] if has_matrix and "shape" in arg}
        self._layout = functools.lru_cache(256)(self._work_out)

    def __str__(self) -> str:
        return f"{self._name}({', '.join(arg.name for arg in self.inputs)}) in {self._dtype}"

    def bind(self, inputs: tuple[Any, ...], named: Json) -> Json:
        given = {arg.name: value for arg, value in zip(self.inputs, inputs, strict=False)}
        if len(inputs) > len(given):
            raise TypeError(f"{self} takes {len(given)} arrays in order: give the rest by name")
        for name in named:
            if name in given:
                raise TypeError(f"{self} was given {name} twice")
            if name not in self._keywords:
                raise TypeError(f"{self} has no {name!r}: it takes {', '.join(self._keywords)}")
        given |= named
        for arg in self.inputs:
            if given.get(arg.name) is None:
                raise TypeError(f"{self} needs the array {arg.name}")
        return given

    def layout(self, shapes: dict[str, Shape], given: Json) -> Layout:
        dims = [(name, operator.index(given[name])) for name in self._dim_names if name in given]
        return self._layout(tuple(shapes.items()), tuple(dims))

    def constant_layout(self, shapes: dict[str, Shape]) -> Layout:
        """From the shapes of the constant arrays alone. The other dims are taken to be 1."""
        constant = {arg.amount for arg in self.args if arg.is_constant and not arg.role}
        return self.layout(shapes, {name: 1 for name in self._dim_names if name not in constant})

    def _axes(self, name: str, dims: dict[str, int]) -> list[str]:
        """The expression for each axis of an array as it lies in memory, at these dims."""
        arg = self._shaped.get(name, {})
        axes: list[str] = list(arg.get("shape", ()))
        if self._evaluate(arg.get("transposed", "0"), dims):
            axes[-2:] = axes[-1], axes[-2]
        row = arg.get("leading_dim")
        if row and self._evaluate(row, dims) != self._evaluate(axes[-1], dims):
            axes[-1] = row
        return axes

    def _find_dims(self, shapes: dict[str, Shape], dims: dict[str, int]) -> dict[str, int]:
        # Until the dims are known, distinct primes show which axes are transposed or padded.
        primes = dict(zip(self._dim_names, PRIMES, strict=False))
        for arg in self.buffers:
            shape, axes = shapes.get(arg.name), self._axes(arg.name, primes)
            if shape is not None and axes and len(axes) == len(shape):
                lengths = {
                    self._evaluate(axis, primes): length
                    for axis, length in zip(axes, shape, strict=True)
                }
                dims = {
                    name: lengths[prime] for name, prime in primes.items() if prime in lengths
                } | dims
            elif shape is not None and not axes and arg.amount in self._dim_names:
                dims = {arg.amount: math.prod(shape)} | dims
        dims = self._dims | dims
        for name, default in [*self._dim_defaults.items()] * len(self._dim_defaults):
            with contextlib.suppress(NameError):  # it follows a dim that comes later
                dims[name] = dims[name] if name in dims else self._evaluate(default, dims)
        for name in self._dim_names:
            if name not in dims:
                raise TypeError(f"the arrays do not tell {self} its dim {name}: give {name}=...")
            if not 0 <= dims[name] <= MAX_DIM:
                raise ValueError(f"{name} is {dims[name]}, and must be from 0 to {MAX_DIM}")
        return dims

    def _work_out(
        self, given: tuple[tuple[str, Shape], ...], given_dims: tuple[tuple[str, int], ...]
    ) -> Layout:
        shapes = dict(given)
        dims = self._find_dims(shapes, dict(given_dims))
        amounts = {arg.name: self._evaluate(arg.amount, dims) for arg in self.args}
        for arg in self.buffers:
            count, axes = amounts[arg.name], self._axes(arg.name, dims)
            natural = tuple(self._evaluate(axis, dims) for axis in axes) if axes else (count,)
            if arg.name not in shapes:
                alike = [
                    shapes[each.name]
                    for each in self.inputs
                    if each.amount == arg.amount and each.name in shapes
                ]
                is_sum = arg.amount == "1"
                shapes[arg.name] = natural if axes else () if is_sum else [*alike, natural][0]
            shape = shapes[arg.name]
            if math.prod(shape) != count or (axes and shape != natural):
                sizes = ", ".join(f"{name}={dims[name]}" for name in self._dim_names)
                wanted = f"the shape {natural}" if axes else f"{count} elements"
                raise ValueError(f"{arg.name} has the shape {shape}, but {sizes} needs {wanted}")
        scalars = [arg for arg in self.args if not arg.role]
        return Layout(
            shapes, {arg.name: numpy.array(amounts[arg.name], arg.dtype) for arg in scalars}
        )

    def _evaluate(self, expression: str, dims: dict[str, int]) -> Any:
        """The expressions are Python's. They come from the daemon, as does the code that is run."""
        scope: Json = {"__builtins__": {}, **FUNCTIONS}
        scope |= {
            "dtype": self._dtype,
            "dtype_bytes": int(re.sub(r"\D", "", self._dtype)) // 8,
            "awkward": 0,
        }
        return eval(f"({expression})", scope | self._options | dims)
