"""Draws a job. It leaves pyplot and matplotlib's settings alone, so it needs no display."""

import io
import math
import statistics
import textwrap
from collections import defaultdict
from typing import Any

from matplotlib import colors, ticker  # type: ignore
from matplotlib.figure import Figure  # type: ignore
from matplotlib.lines import Line2D  # type: ignore

from hone.chart import METRICS, Panel, Row, Series, arrange
from hone.errors import HoneError
from hone.results import Job, Json, Metric

# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
COLOURS += ["#6a3d9a", "#8c564b", "#8a8a00", "#e7298a", "#17807e", "#555555"]
LIBRARY_COLOURS = ["#111111", "#8a8a8a", "#4f6d7a", "#a67c52"]
MARKERS = "os^Dv<>pdh*P"
INTERVAL = {"fmt": "none", "elinewidth": 0.8, "capsize": 2, "capthick": 0.8, "alpha": 0.6}
MOST_COLUMNS, MOST_PANELS, MOST_TICKS, LEGEND_ROWS = 4, 64, 11, 13
INTERVAL_SAMPLES, CAPTION_LETTERS_PER_INCH = 6, 14
# The ticks of each decade, for an axis whose ends differ by more than this factor.
VALUE_TICKS = [
    (3000, (1,)),
    (8, (1, 2, 5)),
    (3, (1, 1.5, 2, 3, 5, 7)),
    (1, (1, 1.2, 1.4, 1.7, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 9)),
]
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Plot(Figure):  # type: ignore
    """A Figure that a notebook shows even if pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def _in_order(by: tuple[tuple[str, float | str], ...]) -> Any:
    return [(knob, isinstance(value, str), value) for knob, value in by]


def _ranked(row: Row) -> list[Series]:
    """The kernels by how far they are behind the fastest on average; their `by` values in order."""
    sign = 1 if row.metric == "time_us" else -1
    costs: dict[tuple[str, float], dict[tuple[str, str], float]] = defaultdict(dict)
    for name, panel in row.panels.items():
        for series, points in panel.lines.items():
            for point in points:
                rivals, key = costs[name, point.size], (series.kernel, series.device)
                rivals[key] = min(sign * math.log(point.value), rivals.get(key, math.inf))
    lags = defaultdict(list)
    for rivals in costs.values():
        for key, cost in rivals.items():
            lags[key].append(cost - min(rivals.values()))
    merit = {key: statistics.fmean(each) for key, each in lags.items()}
    every = dict.fromkeys(series for panel in row.panels.values() for series in panel.lines)

    def place(series: Series) -> Any:
        return (
            merit[series.kernel, series.device],
            series.kernel,
            series.device,
            _in_order(series.by),
        )

    return sorted(every, key=place)


def _styles(row: Row) -> dict[Series, Json]:
    """A hue for each kernel, and a shade and a marker for each `by` value. Libraries are dashed."""
    ranked = _ranked(row)
    families = list(dict.fromkeys((each.kernel, each.device, each.library) for each in ranked))
    steps = sorted({each.by for each in ranked if each.by}, key=_in_order)
    styles = {}
    for index, (kernel, device, library) in enumerate(families):
        palette = LIBRARY_COLOURS if library else COLOURS
        hue = palette[sum(other[2] == library for other in families[:index]) % len(palette)]
        members = [each for each in ranked if (each.kernel, each.device) == (kernel, device)]
        is_shared = sum(other[0] == kernel for other in families) > 1
        for series in members:
            step = steps.index(series.by) if series.by else index
            pale = 0.55 * (1 - step / (len(steps) - 1)) if series.by and len(steps) > 1 else 0
            words = [f"{kernel} on {device}" if is_shared else kernel]
            styles[series] = {
                "label": ", ".join(words + [f"{knob} = {value}" for knob, value in series.by]),
                "color": [part + (1 - part) * pale for part in colors.to_rgb(hue)],
                "marker": MARKERS[step % len(MARKERS)],
                "linestyle": "--" if library else "-",
                "linewidth": 1.5,
                "markersize": 4.5,
                "zorder": 3 - index / len(families),
            }
    return styles


def _tick_label(shape: tuple[int, ...], as_power: bool) -> str:
    if len(set(shape)) > 1:
        return "\n\N{MULTIPLICATION SIGN}".join(map(str, shape))
    power = str(shape[0].bit_length() - 1).translate(SUPERSCRIPTS)
    return f"2{power}" if as_power else f"{shape[0]:,}" if shape[0] > 9999 else str(shape[0])


def _draw_sizes(axes: Any, row: Row, panel: Panel) -> None:
    """The sizes that were timed are the ticks, less those that would collide."""
    sizes, shapes = sorted(panel.ticks), panel.ticks.values()
    as_power = sizes[-1] > 9999 and all(shape[0].bit_count() == 1 for shape in shapes)
    labels = {size: _tick_label(panel.ticks[size], as_power) for size in sizes}
    widest = max(len(part) for label in labels.values() for part in label.split())
    gap = (sizes[-1] / sizes[0]) ** (max(widest, 4) / 4 / MOST_TICKS)
    shown = sizes[:1]
    for size in sizes[1:]:
        if size >= shown[-1] * gap:
            shown.append(size)
    axes.set_xticks(shown, [labels[size] for size in shown])
    margin = max(1.1, (sizes[-1] / sizes[0]) ** 0.05)
    axes.set_xlim(sizes[0] / margin, sizes[-1] * margin)
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    is_square = all(len(set(shape)) == 1 for shape in shapes)
    axes.set_xlabel((" = " if is_square else " \N{MULTIPLICATION SIGN} ").join(row.dims))


def _draw_values(axes: Any, row: Row) -> None:
    """One range for all of an op's panels, which the medians decide: an interval may be huge."""
    lines = [line for panel in row.panels.values() for line in panel.lines.values()]
    values = [point.value for line in lines for point in line]
    margin = max(1.15, (max(values) / min(values)) ** 0.06)
    low, high = min(values) / margin, max(values) * margin
    axes.set_ylim(low, high)
    steps = next(steps for least_span, steps in VALUE_TICKS if high / low > least_span)
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=steps, numticks=30))
    axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())


