"""A job's progress, as one line of standard error that is written over."""

import shutil
import sys
import time

from hone.results import Job

WIDTH = 20


def describe(job: Job, elapsed_s: float) -> str:
    done, problems = job.progress.problems_done, job.progress.problems
    filled = WIDTH * done // max(problems, 1)
    line = f"job {job.id} [{'#' * filled:.<{WIDTH}}] {done}/{problems}"
    line += f", {job.progress.trials} trials, {elapsed_s:.0f} s"
    if job.state != "running":
        return f"{line}, {job.state}"
    best = job.results[-1].best if job.results else None
    return f"{line}; last: {best.kernel}, {best.time_us:.4g} us" if best else line


class Bar:
    def __init__(self, wanted: bool | None) -> None:
        if wanted is None:
            wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.shown = wanted
        self._started_s = time.monotonic()
        self._length = 0

    def __enter__(self) -> "Bar":
        return self

    def show(self, job: Job) -> None:
        if self.shown:
            line = describe(job, time.monotonic() - self._started_s)
            line = line[: shutil.get_terminal_size((120, 24)).columns - 1]
            print(f"\r{line:{self._length}}", end="", file=sys.stderr, flush=True)
            self._length = len(line)

    def __exit__(self, *_: object) -> None:
        if self._length:
            print(file=sys.stderr)
