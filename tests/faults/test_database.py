"""A database that honed cannot use is refused, and left as it is."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness.daemon import HONED


def refusal(state):
    def contents():
        paths = (path for path in state.iterdir() if path.name not in ("hone.db-shm", "lock"))
        return {path.name: path.read_bytes() for path in paths}

    before = contents()
    command = [HONED, "--listen", "127.0.0.1:0", "--state", state]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (run.returncode, contents() == before) == (1, True)
    return run.stderr


def test_the_log_of_a_newer_version_that_was_killed_is_not_written_in(tmp_path):
    (tmp_path / "state").mkdir()
    with closing(sqlite3.connect(tmp_path / "hone.db")) as live:
        live.executescript("PRAGMA journal_mode = WAL; PRAGMA user_version = 999")
        for name in "hone.db", "hone.db-wal":
            (tmp_path / "state" / name).write_bytes((tmp_path / name).read_bytes())
    assert "newer hone" in refusal(tmp_path / "state")


@pytest.mark.parametrize("content", [b"not a database\n" * 100, b"SQLite format 3\0" + bytes(100)])
def test_a_file_that_is_no_database_is_named(tmp_path, content):
    (tmp_path / "hone.db").write_bytes(content)
    assert "hone.db: the database failed: file is not a database" in refusal(tmp_path)
