"""A job as a table."""

from typing import Any

import pandas  # type: ignore

from hone.results import Job, Json, Measured, Result, Trial

FIGURES = ["time_us", "ci_low_us", "ci_high_us", "gflops", "gbytes_per_s", "roofline"]
FIGURES += ["speedup_vs_default"]
OWN = ["device", "kernel", "library", "best", "noisy", "samples", *FIGURES]


def _row(result: Result, measured: Measured, knob_columns: dict[str, str]) -> Json:
    row = vars(measured) | {"ci_low_us": measured.ci_us[0], "ci_high_us": measured.ci_us[1]}
    row |= {"device": result.device, "best": measured == result.best, "noisy": result.noisy}
    knobs = {knob_columns[knob]: value for knob, value in measured.config.items()}
    return result.problem | {name: row[name] for name in OWN} | knobs


def tabulate(job: Job) -> Any:
    pairs = [(result, measured) for result in job.results for measured in result.kernels]
    problem = dict.fromkeys(["op", "dtype", *(key for each in job.results for key in each.problem)])
    knobs = {
        knob: f"knob_{knob}" if knob in problem or knob in OWN else knob
        for _, measured in pairs
        for knob in measured.config
    }
    rows = [_row(result, measured, knobs) for result, measured in pairs]
    frame = pandas.DataFrame(rows, columns=[*problem, *OWN, *knobs.values()])
    # A knob that only some kernels have would otherwise become a float.
    for name in [*problem, *knobs.values()]:
        values = [row.get(name) for row in rows]
        kinds = {type(value) for value in values}
        if kinds == {int, type(None)}:
            frame[name] = pandas.array(values, dtype="Int64")
        elif kinds == {bool, type(None)}:
            frame[name] = _with_default(values)
    return frame.astype(dict.fromkeys(FIGURES, float))


def _with_default(flags: list[bool | None]) -> list[bool]:
    """A problem names an option only where it is not at its default."""
    default = not next(flag for flag in flags if flag is not None)
    return [default if flag is None else flag for flag in flags]


def tabulate_trials(trials: list[Trial]) -> Any:
    own = ["status", "time_us", "message"]
    rows = [
        {f"knob_{knob}" if knob in own else knob: value for knob, value in trial.config.items()}
        | {name: getattr(trial, name) for name in own}
        for trial in trials
    ]
    return pandas.DataFrame(rows)
