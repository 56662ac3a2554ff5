"""From the rounds' times to the figures, the table and the plot."""

import math
import re
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.bounds import PEAK, READ
from harness.race import LONG_CALL_S, Times, median_ratio
from harness.rivals import rival_of

from peer_table.rows import FLOOR, PEAK_FROM, PEAK_SHARE, Case, Row

OURS = "hone"
ROUNDS = 30
BOUNDS = PEAK, READ


def outclassed(times: Times, named: str | None) -> list[str]:
    """Entrants with long calls, whose best is far behind the fastest rival's usual. They cannot
    change a figure, and would take most of the time. The rival that is `named` keeps its best."""
    rivals = {name: each for name, each in times.items() if rival_of(name) not in (OURS, *BOUNDS)}

    def usual_s(among: str | None) -> float:
        series = (each for name, each in rivals.items() if among in (None, rival_of(name)))
        return min(map(statistics.median, series))

    return [
        name
        for name, series in rivals.items()
        if len(series) >= 3
        and min(series)
        > max(LONG_CALL_S, 1.3 * usual_s(named if rival_of(name) == named else None))
    ]


def ratios(times: Times) -> dict[str, float]:
    """Our speed over each rival's, at the thread count that is best for the rival."""
    found: dict[str, list[float]] = {}
    for name in times.keys() - {OURS}:
        found.setdefault(rival_of(name), []).append(median_ratio(times[name], times[OURS]))
    return {rival: min(each) for rival, each in sorted(found.items())}


@dataclass
class Standing:
    """Of a row, from those of its cases that have had all their rounds."""

    row: Row
    measured: list[tuple[Case, dict[str, float]]]

    @classmethod
    def of(cls, row: Row, records: Mapping[str, Any]) -> "Standing":
        timed = [(case, records[case.name]["times"]) for case in row.cases if case.name in records]
        done = [(c, ratios(t)) for c, t in timed if len(t.get(OURS, [])) >= ROUNDS]
        return cls(row, done)

    def over(self, counts: Callable[[str], bool]) -> list[tuple[float, Case]]:
        """For each case, the ratio to the fastest of the rivals that count."""
        found = [([r for name, r in each.items() if counts(name)], c) for c, each in self.measured]
        return [(min(each), case) for each, case in found if each]

    def points(self) -> list[tuple[float, Case]]:
        against, left_out = self.row.against, (*BOUNDS, self.row.level_with)
        return self.over(lambda name: name == against if against else name not in left_out)

    def figures(self) -> list[tuple[str, float, float]]:
        """What it is over, the figure and its target."""
        rival = self.row.against or ("fastest BLAS" if self.row.level_with else "fastest")
        found = [(rival, mean(self.points()), self.row.target)]
        if level := self.over(lambda name: name == self.row.level_with):
            found.append((str(self.row.level_with), mean(level), 1))
        return found

    def share_of_bound(self) -> float | None:
        """The winners' speed over that of their slowest yardsticks, if each has one."""
        found = [([each[name] for name in BOUNDS if name in each], c) for c, each in self.measured]
        shares = [(max(each), case) for each, case in found if each]
        return mean(shares) if len(shares) == len(self.measured) else None

    def lowest(self) -> tuple[float, Case]:
        return min(self.over(lambda name: name not in BOUNDS), key=lambda point: point[0])

    def misses(self) -> list[str]:
        """A line for each figure that is under its target."""
        if not self.points():
            return [f"{self.row.name}: not measured"]
        lowest, worst = self.lowest()
        is_near_bound = (self.share_of_bound() or 0) >= (self.row.or_share or math.inf)
        figures = [] if is_near_bound else self.figures()
        figures.append((f"its fastest rival at {worst.name}", lowest, FLOOR))
        for share, case in self.over(lambda name: name == PEAK):
            if case.size >= PEAK_FROM and not self.row.or_share:
                figures.append((f"{PEAK} at {case.name}", share, PEAK_SHARE))
        return [
            f"{self.row.name}: {figure:.2f} over {rival}, under the target of {target:g}"
            for rival, figure, target in figures
            if figure < target
        ]


