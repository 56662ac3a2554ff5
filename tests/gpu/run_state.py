"""What the parts of a run share: its daemon, its time, its failures and its output folder."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.daemon import Daemon, wait_until

from gpu.plan import Plan, Problem

# A job that has not ended this long after its budget is taken to be stuck.
OVERRUN_S = 20
# No job is started with less time than this.
LEAST_S = 5


def label(problem: Problem) -> str:
    return " ".join(f"{key}={value}" for key, value in problem.items() if value is not False)


@dataclass
class Run:
    out: Path  # for what is kept
    scratch: Path  # the daemons' folder. They share a build cache
    plan: Plan
    device: dict[str, Any]  # as /devices gives it
    flags: list[str]  # for each daemon
    part: str = ""
    ends_at_s: float = 0  # the part's end, on the monotonic clock
    failures: list[str] = field(default_factory=list)

    def left_s(self) -> float:
        return self.ends_at_s - time.monotonic()

    def has_dtype(self, dtype: str) -> bool:
        return dtype != "fp8" or bool(self.device["compute_capability"] >= 89)

    def fail(self, message: str) -> None:
        self.failures.append(message)
        print(f"FAILED: {message}")

    def keep(self, name: str, text: str) -> None:
        with (self.out / name).open("a") as file:
            file.write(text)

    @contextmanager
    def serving(self, honed: Daemon) -> Iterator[Daemon]:
        """Stops the daemon at the end, and keeps its log."""
        try:
            with honed:
                yield honed
        finally:
            self.keep("honed.log", honed.log)

    @contextmanager
    def attempt(self, honed: Daemon, name: str) -> Iterator[None]:
        """An error inside is one failure, after which the run goes on with a new daemon."""
        try:
            yield
        except Exception as error:
            self.fail(f"{name}: {type(error).__name__}: {error}")
            with suppress(Exception):
                honed.stop()
            self.keep("honed.log", honed.log)
            honed.start()

    def tune(self, honed: Daemon, request: Problem, budget_s: float) -> tuple[Any, list[Any]]:
        """The job's one result, and its trials, which are also kept."""
        request = request | {"device": self.device["name"], "budget_s": budget_s}
        job_id = honed.submit(**request)
        try:
            wait_until(
                lambda: honed.job(job_id)["state"] not in ("queued", "running") or time.sleep(0.05),
                budget_s + OVERRUN_S,
            )
        except TimeoutError:
            honed.request("DELETE", f"/jobs/{job_id}")  # or the next daemon would take it up again
            raise
        finally:
            trials = honed.trials(job_id)
            lines = (json.dumps({"part": self.part} | trial) + "\n" for trial in trials)
            self.keep("trials.jsonl", "".join(lines))
        job = honed.job(job_id)
        if job["state"] != "done":
            raise RuntimeError(job["message"])
        return job["results"][0], trials

    def fail_trials(self, problem: Problem, trials: list[Any]) -> None:
        for trial in trials:
            verdict = f"{trial['status']}: {trial['message']}"
            self.fail(f"{label(problem)}: {trial['kernel']} {trial['config']}: {verdict}")
