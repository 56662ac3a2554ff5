"""hone-replay, run as a user runs it, on small recorded spaces."""

import subprocess
from pathlib import Path

import pytest
from harness.daemon import BUILD

HEADER = "tile,unroll,layout,time_us"
CONFIGS = [
    (tile, unroll, layout)
    for tile in range(1, 21)
    for unroll in range(1, 11)
    for layout in ("rows", "columns")
    if unroll <= tile
]
TIMES = [
    10.5 + (tile - 13) ** 2 + (unroll - 3) ** 2 + 20 * (layout == "rows")
    for tile, unroll, layout in CONFIGS
]


def table(times: list[float]) -> str:
    rows = [",".join(map(str, (*row, time))) for row, time in zip(CONFIGS, times, strict=True)]
    return "\n".join([HEADER, *rows, ""])


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [BUILD / "bin/hone-replay", *arguments], capture_output=True, text=True, timeout=60
    )


def replay(path: Path, text: str, *flags: str, trials: int = 25, seed: int = 1) -> list[int]:
    path.write_bytes(text.encode())
    result = run(path, "--max-trials", str(trials), "--seed", str(seed), *flags)
    assert (result.returncode, result.stderr) == (0, "")
    return [int(line) for line in result.stdout.splitlines()]


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "space.csv"


@pytest.mark.parametrize("strategy", ["auto", "model", "random", "exhaustive"])
def test_it_prints_as_many_distinct_rows_as_asked_for(path: Path, strategy: str) -> None:
    rows = replay(path, table(TIMES), "--strategy", strategy)
    assert len(rows) == len(set(rows)) == 25
    assert set(rows) <= set(range(len(CONFIGS)))


@pytest.mark.parametrize("strategy", ["auto", "model", "random", "exhaustive"])
def test_it_ends_with_the_space_and_tries_failed_rows_too(path: Path, strategy: str) -> None:
    rows = replay(path, "a,b,time_us\n4,-1,\n1,2,3.5\n9,2,\n1,7,1e3\n", "--strategy", strategy)
    assert sorted(rows) == [0, 1, 2, 3]


def test_a_recording_has_no_default_config(path: Path) -> None:
    assert replay(path, table(TIMES), "--strategy", "default") == []


def test_auto_is_the_default_and_finds_the_best_row(path: Path) -> None:
    rows = replay(path, table(TIMES), trials=50)
    assert rows == replay(path, table(TIMES), "--strategy=auto", trials=50)
    assert TIMES.index(min(TIMES)) in rows


def test_the_seed_decides_the_rows(path: Path) -> None:
    rows = replay(path, table(TIMES))
    assert rows == replay(path, table(TIMES))
    assert rows != replay(path, table(TIMES), seed=2)


def test_times_of_untried_rows_have_no_effect(path: Path) -> None:
    rows = replay(path, table(TIMES))
    changed = [time if row in rows else 0.001 for row, time in enumerate(TIMES)]
    assert replay(path, table(changed)) == rows


def test_names_of_knobs_have_no_effect(path: Path) -> None:
    renamed = table(TIMES).replace(HEADER, "z,y,x,time_us")
    assert replay(path, renamed) == replay(path, table(TIMES))


def test_a_few_rows_of_a_vast_grid_are_all_found(path: Path) -> None:
    rows = [",".join([str(row)] * 9) for row in range(1, 41)]
    text = "\n".join(["a,b,c,d,e,f,g,h,time_us", *rows])
    assert sorted(replay(path, text, trials=50)) == list(range(40))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("tile", "\ufefftile"),
        ("\n", "\n\n"),
        ("\n", "\n,,,\n"),
        (",", " , "),
        ("rows", '"rows"'),
        (",rows", ".0,rows"),
    ],
)
def test_other_spellings_of_a_file_give_the_same_rows(path: Path, old: str, new: str) -> None:
    assert replay(path, table(TIMES).replace(old, new)) == replay(path, table(TIMES))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data rows"),
        ("a,time_us\n", "no data rows"),
        ("1,2\n3,4\n", "line 1: the header must"),
        ("a;time_us\n1;2\n", "with commas between them"),
        ("a,time_us\n1,2\n\n3\n", "line 4: the header has 2 columns, but this row has 1"),
        ("a,time_us\n1.5,2\n", "line 2: column 1: a knob's value must be an integer or a name"),
        ("a,time_us\n,2\n", "line 2: column 1"),
        ("a,time_us\n99999999999999999999,2\n", "line 2: column 1"),
        ("a,time_us\n1,fast\n", "line 2: time_us must be a number above 0"),
        ("a,time_us\n1,nan\n", 'not "nan"'),
        ("a,time_us\n1,-2\n", 'not "-2"'),
        ("a,time_us\n1,2\n2,2\n1,3\n", "have the same config"),
        ("a\0,\0", "not UTF-8"),
        pytest.param("k," * 33 + "time_us\n", "more than 32 knobs", id="knobs"),
        pytest.param(
            "a,time_us\n" + "".join(f"{value},1\n" for value in range(4097)),
            "more than 4096 values",
            id="values",
        ),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(path: Path, text: str, message: str) -> None:
    path.write_text(text)
    result = run(path, "--max-trials", "5", "--seed", "1")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert str(path) in result.stderr


def test_a_missing_file_and_a_folder_are_refused(path: Path) -> None:
    assert "No such file" in run(path, "--max-trials=5", "--seed=1").stderr
    assert "Is a directory" in run(path.parent, "--max-trials=5", "--seed=1").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-trials 5 --seed 1", "SPACE.csv is missing"),
        ("s.csv --seed 1", "--max-trials is missing"),
        ("s.csv --max-trials 5", "--seed is missing"),
        ("s.csv --max-trials 5 --seed", "--seed needs a value"),
        ("s.csv --max-trials 0 --seed 1", "--max-trials must be a whole number from 1"),
        ("s.csv --max-trials 5x --seed 1", 'not "5x"'),
        ("s.csv --max-trials 5 --seed -1", "--seed must be a whole number from 0"),
        ("s.csv --max-trials 5 --seed 1 --strategy modle", "model"),
        ("s.csv --max-trials 5 --seed 1 --fast", "unknown option --fast"),
        ("s.csv t.csv --max-trials 5 --seed 1", "not also t.csv"),
    ],
)
def test_bad_flags_are_refused_with_the_cause(flags: str, message: str) -> None:
    result = run(*flags.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr.splitlines()[0]


def test_help_explains_the_file_and_the_flags() -> None:
    result = run("--help")
    assert result.returncode == 0
    assert all(word in result.stdout for word in ("time_us", "--max-trials", "--strategy"))


def mean_best(path: Path, trials: int, *flags: str) -> float:
    runs = [replay(path, table(TIMES), *flags, trials=trials, seed=seed) for seed in range(10)]
    return sum(min(TIMES[row] for row in rows) for rows in runs) / len(runs)


def test_an_earlier_search_helps_if_it_is_alike_and_is_dropped_if_not(path: Path) -> None:
    earlier = path.with_name("earlier.csv")
    earlier.write_text(table([3 * time for time in TIMES]))
    assert mean_best(path, 5, "--after", str(earlier)) < 12 < mean_best(path, 5)
    earlier.write_text(table([1 / time for time in TIMES]))
    assert mean_best(path, 60, "--after", str(earlier)) < 1.05 * mean_best(path, 40)
