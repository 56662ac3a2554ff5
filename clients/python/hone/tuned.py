"""hone.tune's work, and its result."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy

from hone import definition, private, translation
from hone.call import MAX_PLANS, SYMBOL, Function
from hone.client import Client
from hone.errors import HoneError
from hone.outcome import Outcome
from hone.results import Best, Job, Json, Trial
from hone.signature import Signature
from hone.transport import plain

MANIFEST_FIELDS = (
    "flags",
    "link",
    "sources",
    "constraints",
    "default",
    "let",
    "constants",
    "work_bytes",
)
OP_FIELDS = ("tolerance", "flops", "bytes")
CONDITIONS = ("device", "cache", "max_threads", "transfers")
# Each check reads all the arrays, so large ones add to the daemon's usual budget.
USUAL_BUDGET_S, BUDGET_S_PER_GB = 20, 60


class Tuned(Outcome):
    """The winner of hone.tune. Call it as the source's function is called, with arrays of the
    shapes and dtypes that were tuned and the same integers: only those were checked."""

    def __init__(self, job: Job, trials: list[Trial], example: Json, in_fortran: bool) -> None:
        super().__init__(job, trials)
        self.best: Best | None = None  # This is the stored winner, with how it was `checked`.
        self._example = {
            name: (x.shape, x.dtype.newbyteorder("=")) if isinstance(x, numpy.ndarray) else x
            for name, x in example.items()
        }
        self._transposed = [
            isinstance(x, numpy.ndarray)
            and translation.as_stored(x, in_fortran) is not x
            and x.ndim > 1
            for x in example.values()
        ]
        self._source: str | HoneError = HoneError(
            "it was tuned with store=False, so it has no source"
        )
        self._spec: Json = {}
        self._function: Function | None = None
        self._result_dtype: Any = None  # It is None unless the function's result was checked.
        self._plans: dict[tuple[Any, ...], tuple[Callable[..., bool], bytes]] = {}

    @property
    def source(self) -> str:
        """The tuned source, with its build line. Its function is called hone_winner."""
        if isinstance(self._source, HoneError):
            raise self._source
        return self._source

    def __call__(self, *args: Any) -> Any:
        array = numpy.ndarray
        key = tuple([(x.shape, x.dtype) if type(x) is array else x for x in args])
        try:
            call, plan = self._plans[key]
        except (KeyError, TypeError):
            return self._check_and_call(args, key)
        if self._result_dtype is None:
            return None if call(plan, *args) else self._check_and_call(args, key)
        result = numpy.empty(1, self._result_dtype)
        return result[0] if call(plan, *args, result) else self._check_and_call(args, key)

    def _check(self, name: str, value: Any) -> None:
        wanted = self._example[name]
        if isinstance(wanted, tuple):
            if not isinstance(value, numpy.ndarray) or value.dtype.newbyteorder("=") != wanted[1]:
                raise TypeError(
                    f"{name} must be a NumPy array of {wanted[1]}, as it was when tuned"
                )
            if value.shape != wanted[0]:
                raise ValueError(
                    f"{name} has the shape {value.shape}, "
                    f"but was tuned and checked with {wanted[0]}: tune again"
                )
        elif numpy.ndim(value) or not numpy.can_cast(numpy.result_type(value), numpy.complex128):
            raise TypeError(f"{name} must be one number")
        elif wanted.dtype.kind in "biu" and value != wanted:
            raise ValueError(
                f"{name} is {value}, but was tuned and checked at {wanted}: tune again"
            )

    def _check_and_call(self, args: tuple[Any, ...], key: tuple[Any, ...]) -> Any:
        if self.job.results[0].device != "cpu":
            raise HoneError("only a CPU's winner can be called here: for a GPU, build its .source")
        if len(args) != len(self._example):
            raise TypeError(f"it takes {len(self._example)} arguments: {', '.join(self._example)}")
        for name, value in zip(self._example, args, strict=True):
            self._check(name, value)
        if not self._function:
            dtype = self.job.results[0].problem["dtype"]
            parameters = Signature(self._spec, dtype, {}).args
            returns = len(parameters) > len(args)
            self._result_dtype = parameters[-1].dtype if returns else None
            self._function = Function(self.source, parameters, returns)
        results = [] if self._result_dtype is None else [numpy.empty(1, self._result_dtype)]
        self._function.call_with_copies(
            [x.T if turns else x for x, turns in zip(args, self._transposed, strict=True)] + results
        )
        are_arrays = [isinstance(x, tuple) for x in self._example.values()]
        # A plan holds the scalars' values, so the key must hold them too.
        if not any(self._transposed) and all(
            type(x) is numpy.ndarray and x.dtype.isnative if is_array else numpy.isscalar(x)
            for x, is_array in zip(args, are_arrays, strict=True)
        ):
            if len(self._plans) >= MAX_PLANS:
                self._plans.clear()
            slots = [i if is_array else args[i] for i, is_array in enumerate(are_arrays)]
            plan = self._function.plan(slots + [len(args)] * len(results))
            self._plans[key] = self._function.call, plan
        return results[0][0] if results else None

    def _fetch(self, client: Client, op: str, keys: Json) -> None:
        """A private daemon is gone by the time of the first call, so the source is taken now."""
        self._spec = next(each for each in client.ops() if each["name"] == op)
        try:
            self.best = client.best(op, **keys)
            self._source = client.source(op, name=SYMBOL, **keys)
            if self.best.config != self.config:  # A noisy job did not displace the stored winner.
                self.config, self.time_us = self.best.config, self.best.time_us
        except HoneError as cause:
            self._source = cause


def _take(fields: Json, names: Sequence[str]) -> Json:
    return {name: fields.pop(name) for name in names if name in fields}


def _find_standard(
    function: definition.Definition,
    args: Sequence[Any],
    reference: Callable[..., object] | None,
    answer: Sequence[Any] | None,
    returns: Any,
) -> tuple[list[Any] | None, Any]:
    """Gives `expected` and `result` for describe_op. `returns` is ... if it was not given."""
    if reference and answer is not None:
        raise HoneError("give reference or answer, not both")
    if returns is ...:
        returns = translation.result_dtype(function, args) if function.gives_result() else None
    result = 0 if answer is None else None
    if reference:
        answer, result = translation.run_reference(reference, args)
    result = None if returns is None or result is None else numpy.dtype(returns).type(result)
    if answer is None:
        return None, result
    if result is None and all(each is None for each in answer):
        raise HoneError(
            "the reference changed none of its arguments: write into them, as in y[:] = 2 * x"
            if reference
            else "answer has no array: give one for each output, or a reference for a result"
        )
    return translation.expected_arrays(args, answer), result


def tune_source(
    source: str | os.PathLike[str],
    args: Sequence[Any],
    knobs: Mapping[str, Any],
    entry: str | None,
    language: str | None,
    reference: Callable[..., object] | None,
    answer: Sequence[Any] | None,
    client: Client | None,
    fields: Json,
) -> Tuned:
    manifest = translation.with_source(source, language, _take(fields, MANIFEST_FIELDS))
    is_cuda = manifest["source"].endswith(".cu")
    is_launched = is_cuda and translation.is_launched(knobs, fields)
    takes_stream = is_cuda and not is_launched
    if takes_stream:
        fields.setdefault("returns", None)  # It returns an error, if anything.
    added = ("work_bytes" in manifest) + takes_stream
    function = definition.find(
        translation.source_text(manifest), translation.is_fortran(manifest), entry, len(args), added
    )
    entry, example = function.name, translation.typed_arguments(args, function)
    expected, result = _find_standard(function, args, reference, answer, fields.pop("returns", ...))
    # A generator of values can be read only once, and they are both hashed and sent.
    manifest |= {"macros": "as_spelt", "knobs": json.loads(json.dumps(dict(knobs), default=plain))}
    if is_cuda:
        manifest["device"] = "cuda"
    if is_launched:
        manifest["launches"] = [translation.describe_launch(entry, list(example), knobs, fields)]
    else:
        manifest["entry"] = entry
    fields.setdefault("device", manifest.get("device", "cpu"))
    if fields.get("strategy") not in ("exhaustive", "default"):
        size_gb = sum(x.nbytes for x in example.values()) / 1e9
        fields.setdefault("budget_s", round(USUAL_BUDGET_S + BUDGET_S_PER_GB * size_gb))
    with contextlib.nullcontext(client) if client else private.connect() as client:
        op = translation.describe_op(
            client, manifest, entry, example, expected, fields.pop("align", None), result
        )
        client.add_op(op | _take(fields, OP_FIELDS))
        client.add_kernel(manifest | {"name": op["name"], "op": op["name"]})
        job = client.bench(op["name"], **fields)
        tuned = Tuned(job, list(client.trials(job)), example, translation.is_fortran(manifest))
        if fields.get("store", True):
            tuned._fetch(client, op["name"], _take(fields, CONDITIONS))
    return tuned
