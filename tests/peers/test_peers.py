"""The benchmark's own logic. No speed is asserted."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from harness.bounds import PEAK, READ, bounds
from harness.daemon import ROOT
from harness.race import Entrant, Race
from harness.rivals import Rivals

sys.path.insert(0, str(ROOT / "tests" / "bench"))

from peer_table import report, rows

PROBLEMS = [
    rows.gemm(5, 7, 3),
    rows.gemm(5, 7, 3, "c64", trans_a=True),
    rows.gemm(5, 7, 3, "f64", trans_b=True),
    {"op": "syrk", "dtype": "c64", "n": 5, "k": 7, "trans_a": True},
    {"op": "gemm_batched", "dtype": "f64", "batch": 3, "m": 5, "n": 7, "k": 2},
    {"op": "gemv", "dtype": "c128", "m": 5, "n": 7},
    {"op": "gevm", "dtype": "f32", "m": 5, "n": 7},
    {"op": "transpose", "dtype": "f32", "m": 5, "n": 7},
    *({"op": op, "dtype": "f64", "n": 37} for op in ("copy", "scale", "add", "triad")),
]


def peers(*arguments):
    command = [sys.executable, ROOT / "tests" / "bench" / "peers", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def standing(row_name, **times_s):
    (row,) = (row for row in rows.all_rows(1) if row.name == row_name)
    times = {name.replace("_", "/"): [each] * report.ROUNDS for name, each in times_s.items()}
    return report.Standing.of(
        row, {case.name: {"times": times, "budget_s": 20} for case in row.cases}
    )


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda each: rows.Case(each).name)
def test_every_rival_computes_the_problem(problem, tmp_path):
    race = Race(problem, tmp_path)
    entrants = Rivals(1).entrants(race)
    assert len(entrants) >= 2
    race.check(entrants)


def test_one_wrong_element_stops_the_race(tmp_path):
    race = Race(rows.gemm(9, 9, 9), tmp_path)

    def sloppy(calls):
        race.with_numpy(calls)
        race.out[4, 5] += 1

    for repeat in sloppy, lambda _: None:
        with pytest.raises(AssertionError, match="mine gives a wrong result"):
            race.check({"NumPy": Entrant(race.with_numpy), "mine": Entrant(repeat)})


def test_the_figure_is_over_the_fastest_rival_at_its_best_thread_count():
    middle = standing("middle", hone=1, BLIS_1=3, BLIS_2=1.25, OpenBLAS_1=2)
    assert middle.figures() == [("fastest", pytest.approx(1.25), 1.4)]
    assert middle.misses() == ["middle: 1.25 over fastest, under the target of 1.4"]
    assert "| fastest | 1.25 |" in report.table([middle])


def test_the_floor_counts_rivals_that_the_target_leaves_out():
    assert not standing("transpose", hone=1, OpenBLAS_1=3, MKL_1=1).misses()
    assert standing("transpose", hone=1, OpenBLAS_1=3, MKL_1=0.9).misses()
    assert not standing("tiny", hone=1, OpenBLAS_1=2, libxsmm_1=1).misses()
    assert standing("tiny", hone=1, OpenBLAS_1=2, libxsmm_1=0.99).misses()


def test_a_bound_gives_the_rows_share_of_it_and_is_no_rival():
    middle = standing("middle", hone=1, BLIS_2=1.5, **{f"{PEAK}_1": 1.6, f"{PEAK}_2": 0.75})
    assert middle.share_of_bound() == pytest.approx(0.75)
    assert middle.figures() == [("fastest", pytest.approx(1.5), 1.4)]
    assert not middle.misses()
    assert standing("large", hone=1, BLIS_2=1.5, **{f"{PEAK}_2": 0.75}).misses()
    assert standing("middle", hone=1, BLIS_2=1.5).share_of_bound() is None


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        (rows.gemm(64, 64, 64, "i32"), PEAK),
        (rows.gemm(64, 64, 64, "c128"), PEAK),
        ({"op": "gevm", "dtype": "f32", "m": 301, "n": 333}, READ),
    ],
)
def test_a_bound_runs_on_one_thread_and_on_all(problem, kind, tmp_path):
    race = Race(problem, tmp_path)
    entrants = bounds(race, 2)
    assert set(entrants) == {f"{kind}/1", f"{kind}/2"}
    for entrant in entrants.values():
        entrant.ready()
        assert entrant.repeat(2) > 0


def test_only_slow_entrants_that_cannot_change_a_figure_leave_the_race():
    seconds = {"hone": 9, "BLIS/1": 2, "BLIS/2": 1, "MKL/2": 1.2, "NumPy/1": 5, "NumPy/2": 3}
    times = {name: [each] * 3 for name, each in seconds.items()}
    assert report.outclassed(times, None) == ["BLIS/1", "NumPy/1", "NumPy/2"]
    assert report.outclassed(times, "NumPy") == ["BLIS/1", "NumPy/1"]
    assert not report.outclassed({name: [t / 1000] * 3 for name, t in seconds.items()}, None)


def test_blis_does_not_race_with_its_plain_c_kernels_on_x86():
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("BLIS is given kernels only from AVX2 up")
    (blis,) = (each for each in Rivals(1).versions() if each.startswith("BLIS"))
    assert "generic" not in blis


def test_shapes_are_drawn_from_the_seed():
    def drawn(seed):
        return {case.name for row in rows.all_rows(seed) for case in row.cases if case.drawn}

    assert len(drawn(1)) == 31
    assert drawn(1) == drawn(1) != drawn(2)


def test_the_quick_form_has_every_row_and_tunes_for_under_half_of_its_half_hour():
    quick = [rows.thinned(row) for row in rows.all_rows(1)]
    assert all(row.cases for row in quick)
    assert all(row.cases[-1].drawn for row in quick if row.title.startswith("gemm f"))
    assert sum(len(row.cases) for row in quick) * rows.QUICK_BUDGET_S < 30 * 60 / 2


def test_a_run_is_taken_up_in_the_round_where_it_stopped(tmp_path):
    arguments = ["--folder", tmp_path, "--budget", 3, "--max-stolen", 1, "reduce-i32-32768"]
    assert peers(*arguments, "--seconds", 1).returncode == 3
    assert "reduce_simd" in peers(*arguments).stdout
    path = tmp_path / "native" / "results.json"
    results = json.loads(path.read_text())
    times = results["cases"]["reduce-i32-32768"]["times"]
    for series in times.values():
        del series[10:]
    path.write_text(json.dumps(results))
    void = peers(*arguments, "--max-stolen", -1)
    assert (void.returncode, json.loads(path.read_text())) == (3, results)
    assert "of the time was stolen" in void.stdout
    assert "(1 of 5 measured)" in peers(*arguments).stdout
    after = json.loads(path.read_text())["cases"]["reduce-i32-32768"]["times"]
    assert {name: (s[:10], len(s)) for name, s in after.items()} == {
        name: (series, 30) for name, series in times.items()
    }


def test_a_table_fills_its_own_section_of_the_page_even_if_that_is_empty(tmp_path):
    page, text = tmp_path / "page.md", "<!-- a -->\n%s<!-- end -->\n<!-- b -->\nb\n<!-- end -->\n"
    page.write_text(text % "")
    for table in "first", "second":
        report.replace_section(page, "a", table)
        assert page.read_text() == text % f"{table}\n"