def mean(points: list[tuple[float, Case]]) -> float:
    return statistics.geometric_mean(ratio for ratio, _ in points)


def figure_text(figure: float) -> str:
    return f"{figure:.{2 if figure < 10 else 1}f}"


def table(standings: list[Standing]) -> str:
    lines = [
        "| family | shapes | over | speed | share of the bound | worst shape |",
        "| --- " * 6 + "|",
    ]
    for each in standings:
        row = each.row
        shapes = ", ".join(dict.fromkeys(case.shape for case in row.cases))
        if not each.points():
            lines.append(f"| {row.title} | {shapes} | | not measured | | |")
            continue
        if len(each.measured) < len(row.cases):
            shapes += f" ({len(each.measured)} of {len(row.cases)} measured)"
        rivals, figures, _ = zip(*each.figures(), strict=True)
        lowest, case = each.lowest()
        share = each.share_of_bound()
        cells = [row.title, shapes, "; ".join(rivals), "; ".join(map(figure_text, figures))]
        cells.append(f"{share:.0%}" if share else "")
        cells.append(f"{figure_text(lowest)} at {case.name.replace('-', ' ')}")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def case_text(name: str, record: Mapping[str, Any]) -> str:
    time_us = statistics.median(record["times"][OURS]) * 1e6
    rivals = ", ".join(f"{rival} {r:.2f}" for rival, r in ratios(record["times"]).items())
    config = " ".join(f"{knob}={value}" for knob, value in record["config"].items())
    return (
        f"{name}: {time_us:.4g} us ({record['time_us']:.4g} in the daemon); over {rivals}\n"
        f"    {record['kernel']} {config}; {record['trials']} trials in {record['budget_s']:g} s"
    )


def plot(standings: list[Standing], path: Path) -> None:
    import matplotlib.pyplot as plt  # type: ignore[import]  # slow to load

    shown = [each for each in standings if each.points()]
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.32 * len(shown)), layout="constrained")
    series: dict[str, tuple[list[float], list[int]]] = {}
    for y, each in enumerate(shown):
        marks = [("drawn shape" if c.drawn else "listed shape", r) for r, c in each.points()]
        for label, x in *marks, ("geometric mean", mean(each.points())):
            series.setdefault(label, ([], []))[0].append(x)
            series[label][1].append(y)
    styles: dict[str, dict[str, Any]] = {
        "listed shape": {"s": 18, "color": "tab:blue", "alpha": 0.55},
        "drawn shape": {"s": 22, "marker": "^", "color": "tab:green", "alpha": 0.7},
        "geometric mean": {"s": 45, "marker": "D", "color": "black"},
    }
    for label in filter(series.__contains__, styles):
        axes.scatter(*series[label], label=label, **styles[label])
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xscale("log")
    ticks = [x for x in (1, 1.5, 2, 3, 5, 10, 20, 50, 100) if x <= axes.get_xlim()[1]]
    axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
    axes.minorticks_off()
    labels = [
        f"{e.row.title} (over {e.row.against})" if e.row.against else e.row.title for e in shown
    ]
    axes.set_yticks(range(len(shown)), labels)
    axes.invert_yaxis()
    axes.set_xlabel("hone's speed over the fastest rival's")
    axes.grid(alpha=0.25)
    axes.legend(loc="upper right")
    figure.savefig(path, dpi=110)


def replace_section(page: Path, name: str, text: str) -> None:
    """Between the page's lines `<!-- NAME -->` and `<!-- end -->`."""
    pattern = re.compile(f"(<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    changed, count = pattern.subn(lambda found: f"{found[1]}{text}\n", page.read_text())
    if count != 1:
        raise ValueError(f"{page} must have one section <!-- {name} -->")
    page.write_text(changed)
