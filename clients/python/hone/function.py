"""From a Python function with knobs to an op and a kernel whose trials this process runs."""

import contextlib
import dataclasses
import functools
import math
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hone import arrays, fingerprint, isolation, steps
from hone.arguments import Arguments
from hone.client import Client
from hone.errors import HoneError, NotFound
from hone.outcome import TunedFunction
from hone.results import Job, Json
from hone.workload import Function, Workload

MAX_DIMS, MAX_DIM, MAX_TEXT_BYTES = 8, 2**31 - 1, 95
DTYPES = {"float32": "f32", "float64": "f64", "int32": "i32", "complex64": "c64"}
DTYPES |= {"complex128": "c128", "float16": "f16", "bfloat16": "bf16"}
CONDITIONS = ("device", "cache", "max_threads")


def _label(value: Any, index: int) -> int | float | str:
    """What stands for a knob's value in the daemon, which knows only numbers and short texts."""
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**53:
        return int(value)
    if isinstance(value, numbers.Real) and math.isfinite(value) and abs(float(value)) < 2**53:
        return float(value)
    text = value if isinstance(value, str) else getattr(value, "__name__", repr(value))
    text = repr(text) if re.fullmatch(r"[\d.eE+-]+| ", text) else text
    is_fit = text.isprintable() and "\\" not in text and " at 0x" not in text
    return text if is_fit and len(text.encode()) <= MAX_TEXT_BYTES else f"value{index}"


class Knobs:
    """Any Python object may be a value."""

    def __init__(self, knobs: Mapping[str, Iterable[Any]], default: Mapping[str, Any]) -> None:
        self.values: dict[str, dict[Any, Any]] = {name: {} for name in knobs}
        for name, given in knobs.items():
            if isinstance(given, str) or not isinstance(given, Iterable):
                raise TypeError(f"the knob {name} needs a list of values, not {given!r}")
            labelled = self.values[name]
            for index, value in enumerate(given):
                label = _label(value, index)
                is_taken = label in labelled and labelled[label] is not value
                labelled[f"value{index}" if is_taken and isinstance(label, str) else label] = value
            if not labelled:
                raise ValueError(f"the knob {name} has no values")
        self.default_labels = {}
        for name, value in default.items():
            found = [label for label, x in self.values.get(name, {}).items() if x == value]
            if not found:
                raise ValueError(f"default: {name}={value!r} is not among the knobs' values")
            self.default_labels[name] = found[0]
        firsts = {name: next(iter(labelled)) for name, labelled in self.values.items()}
        self.default = self.config(firsts | self.default_labels)

    def config(self, labels: Json) -> Json:
        return {name: self.values[name][label] for name, label in labels.items()}


