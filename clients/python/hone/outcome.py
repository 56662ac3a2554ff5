"""What hone.tune gives, for a source and for a function alike."""

from collections.abc import Callable
from typing import Any

from hone.errors import HoneError, JobFailed
from hone.extras import needing
from hone.results import Job, Trial


class Outcome:
    """The winner's `config`, `time_us` and `speedup_vs_default`, its `job` and the `trials`."""

    def __init__(self, job: Job, trials: list[Trial]) -> None:
        if not job.results or job.state != "done":
            raise HoneError(f"job {job.id} was {job.state} before it had a result")
        best = job.results[0].best
        if best is None:
            failed = next((each for each in trials if each.status not in ("ok", "skipped")), None)
            cause = f". With {failed.config}, {failed.status}: {failed.message}" if failed else ""
            failure = JobFailed(f"no config passed: {job.results[0].message}{cause}")
            failure.job = job
            raise failure
        self.job, self.trials = job, trials
        self.config: dict[str, Any] = best.config
        self.time_us, self.speedup_vs_default = best.time_us, best.speedup_vs_default

    def __repr__(self) -> str:
        return f"<Tuned {self.config}: {self.time_us:.4g} us, of {len(self.trials)} trials>"

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with a row for each trial."""
        with needing("pandas", "to_dataframe"):
            from hone.frame import tabulate_trials
        return tabulate_trials(self.trials)


class TunedFunction(Outcome):
    """Call it as the function is called, less the knobs."""

    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **self.config | kwargs)
