"""Compares what a function gave with what the reference gave, element by element."""

import cmath
import collections
import copy
import numbers
import sys
from collections.abc import Callable, Iterator
from typing import Any

from hone import arrays
from hone.arguments import FLAT, Arguments, parts_of

# The usual tolerance is that of the coarsest type among the inputs and the expected values.
TOLERANCES = {"float8": 0.2, "bfloat16": 4e-2, "float16": 1e-2, "float32": 1e-4, "complex64": 1e-4}
FINEST_TOLERANCE = 1e-10
PERTURBED_RUNS = 3
# However much an output moves with its inputs, it must be right to this share of the largest value.
GREATEST_SLACK = 0.01

Leaves = dict[str, Any]  # Each number, array or other plain value, by its path.


def _walk(value: Any, path: str, seen: tuple[int, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Iterator | collections.deque):
        value = list(value)
    is_array = arrays.kind_of(value) or (
        hasattr(type(value), "__array__") and hasattr(value, "ndim")
    )
    parts = None if is_array or isinstance(value, int | float | str) else parts_of(value)
    if parts is None or (isinstance(value, list) and set(map(type, value)) <= {int, float}):
        yield path, value
    elif id(value) not in seen:
        for key, part in parts.items():
            step = f"[{key!r}]" if isinstance(value, dict | list | tuple) else f".{key}"
            yield from _walk(part, path + step, (*seen, id(value)))


def _is_array(value: Any) -> bool:
    return bool(arrays.kind_of(value)) or hasattr(type(value), "__array__")


def leaves_of(result: Any, arguments: Arguments) -> Leaves:
    """They may share memory with the arguments."""
    named = {f"args[{index}]": value for index, value in enumerate(arguments.args)}
    wholes = {"result": result} | named | arguments.kwargs
    return {path: leaf for name, whole in wholes.items() for path, leaf in _walk(whole, name, ())}


def _kept(leaves: Leaves) -> Leaves:
    def keep(value: Any) -> Any:
        if _is_array(value):
            return arrays.on_host(value).copy("K")
        return copy.copy(value) if isinstance(value, (list, set, *FLAT)) else value

    return {path: keep(value) for path, value in leaves.items()}


def _usual_tolerance(leaves: Leaves) -> float:
    names = [str(value.dtype) for value in leaves.values() if hasattr(value, "dtype")]
    fitting = (share for kind, share in TOLERANCES.items() if any(kind in x for x in names))
    return max(fitting, default=FINEST_TOLERANCE)


def _is_close(got: Any, wanted: Any, tolerance: float) -> bool:
    are_numbers = isinstance(got, numbers.Complex) and isinstance(wanted, numbers.Complex)
    if got is wanted or got == wanted or not are_numbers or isinstance(wanted, numbers.Integral):
        return got is wanted or bool(got == wanted)
    return cmath.isclose(got, wanted, rel_tol=tolerance) or (got != got and wanted != wanted)


class Standard:
    """The reference's result, and the arguments as it leaves them.

    A real may be off by `tolerance` times its size. It may also be off by a few times as far as it
    moves when the inputs move by a part of that, so that a sum that cancels may be taken in any
    order.
    """

    def __init__(self, call: Callable[[], Any], arguments: Arguments, tolerance: float | None):
        self._call, self._arguments = call, arguments
        # Only the arrays of other packages, such as data frames, may be beyond putting back.
        given = leaves_of(None, arguments).items()
        foreign = _kept({path: x for path, x in given if _is_array(x) and not arrays.kind_of(x)})
        leaves = leaves_of(call(), arguments)
        self.tolerance = _usual_tolerance(leaves) if tolerance is None else tolerance
        self._expected = _kept(leaves)
        self._moved: list[Leaves] | None = None
        arguments.undo_changes()
        leaves = leaves_of(None, arguments)
        for path, before in foreign.items():
            now = arrays.on_host(leaves.get(path))
            if (
                repr(now.tolist()) != repr(before.tolist())
                if now.dtype == object
                else not arrays.are_identical(now, before)
            ):
                raise TypeError(
                    f"{path} is changed in place, and cannot be put back: change a copy of it"
                )

    def _run_perturbed(self) -> list[Leaves]:
        numpy, arguments, runs = sys.modules["numpy"], self._arguments, []
        random = numpy.random.default_rng(0)
        pairs = [(x, arrays.on_host(saved)) for x, saved in arguments.saved if arrays.kind_of(x)]
        reals = [(x, values) for x, values in pairs if values.dtype.kind in "fc"]
        for _ in range(PERTURBED_RUNS if reals and self.tolerance else 0):
            arguments.undo_changes()
            for x, values in reals:
                factors = 1 + self.tolerance / 4 * random.uniform(-1, 1, values.shape)
                arrays.assign(x, (values * factors).astype(values.dtype))
            try:
                runs.append(_kept(leaves_of(self._call(), arguments)))
            except Exception:  # The reference may insist on exact inputs, such as whole numbers.
                break
        arguments.undo_changes()
        return runs

    def _slack(self, path: str, wanted: Any) -> Any:
        numpy = sys.modules["numpy"]
        self._moved = self._run_perturbed() if self._moved is None else self._moved
        moved = [run[path] for run in self._moved if numpy.shape(run.get(path)) == wanted.shape]
        sizes = numpy.abs(wanted[numpy.isfinite(wanted)])
        if not moved:
            return self.tolerance * numpy.median(sizes) if sizes.size else 0
        inputs = (arrays.on_host(x) for x in self._arguments.arrays)
        largest = [numpy.nanmax(numpy.abs(x), initial=0) for x in inputs if x.dtype.kind in "fc"]
        most = max(GREATEST_SLACK, self.tolerance) * max([sizes.max(initial=0), *largest])
        movement = numpy.fmax.reduce([numpy.abs(numpy.asarray(each) - wanted) for each in moved])
        return numpy.minimum(numpy.nan_to_num(8 * movement), most)

    def _array_fault(self, path: str, got: Any, wanted: Any) -> str | None:
        numpy = sys.modules["numpy"]
        if got.shape != wanted.shape:
            return f"{path} has the shape {got.shape}, not {wanted.shape}"
        is_right = numpy.broadcast_to(got == wanted, got.shape)
        if not is_right.all() and wanted.dtype.kind in "fc" and got.dtype.kind in "biufc":
            with numpy.errstate(all="ignore"):
                excess = numpy.abs(got - wanted) - self.tolerance * numpy.abs(wanted)
                is_right = is_right | (excess <= 0) | (numpy.isnan(got) & numpy.isnan(wanted))
                if not is_right.all():
                    is_right = is_right | (excess <= self._slack(path, wanted))
        if is_right.all():
            return None
        at = numpy.unravel_index(numpy.argmin(is_right), got.shape)
        index = f"[{', '.join(map(str, at))}]" if at else ""
        count = f"; {got.size - is_right.sum()} of {got.size} elements differ" if at else ""
        return f"{path}{index} is {got[at]}, not {wanted[at]}{count}"

    def _fault(self, path: str, got: Any, wanted: Any) -> str | None:
        is_real = isinstance(wanted, float | complex) and "numpy" in sys.modules
        if _is_array(got) or _is_array(wanted) or is_real:
            return self._array_fault(path, arrays.on_host(got), arrays.on_host(wanted))
        if isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted):
            pairs = enumerate(zip(got, wanted, strict=True))
            at = next((i for i, pair in pairs if not _is_close(*pair, self.tolerance)), None)
            return None if at is None else f"{path}[{at}] is {got[at]}, not {wanted[at]}"
        is_right = _is_close(got, wanted, self.tolerance)
        return None if is_right else f"{path} is {got!r:.80}, not {wanted!r:.80}"

    def fault_of(self, result: Any) -> str | None:
        """What is wrong with a function's result or with what it did to the arguments, if anything.
        This may put the arguments back."""
        leaves = leaves_of(result, self._arguments)
        for path in leaves.keys() ^ self._expected.keys():
            return f"{path} is {'there' if path in leaves else 'missing'}, unlike in the reference"
        in_doubt = {
            path: got
            for path, got in leaves.items()
            if not (_is_array(got) and arrays.are_identical(got, self._expected[path]))
        }
        if self._moved is None:  # Perturbed runs would overwrite what is still to be compared.
            in_doubt = _kept(in_doubt)
        faults = (self._fault(path, got, self._expected[path]) for path, got in in_doubt.items())
        return next(filter(None, faults), None)
