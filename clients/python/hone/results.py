"""The daemon's replies as typed values. Fields that a newer daemon adds are passed over."""

from dataclasses import dataclass, fields
from typing import Any

Json = dict[str, Any]


def _known(kind: type, reply: Json, **typed: object) -> Json:
    return {field.name: typed.get(field.name, reply.get(field.name)) for field in fields(kind)}


@dataclass(frozen=True)
class Measured:
    """A kernel with a config, and the median time of one call."""

    kernel: str
    library: bool
    config: dict[str, int | str]
    time_us: float
    ci_us: list[float]
    gflops: float | None
    gbytes_per_s: float | None


def _measured(reply: Json) -> Measured:
    return Measured(**_known(Measured, reply))


@dataclass(frozen=True)
class Best(Measured):
    """A stored winner. With `match` "nearest", its times are those of `tuned_for`."""

    problem: Json
    device: str
    match: str
    tuned_for: Json | None
    stale: str | None
    speedup_vs_default: float | None
    ties: list[Measured]

    @staticmethod
    def from_json(reply: Json) -> "Best":
        return Best(**_known(Best, reply, ties=[_measured(tie) for tie in reply["ties"]]))


@dataclass(frozen=True)
class Result:
    """One problem of a job. If `best` is None, `message` says why."""

    problem: Json
    device: str
    best: Measured | None
    kernels: list[Measured]
    counts: dict[str, int]
    noisy: bool
    noisy_reason: str | None
    message: str | None
    elapsed_s: float

    @staticmethod
    def from_json(reply: Json) -> "Result":
        best = _measured(reply["best"]) if reply["best"] else None
        kernels = [_measured(kernel) for kernel in reply["kernels"]]
        return Result(**_known(Result, reply, best=best, kernels=kernels))


@dataclass(frozen=True)
class Job:
    """If `state` is "failed", `message` says why."""

    id: int
    state: str
    seed: int
    progress: dict[str, int]
    results: list[Result]
    message: str | None

    @staticmethod
    def from_json(reply: Json) -> "Job":
        results = [Result.from_json(result) for result in reply["results"]]
        return Job(**_known(Job, reply, results=results))
