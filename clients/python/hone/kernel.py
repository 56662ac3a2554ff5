"""A winner's source, compiled here and called on NumPy arrays."""

import itertools
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy

from hone.build import from_heading
from hone.call import MAX_PLANS, SYMBOL, Function
from hone.errors import HoneError
from hone.results import Json
from hone.signature import Arg, Layout, Shape, Signature

if TYPE_CHECKING:
    from hone.client import Client

# How a call with arguments of some shapes is made: the plan for C, the outputs that must be made
# and appended to the arguments, and the places of all the outputs.
Recipe = tuple[bytes, list[tuple[Callable[..., Any], Shape, Any]], list[int]]


def _is_usable(array: Any) -> bool:
    return bool(array.flags.c_contiguous and array.flags.aligned)


class Kernel:
    """Call it with the op's input arrays, in order or by name. It returns the outputs.

    An output array, a scalar such as `alpha`, or a dim may be given by name. The call releases the
    GIL, and any thread may make it.
    """

    def __init__(self, source: str, signature: Signature) -> None:
        self.source = source
        self._signature = signature
        returns = "return hone0_result;" in source or "hone0_adapter = " in source
        self._function = Function(source, signature.args, returns)
        self._call = self._function.call
        self._recipes: dict[tuple[Any, ...], Recipe] = {}

    def __repr__(self) -> str:
        return f"<Kernel {self._signature}>"

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        values, array = [*inputs, *named.values()], numpy.ndarray
        key = (*named, *[(x.shape, x.dtype) if type(x) is array else (type(x), x) for x in values])
        try:
            plan, missing, places = self._recipes[key]
        except (KeyError, TypeError):
            return self._check_and_call(inputs, named, key)
        for make, shape, dtype in missing:
            values.append(make(shape, dtype))
        if not self._call(plan, *values):
            return self._check_and_call(inputs, named, key)
        if len(places) == 1:
            output = values[places[0]]
            return output if output.ndim else output[()]
        return tuple(values[at] if values[at].ndim else values[at][()] for at in places)

    def pack(self, **constants: Any) -> Callable[..., Any]:
        """Packs the op's constant arrays, which are given by name, once. What it returns takes the
        other arguments. Without this, each call packs them anew."""
        args = [arg for arg in self._signature.args if arg.is_constant]
        names = [arg.name for arg in args if arg.role]
        if not names or sorted(constants) != sorted(names):
            raise TypeError(
                f"the constant arrays of {self._signature} are: {', '.join(names) or 'none'}"
            )
        arrays = {arg.name: self._accept(arg, constants[arg.name]) for arg in args if arg.role}
        layout = self._signature.constant_layout(
            {name: each.shape for name, each in arrays.items()}
        )
        dims = {arg.amount: int(layout.scalars[arg.name]) for arg in args if not arg.role}
        bound = Kernel(self.source, self._signature)
        bound._function.pack([arrays.get(arg.name, layout.scalars.get(arg.name)) for arg in args])
        others = [arg.name for arg in self._signature.inputs if arg.name not in arrays]

        def call(*inputs: Any, **named: Any) -> Any:
            if len(inputs) > len(others):
                raise TypeError(f"once it is packed, {self._signature} takes: {', '.join(others)}")
            return bound(**dict(zip(others, inputs, strict=False)), **named, **arrays, **dims)

        return call

    def _check_and_call(self, inputs: tuple[Any, ...], named: Json, key: tuple[Any, ...]) -> Any:
        signature = self._signature
        given = signature.bind(inputs, named)
        arrays = {
            arg.name: self._accept(arg, given[arg.name])
            for arg in signature.buffers
            if given.get(arg.name) is not None
        }
        layout = signature.layout({name: each.shape for name, each in arrays.items()}, given)
        # A scalar may make the kernel read an output, as gemm's beta does.
        has_scalar = any(arg.name in given for arg in signature.scalars)
        make = numpy.empty if signature.overwrites_outputs and not has_scalar else numpy.zeros
        made = [arg for arg in signature.outputs + signature.unused if arg.name not in arrays]
        self._refuse_overlap(arrays)
        arrays |= {arg.name: make(layout.shapes[arg.name], arg.dtype) for arg in made}
        values = [
            arrays[arg.name] if arg.role else self._scalar(arg, layout, given)
            for arg in signature.args
        ]
        self._function.call_with_copies(values)
        if all(
            type(x) is numpy.ndarray if name in arrays else isinstance(x, numbers.Number)
            for name, x in given.items()
        ):
            places = {name: at for at, name in enumerate([*given, *(arg.name for arg in made)])}
            slots = zip(signature.args, values, strict=True)
            if len(self._recipes) >= MAX_PLANS:
                self._recipes.clear()
            self._recipes[key] = (
                self._function.plan(places[arg.name] if arg.role else x for arg, x in slots),
                [(make, layout.shapes[arg.name], arg.dtype) for arg in made],
                [places[arg.name] for arg in signature.outputs],
            )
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

    def _refuse_overlap(self, arrays: dict[str, Any]) -> None:
        """An input that overlaps an output is copied for the call, but two outputs cannot be."""
        names = [arg.name for arg in self._signature.outputs if arg.name in arrays]
        for one, other in itertools.combinations(names, 2):
            if numpy.may_share_memory(arrays[one], arrays[other]):
                raise ValueError(f"{one} and {other} overlap")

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
    dtype = from_heading(source, r"\A.* in (\w+), as tuned by hone")
    return Kernel(source, Signature(spec, dtype, keys))
