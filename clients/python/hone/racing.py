"""hone.race: several functions over a range of sizes."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hone import arrays, fingerprint, private, steps
from hone.arguments import Arguments
from hone.client import Client
from hone.function import describe_op, dtype_of, run_workload
from hone.results import Job, Measured
from hone.workload import Function, Workload


def _labelled(functions: Mapping[str, Function] | Sequence[Function]) -> dict[str, Function]:
    if isinstance(functions, Mapping):
        return dict(functions)
    names = [fingerprint.name_of(each) for each in functions]
    numbered = [x if names.count(x) == 1 else f"{x} {at + 1}" for at, x in enumerate(names)]
    return dict(zip(numbered, functions, strict=True))


def _relabelled(job: Job, name: str, labels: dict[str, str]) -> Job:
    def relabel(measured: Measured) -> Measured:
        return replace(measured, kernel=labels[measured.kernel])

    results = [
        replace(
            result,
            problem=result.problem | {"op": name},
            best=result.best and relabel(result.best),
            kernels=[relabel(each) for each in result.kernels],
        )
        for result in job.results
    ]
    fits = [replace(fit, op=name, kernel=labels[fit.kernel]) for fit in job.fits]
    return replace(job, results=results, fits=fits)


def race(
    functions: Mapping[str, Function] | Sequence[Function],
    setup: Callable[[int], Any],
    n: Iterable[int] | int,
    *,
    name: str = "race",
    tolerance: float | None = None,
    isolate: bool | None = None,
    packages: Iterable[str] = (),
    client: Client | None = None,
    **fields: Any,
) -> Job:
    """Times functions side by side at each size, and gives the job, which can be plotted.

    `setup(n)` gives their argument, or a tuple of arguments. Each function is checked against the
    first; one that fails is left out at that size, with a warning. `flops` and `bytes` may give the
    work of a call as expressions in n. The other keywords are those of Client.bench.
    """
    labelled, sizes = _labelled(functions), list(n) if isinstance(n, Iterable) else [n]
    if not labelled or not sizes:
        raise ValueError("a race needs at least one function and one size")

    def arguments_for(problem: Mapping[str, Any]) -> Arguments:
        made = setup(problem["n"])
        return Arguments(made if isinstance(made, tuple) else [made])

    example = arguments_for({"n": int(min(sizes))}).arrays
    dtype = dtype_of(example)
    on_gpu, first = arrays.kind_on_gpu(example), next(iter(labelled))
    identity = [*labelled], [*map(fingerprint.place_of, labelled.values())], dtype, bool(on_gpu)
    checked = f"In Python, against {first}, on the arguments from its setup."
    op = describe_op(fingerprint.name_of(setup), (name, identity), ["n"], checked)
    op |= {"dtypes": [dtype]} | {x: fields.pop(x) for x in ("flops", "bytes") if x in fields}
    labels = {f"{op['name']}_{index}": label for index, label in enumerate(labelled)}
    kernels = [
        {
            "name": kernel,
            "op": op["name"],
            "description": label,
            "device": fields.get("device", "cuda" if on_gpu else "cpu").partition(":")[0],
            "version": fingerprint.version_of([labelled[label], labelled[first], setup], packages),
        }
        for kernel, label in labels.items()
    ]
    workload = Workload(
        arguments_for, lambda kernel, _: labelled[labels[kernel]], labelled[first], tolerance
    )
    with contextlib.nullcontext(client) if client else private.connect() as client:
        device = steps.find_device(client, on_gpu and on_gpu[1], fields.get("device"))
        steps.declare(client, op, kernels)
        request = {"op": op["name"], "n": sizes, "device": device, "strategy": "default"} | fields
        job = run_workload(client, request, workload, isolate)
        failures = {x.kernel: x for x in reversed([*client.trials(job)]) if x.status != "ok"}
    for kernel, trial in failures.items():
        message = f"{labels[kernel]} at n={trial.problem['n']}: {trial.status}: {trial.message}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return _relabelled(job, name, labels)
