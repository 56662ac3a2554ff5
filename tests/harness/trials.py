"""Many quick trials, and a look at the database that they leave."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

# The fields of a request whose trials take a fraction of a millisecond each.
CHEAP: dict[str, Any] = {
    "op": "twice",
    "device": "cpu",
    "kernels": "cheap",
    "strategy": "exhaustive",
    "samples": 3,
    "calls_per_sample": 1,
    "timeout_s": 300,
}

CHECKS = [
    "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    "SELECT * FROM pragma_foreign_key_check",
    "SELECT 'a wrong count of trials', id FROM jobs"
    " WHERE trials != (SELECT count(*) FROM trials WHERE job_id = jobs.id)",
    "SELECT 'done, with results missing', id FROM jobs WHERE state = 'done'"
    " AND problems != (SELECT count(*) FROM results WHERE job_id = jobs.id AND complete)",
    "SELECT 'a winner with no history', key_id FROM winners"
    " WHERE key_id NOT IN (SELECT key_id FROM winner_history)",
]


def read_database(state: Path, sql: str) -> list[Any]:
    """It changes nothing, so a daemon that was killed must still recover the log itself."""
    with closing(sqlite3.connect((state / "hone.db").as_uri() + "?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchall()


def database_faults(state: Path) -> list[Any]:
    return [row for sql in CHECKS for row in read_database(state, sql)]
