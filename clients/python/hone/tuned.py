"""hone.tune's work, and its result."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy

from hone import private, translation
from hone.call import MAX_PLANS, SYMBOL, Function
from hone.client import Client
from hone.errors import HoneError, JobFailed
from hone.extras import needing
from hone.results import Best, Job, Json, Trial
from hone.signature import Signature

MANIFEST_FIELDS = ("flags", "link", "sources", "constraints", "default", "let", "constants")
OP_FIELDS = ("tolerance", "flops", "bytes")
CONDITIONS = ("device", "cache", "max_threads", "transfers")
# Each check reads all the arrays, so large ones add to the daemon's usual budget.
USUAL_BUDGET_S, BUDGET_S_PER_GB = 20, 60


class Tuned:
    """The winner of hone.tune. Call it as the source's function is called, with arrays of the
    shapes and dtypes that were tuned and the same integers: only those were checked."""

    def __init__(self, job: Job, trials: list[Trial], example: Json, in_fortran: bool) -> None:
        best = job.results[0].best
        if best is None:
            failed = next((each for each in trials if each.status not in ("ok", "skipped")), None)
            cause = f". With {failed.config}, {failed.status}: {failed.message}" if failed else ""
            failure = JobFailed(f"no config passed: {job.results[0].message}{cause}")
            failure.job = job
            raise failure
        self.job, self.trials = job, trials
        self.config, self.time_us = best.config, best.time_us
        self.speedup_vs_default = best.speedup_vs_default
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
        self._plans: dict[tuple[Any, ...], tuple[Callable[..., bool], bytes]] = {}

    def __repr__(self) -> str:
        return f"<Tuned {self.config}: {self.time_us:.4g} us, of {len(self.trials)} trials>"

    @property
    def source(self) -> str:
        """The tuned source, with its build line. Its function is called hone_winner."""
        if isinstance(self._source, HoneError):
            raise self._source
        return self._source

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with a row for each trial."""
        with needing("pandas", "Tuned.to_dataframe"):
            from hone.frame import tabulate_trials
        return tabulate_trials(self.trials)

    def __call__(self, *args: Any) -> None:
        array = numpy.ndarray
        key = tuple([(x.shape, x.dtype) if type(x) is array else x for x in args])
        try:
            call, plan = self._plans[key]
        except (KeyError, TypeError):
            return self._check_and_call(args, key)
        return None if call(plan, *args) else self._check_and_call(args, key)

    def _check(self, name: str, value: Any) -> None:
        wanted = self._example[name]
        if isinstance(wanted, tuple):
            if not isinstance(value, numpy.ndarray) or value.dtype != wanted[1]:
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

    def _check_and_call(self, args: tuple[Any, ...], key: tuple[Any, ...]) -> None:
        if self.job.results[0].device != "cpu":
            raise HoneError("only a CPU's winner can be called here: for a GPU, build its .source")
        if len(args) != len(self._example):
            raise TypeError(f"it takes {len(self._example)} arguments: {', '.join(self._example)}")
        for name, value in zip(self._example, args, strict=True):
            self._check(name, value)
        if not self._function:
            dtype = self.job.results[0].problem["dtype"]
            self._function = Function(self.source, Signature(self._spec, dtype, {}).args)
        self._function.call_with_copies(
            [x.T if turns else x for x, turns in zip(args, self._transposed, strict=True)]
        )
        if not any(self._transposed) and all(
            type(x) is numpy.ndarray or numpy.isscalar(x) for x in args
        ):
            if len(self._plans) >= MAX_PLANS:
                self._plans.clear()
            slots = [
                i if isinstance(x, tuple) else args[i] for i, x in enumerate(self._example.values())
            ]
            self._plans[key] = self._function.call, self._function.plan(slots)

    def _fetch(self, client: Client, op: str, keys: Json) -> None:
        """A private daemon is gone by the time of the first call, so the source is taken now."""
        self._spec = next(each for each in client.ops() if each["name"] == op)
        try:
            self.best = client.best(op, **keys)
            self._source = client.source(op, name=SYMBOL, **keys)
        except HoneError as cause:
            self._source = cause


def _take(fields: Json, names: Sequence[str]) -> Json:
    return {name: fields.pop(name) for name in names if name in fields}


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
    entry, names = translation.find_function(manifest, entry, len(args))
    example = dict(zip(names, translation.typed_arguments(args), strict=True))
    expected = translation.expected_arrays(args, reference, answer)
    if isinstance(manifest.get("constraints"), str):
        manifest["constraints"] = [manifest["constraints"]]
    manifest |= {"macros": "as_spelt", "knobs": dict(knobs)}
    if manifest["source"].endswith(".cu"):
        manifest |= {
            "device": "cuda",
            "launches": [translation.describe_launch(entry, knobs, fields)],
        }
    else:
        manifest["entry"] = entry
    fields.setdefault("device", manifest.get("device", "cpu"))
    if fields.get("strategy") not in ("exhaustive", "default"):
        size_gb = sum(x.nbytes for x in example.values()) / 1e9
        fields.setdefault("budget_s", round(USUAL_BUDGET_S + BUDGET_S_PER_GB * size_gb))
    with contextlib.nullcontext(client) if client else private.connect() as client:
        op = translation.describe_op(
            client, manifest, entry, example, expected, fields.pop("align", None)
        )
        client.add_op(op | _take(fields, OP_FIELDS))
        client.add_kernel(manifest | {"name": op["name"], "op": op["name"]})
        job = client.bench(op["name"], **fields)
        if not job.results:
            raise HoneError(f"job {job.id} was {job.state} before it had a result")
        tuned = Tuned(job, list(client.trials(job)), example, translation.is_fortran(manifest))
        if fields.get("store", True):
            tuned._fetch(client, op["name"], _take(fields, CONDITIONS))
    return tuned