def _draw_panel(axes: Any, row: Row, panel: Panel, styles: dict[Series, Json]) -> None:
    axes.set(xscale="log", yscale="log")
    for series, style in styles.items():
        if not (points := sorted(panel.lines.get(series, []))):
            continue
        sizes, colour = [each.size for each in points], style["color"]
        values = [each.value for each in points]
        below = [each.value - each.low for each in points]
        above = [each.high - each.value for each in points]
        axes.plot(sizes, values, **style)
        axes.errorbar(sizes, values, [below, above], ecolor=colour, **INTERVAL)
        if noisy := [(each.size, each.value) for each in points if each.noisy]:
            hollow = {"linestyle": "", "markerfacecolor": "white", "label": "_noisy"}
            axes.plot(*zip(*noisy, strict=True), **style | hollow)
    _draw_sizes(axes, row, panel)
    _draw_values(axes, row)
    axes.grid(color="#e4e4e4", linewidth=0.7)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(which="both", labelsize=8.5, color="#777777")


def _draw_row(cells: list[Any], row: Row, columns: int) -> None:
    styles, unit_before = _styles(row), None
    for index, (axes, (name, panel)) in enumerate(zip(cells, row.panels.items(), strict=False)):
        _draw_panel(axes, row, panel, styles)
        axes.set_title(f"{row.op}, {name}", fontsize=10.5, loc="left")
        is_integer = row.metric == "gflops" and name.startswith("i")
        unit = "Gop/s" if is_integer else METRICS[row.metric]
        if index % columns == 0 or unit != unit_before:
            axes.set_ylabel(unit)
        unit_before = unit
    # In a short row the legend takes the first empty cell, and so moves no other row's panels.
    has_room = len(row.panels) < columns
    for axes in cells[len(row.panels) + has_room :]:
        axes.remove()
    home = cells[min(len(row.panels), columns - 1)]
    home.axis("off" if has_room else "on")
    home.legend(
        handles=[Line2D([], [], **style) for style in styles.values()],
        loc="upper left",
        bbox_to_anchor=(0 if has_room else 1.03, 1),
        ncol=math.ceil(len(styles) / LEGEND_ROWS),
        fontsize=8.5,
        frameon=False,
        handlelength=2.8,
        borderaxespad=0,
    )


def _legend_inches(row: Row) -> float:
    labels = [style["label"] for style in _styles(row).values()]
    return math.ceil(len(labels) / LEGEND_ROWS) * (0.6 + 0.068 * max(map(len, labels)))


def _caption(job: Job, width_inches: float) -> str:
    names = dict.fromkeys(result.device for result in job.results)
    devices = " and ".join(job.models.get(name, name) for name in names)
    words = [f"Medians with 95% intervals, on {devices}."]
    if any(each.samples < INTERVAL_SAMPLES for result in job.results for each in result.kernels):
        words.append(f"Under {INTERVAL_SAMPLES} samples, a bar is their range.")
    if any(result.noisy and result.kernels for result in job.results):
        words.append("Hollow marks are noisy.")
    if missing := job.progress.problems - sum(bool(result.kernels) for result in job.results):
        words.append(f"No time for {missing} of the {job.progress.problems} problems.")
    return textwrap.fill(" ".join(words), int(width_inches * CAPTION_LETTERS_PER_INCH))


def draw(job: Job, x: str | None, y: Metric | None, title: str | None) -> Any:
    rows = arrange(job, x, y)
    if (panels := sum(len(row.panels) for row in rows)) > MOST_PANELS:
        raise HoneError(
            f"job {job.id} would need {panels} panels, and the limit is {MOST_PANELS}: "
            "draw it from to_dataframe()"
        )
    columns = min(MOST_COLUMNS, max(len(row.panels) for row in rows))
    heights = [math.ceil(len(row.panels) / columns) for row in rows]
    width, height = (5.6, 4.0) if panels == 1 else (4.2, 3.1) if columns <= 2 else (3.3, 3.0)
    size = (width * columns + max(map(_legend_inches, rows)) + 0.6, height * sum(heights) + 0.6)
    figure = Plot(figsize=size, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.08, h_pad=0.08)
    grid = figure.subplots(sum(heights), columns, squeeze=False)
    for index, row in enumerate(rows):
        top = sum(heights[:index])
        _draw_row(list(grid[top : top + heights[index]].flat), row, columns)
    if title := title or (job.request or {}).get("suite"):
        figure.suptitle(title, x=0.008, ha="left", fontsize=13, fontweight="bold")
    figure.supxlabel(_caption(job, size[0]), x=0.008, ha="left", fontsize=8.5, color="#555555")
    return figure
