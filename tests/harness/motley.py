"""Jobs that have something of everything to show, and ways to put into the store what no request
can: very many rows, or names that are not names."""

import contextlib
import sqlite3

from harness.daemon import ROOT, Daemon

FOLDER = ROOT / "tests" / "kernels" / "motley"
QUICK = {"strategy": "exhaustive", "samples": 5, "calls_per_sample": 1}
MOTLEY = {"op": "copy", "kernels": ["motley"]} | QUICK
ONE = MOTLEY | {"knobs": {"tile": 1, "lanes": 1}}

# Two kernels at three sizes, and one candidate with each flaw.
SWEEP = MOTLEY | {"n": [100, 200, 400], "kernels": ["motley", "copy_plain"], "max_threads": 1}
FLAWED = MOTLEY | {"n": 50, "knobs": {"tile": 1, "lanes": 1, "flaw": [0, 1, 2, 3]}}


def edit_store(daemon: Daemon, sql: str, *values: object) -> None:
    with contextlib.closing(sqlite3.connect(daemon.state / "hone.db", timeout=30)) as store, store:
        store.execute(sql, values)


def add_trials(daemon: Daemon, job_id: int, count: int) -> None:
    """Copies of the job's first trial, with a knob `copy` that counts from 1."""
    edit_store(
        daemon,
        "WITH RECURSIVE copies(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM copies WHERE i < ?2)"
        " INSERT INTO trials"
        " (job_id, position, problem, device, kernel, config, status, time_us, message, spent_s)"
        " SELECT job_id, position, problem, device, kernel, json_set(config, '$.copy', i), status,"
        " time_us + i, message, spent_s FROM copies, trials"
        " WHERE id = (SELECT min(id) FROM trials WHERE job_id = ?1) ORDER BY i",
        job_id,
        count,
    )
