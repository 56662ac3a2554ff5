"""The daemon's replies as typed values. Fields that a newer daemon adds are passed over."""

import operator
import os
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

from hone.extras import needing

Json = dict[str, Any]
Config = dict[str, int | float | str]
Metric = Literal["gflops", "gbytes_per_s", "time_us"]
T = TypeVar("T")


def typed(kind: type[T], reply: Json, **parts: object) -> T:
    """A dataclass from the reply's fields of the same names, but for the `parts` given."""
    values = reply | parts
    return kind(**{each.name: values.get(each.name) for each in fields(kind)})


@dataclass(frozen=True)
class Measured:
    """A kernel with a config. `time_us` is the median of one call; `ci_us` its 95% interval."""

    kernel: str
    library: bool
    config: Config
    time_us: float
    ci_us: list[float]
    samples: int
    gflops: float | None
    gbytes_per_s: float | None
    roofline: float | None
    speedup_vs_default: float | None


def _at_rates_of(model: Measured, other: Measured) -> Measured:
    share = model.time_us / other.time_us
    gflops, gbytes_per_s = (rate and rate * share for rate in (model.gflops, model.gbytes_per_s))
    return replace(other, gflops=gflops, gbytes_per_s=gbytes_per_s, roofline=None)


@dataclass(frozen=True)
class Best(Measured):
    """A stored winner. With `match` "nearest", its times are those of `tuned_for`."""

    problem: Json
    device: str
    match: Literal["exact", "nearest"]
    tuned_for: Json | None
    stale: str | None
    checked: str = field(repr=False)
    noisy: bool
    imported: bool
    measured_at: str
    ties: list[Measured] = field(repr=False)
    span: Json | None = None  # each dim's two ends, if a span's selector chose it
    expected_us: float | None = None  # on the shape that was asked for, in a span

    @staticmethod
    def from_json(reply: Json) -> "Best":
        return typed(Best, reply, ties=[typed(Measured, tie) for tie in reply["ties"]])


@dataclass(frozen=True)
class Result:
    """One problem of a job. If `best` is None, `message` says why."""

    problem: Json
    device: str
    best: Measured | None
    kernels: list[Measured] = field(repr=False)
    by: list[str]
    counts: dict[str, int]
    noisy: bool
    noisy_reason: str | None
    message: str | None
    elapsed_s: float

    @staticmethod
    def from_json(reply: Json) -> "Result":
        best = typed(Measured, reply["best"]) if reply["best"] else None
        kernels = [typed(Measured, kernel) for kernel in reply["kernels"]]
        return typed(Result, reply, best=best, kernels=kernels, by=reply.get("by") or [])


@dataclass(frozen=True)
class Fit:
    """How one kernel's time grows with the size."""

    op: str
    kernel: str
    dtype: str
    device: str
    by: Config | None
    exponent: float
    big_o: str
    rms: float


@dataclass(frozen=True)
class Progress:
    problems_done: int
    problems: int
    trials: int


@dataclass(frozen=True)
class Trial:
    """A candidate of the search. Unless `status` is "ok", `message` says why."""

    problem: Json
    kernel: str
    config: Config
    status: str
    time_us: float | None
    message: str | None


@dataclass(frozen=True)
class Upload:
    """An op or a kernel that the daemon has taken, with what it had to say of it."""

    name: str
    replaced: bool
    notes: list[str]


@dataclass(frozen=True)
class Imported:
    """How many lines had a new problem, replaced the stored winner, and left it standing."""

    added: int
    replaced: int
    kept: int
    foreign: int  # of all those, the lines whose device or op the daemon does not have


@dataclass(frozen=True)
class Job:
    """If `state` is "failed", `message` says why."""

    id: int
    state: Literal["queued", "running", "done", "cancelled", "failed"]
    seed: int
    progress: Progress
    message: str | None
    request: Json = field(repr=False)
    results: list[Result] = field(repr=False)
    fits: list[Fit] = field(repr=False)
    models: dict[str, str] = field(repr=False)  # of the devices, by name
    spans: list[Json] = field(default_factory=list, repr=False)  # the reports of `together`

    @staticmethod
    def from_json(reply: Json, models: dict[str, str] | None = None) -> "Job":
        """Also for a job that `hone bench --json` or curl saved."""
        return typed(
            Job,
            reply,
            progress=typed(Progress, reply["progress"]),
            results=[Result.from_json(result) for result in reply["results"]],
            fits=[typed(Fit, fit) for fit in reply.get("fits") or []],
            models=models or {},
            spans=reply.get("spans") or [],
        )

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")

    def beside(self, *races: "Job") -> "Job":
        """This job with the functions of some races among its kernels, for one table or plot.

        They join each problem that has their sizes. A race that is named after one of this job's
        ops joins only that op's. Their rates are worked out from the op's flops and bytes.
        """
        ops = {result.problem["op"] for result in self.results}
        results = []
        for result in self.results:
            kernels = list(result.kernels)
            for other in (each for race in races for each in race.results):
                skipped = ("dtype",) if other.problem["op"] in ops else ("dtype", "op")
                keys = (key for key in other.problem if key not in skipped)
                if result.best and all(result.problem.get(k) == other.problem[k] for k in keys):
                    kernels += [_at_rates_of(result.best, each) for each in other.kernels]
            kernels.sort(key=operator.attrgetter("time_us"))
            results.append(replace(result, kernels=kernels))
        return replace(self, results=results)

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with a row for each problem, kernel and `by` value."""
        with needing("pandas", "Job.to_dataframe"):
            from hone.frame import tabulate
        return tabulate(self)

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        x: str | None = None,
        y: Metric | None = None,
        title: str | None = None,
    ) -> Any:
        """Throughput against size, as a matplotlib Figure. It is saved if there is a `path`.

        `x` names the dim along the axis, and `y` the figure that is drawn.
        """
        with needing("matplotlib", "Job.plot"):
            from hone.plot import draw
        figure = draw(self, x, y, title)
        if path is not None:
            figure.savefig(path, dpi=160)
        return figure