def key_of(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """The usual key: arrays' shapes and dtypes, integers, texts and the lengths of lists."""
    key: list[Any] = []
    for x in (*args, *kwargs.values()) if kwargs else args:
        kind = type(x)
        if kind is int or kind is str or kind is bool:
            key.append(x)
        elif hasattr(x, "shape") and hasattr(x, "dtype"):
            key.append((x.shape, x.dtype))
        else:
            key.append(len(x) if kind is list or kind is bytes else kind.__name__)
    return (*key, *kwargs)


def _split(key: Any, sizes: list[int]) -> Any:
    """Moves a key's first sizes to the list, where they become dims. Gives the rest of it."""
    if isinstance(key, tuple | list):
        return [_split(part, sizes) for part in key]
    is_size = isinstance(key, numbers.Integral) and not isinstance(key, bool)
    if is_size and 1 <= key <= MAX_DIM and len(sizes) < MAX_DIMS:
        sizes.append(int(key))
        return "size"
    return str(key) if " at 0x" not in str(key) else fingerprint.place_of(key)


def dtype_of(values: Sequence[Any]) -> str:
    """An op has a dtype, which here only labels its results."""
    names = (str(x.dtype).rpartition(".")[2] for x in values if arrays.kind_of(x))
    return next((DTYPES[name] for name in names if name in DTYPES), "f32")


def describe_op(name: str, identity: Any, dims: Iterable[str], checked: str) -> Json:
    return {
        "name": f"{name[:20]}_{fingerprint.digest(identity, checked)[:8]}",
        "dims": dict.fromkeys(dims),
        "client": {"checked": checked},
        "generated": True,
    }


def run_workload(client: Client, request: Json, workload: Workload, isolate: bool | None) -> Job:
    forks = request["device"] == "cpu" and isolation.can_fork() if isolate is None else isolate
    with contextlib.closing(isolation.Runner(workload, forks)) as runner:
        return steps.run_job(client, request, runner)


class Tunable:
    """A function with its knobs. `fields` are those of a request, and a few of this class's own."""

    def __init__(
        self, function: Function, knobs: Mapping[str, Any], reference: Function | None, fields: Json
    ) -> None:
        self.function, self.reference, self._fields = function, reference, dict(fields)
        take = self._fields.pop
        self.knobs = Knobs(knobs, take("default", {}))
        constraints = take("constraints", [])
        self._constraints = [constraints] if isinstance(constraints, str) else list(constraints)
        if not all(isinstance(each, str) for each in self._constraints):
            raise TypeError("constraints must be texts, such as 'block % 8 == 0'")
        self._rates = {name: take(name) for name in ("flops", "bytes") if name in fields}
        self._tolerance, self._isolate = take("tolerance", None), take("isolate", None)
        self._packages = take("packages", ())

    @functools.cached_property
    def _version(self) -> str:
        values = [tuple(labelled.items()) for labelled in self.knobs.values.values()]
        parts = [self.function, self.reference, self._tolerance, *values, *self._constraints]
        return fingerprint.version_of(parts, self._packages)

    def declare(self, client: Client, key: Any, given: Sequence[Any]) -> Json:
        """Uploads the op and the kernel, and gives the request for this key."""
        sizes: list[int] = []
        rest = _split(key, sizes)
        dims = {f"size{index}": size for index, size in enumerate(sizes)}
        on_gpu = arrays.kind_on_gpu(list(given))
        device = steps.find_device(client, on_gpu and on_gpu[1], self._fields.get("device"))
        dtype = dtype_of(given)
        standard = (
            fingerprint.name_of(self.reference)
            if self.reference
            else "the default config or the first that ran"
        )
        checked = f"In Python, against {standard}, on the arguments of one call."
        identity = (
            fingerprint.place_of(self.function),
            rest,
            dtype,
            device[:3],
            [*self.knobs.values],
        )
        op = describe_op(fingerprint.name_of(self.function), identity, dims, checked)
        kernel = {
            "name": op["name"],
            "op": op["name"],
            "device": device.partition(":")[0],
            "version": self._version,
            "knobs": {name: list(labelled) for name, labelled in self.knobs.values.items()},
            "default": self.knobs.default_labels,
            "constraints": self._constraints,
        }
        steps.declare(client, op | {"dtypes": [dtype]} | self._rates, [kernel])
        return self._fields | dims | {"op": op["name"], "device": device}

    def stored(self, client: Client, request: Json) -> Json | None:
        """The config of a winner that is not stale."""
        keys = {k: v for k, v in request.items() if k in CONDITIONS or k.startswith("size")}
        with contextlib.suppress(NotFound):
            best = client.best(request["op"], exact=True, **keys)
            return None if best.stale else self.knobs.config(best.config)
        return None

    def tune(
        self, client: Client, request: Json, arguments: Arguments, call: Function | None = None
    ) -> TunedFunction:
        """`call` stands in for a function that cannot be called as it is."""
        function = call or self.function

        def function_for(_: str, labels: Json) -> Function:
            return functools.partial(function, **self.knobs.config(labels))

        workload = Workload(lambda _: arguments, function_for, self.reference, self._tolerance)
        try:
            job = run_workload(client, request, workload, self._isolate)
        finally:
            arguments.undo_changes()
        trials = [
            dataclasses.replace(trial, config=self.knobs.config(trial.config))
            for trial in client.trials(job)
        ]
        tuned = TunedFunction(job, trials)
        tuned.function, tuned.config = function, self.knobs.config(tuned.config)
        return tuned


def tune_function(client: Client, tunable: Tunable, args: Sequence[Any]) -> TunedFunction:
    if arrays.kind_of(args) or not isinstance(args, Sequence):
        raise HoneError("args must be a list of the function's arguments, as in [x]")
    arguments = Arguments(args)
    request = tunable.declare(client, key_of(*args), arguments.arrays)
    return tunable.tune(client, request, arguments)
