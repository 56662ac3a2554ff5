"""What a job's plot shows: its panels, their lines and their points. plot.py draws them."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from hone.errors import HoneError
from hone.results import Job, Measured, Metric, Result

METRICS = {"gflops": "GFLOP/s", "gbytes_per_s": "GB/s", "time_us": "time per call (µs)"}


@dataclass(frozen=True)
class Series:
    kernel: str
    device: str
    by: tuple[tuple[str, float | str], ...]
    library: bool


@dataclass(frozen=True, order=True)
class Point:
    size: float
    value: float
    low: float
    high: float
    noisy: bool


@dataclass
class Panel:
    ticks: dict[float, tuple[int, ...]] = field(default_factory=dict)  # the dims at each size
    lines: dict[Series, list[Point]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class Row:
    """One op. Its panels differ in the dtype, the options and the dims that are not on the axis."""

    op: str
    metric: Metric
    dims: list[str]  # on the axis
    panels: dict[str, Panel] = field(default_factory=lambda: defaultdict(Panel))


def _axis_dims(results: list[Result], x: str | None) -> list[str]:
    """The dim that takes most values, and those that move with it."""
    problems = [result.problem for result in results]
    dims = [key for key in problems[0] if all(type(each.get(key)) is int for each in problems)]
    if x is not None and x not in dims:
        raise HoneError(
            f"{problems[0]['op']} has no dim {x!r}: it has {', '.join(dims)}", field="x"
        )

    def count(*names: str) -> int:
        return len({tuple(each[name] for name in names) for each in problems})

    lead = x or max(dims, key=lambda dim: (count(dim), dim == "n"))
    return [dim for dim in dims if dim == lead or count(lead, dim) == count(lead) == count(dim)]


def _metric(results: list[Result], y: Metric | None) -> Metric:
    """Arithmetic is the measure of an op that can do more than one flop for each byte."""
    measured = [each for result in results for each in result.kernels]
    known = [name for name in METRICS if all(getattr(each, name) for each in measured)]
    if y is not None and y not in known:
        op = results[0].problem["op"]
        raise HoneError(f"{op} has no {y!r} to draw: it has {', '.join(known)}", field="y")
    dense = any((each.gflops or 0) > 1.01 * (each.gbytes_per_s or 0) for each in measured)
    if y is None and "gflops" in known and (dense or "gbytes_per_s" not in known):
        return "gflops"
    return y or ("gbytes_per_s" if "gbytes_per_s" in known else "time_us")


def _point(size: float, measured: Measured, metric: Metric, noisy: bool) -> Point:
    value = getattr(measured, metric)
    ends = [
        end if metric == "time_us" else value * measured.time_us / end for end in measured.ci_us
    ]
    return Point(size, value, min(*ends, value), max(*ends, value), noisy)


def _share_sizes(row: Row) -> None:
    """A panel that has times at only some of another's sizes takes that one's axis."""
    for panel in row.panels.values():
        for other in row.panels.values():
            if panel.ticks.items() < other.ticks.items():
                panel.ticks = other.ticks


def _row(results: list[Result], x: str | None, y: Metric | None) -> Row:
    row = Row(results[0].problem["op"], _metric(results, y), _axis_dims(results, x))
    for result in results:
        problem = result.problem
        rest = [
            key if value is True else f"{key} = {value}"
            for key, value in problem.items()
            if key not in ("op", "dtype", *row.dims)
        ]
        panel = row.panels[", ".join([problem["dtype"], *rest])]
        shape = tuple(problem[dim] for dim in row.dims)
        size = shape[0] if len(set(shape)) == 1 else math.prod(shape) ** (1 / len(shape))
        panel.ticks[size] = shape
        for each in result.kernels:
            by = tuple((knob, each.config[knob]) for knob in result.by if knob in each.config)
            series = Series(each.kernel, result.device, by, each.library)
            panel.lines[series].append(_point(size, each, row.metric, result.noisy))
    _share_sizes(row)
    return row


def arrange(job: Job, x: str | None, y: Metric | None) -> list[Row]:
    by_op = defaultdict(list)
    for result in job.results:
        if result.kernels:
            by_op[result.problem["op"]].append(result)
    if not by_op:
        why = next((each.message for each in job.results if each.message), f"it is {job.state}")
        raise HoneError(f"job {job.id} has no times to draw: {why}")
    return [_row(results, x, y) for results in by_op.values()]
