"""Imports and exports that are too long for one transaction, one request or one line."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from harness.daemon import BUILD, wait_until
from harness.winners import as_file, cpu_key, entry, export, line, send

SPIN = {"us": 100, "twin": 0}


def many(daemon, count):
    key, winner = cpu_key(daemon), entry("spin", config=SPIN)
    return as_file(line(daemon, "twice", {"n": n}, winner, **key) for n in range(1, count + 1))


def count(daemon):
    return daemon.get("/winners", limit=1)["total"]


def hone(daemon, *arguments):
    flags = "--url", daemon.url, "--token-file", daemon.state / "token"
    command = [BUILD / "bin" / "hone", *arguments, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_request_that_waits_for_the_database_holds_up_no_other(own):
    """While another program has the database locked, more jobs wait than there are HTTP threads."""
    send(own, many(own, 1))
    body = {"op": "twice", "n": 8, "kernels": "spin", "max_trials": 1, "samples": 1, "wait": False}
    with (
        closing(sqlite3.connect(own.state / "hone.db")) as database,
        ThreadPoolExecutor(24) as pool,
    ):
        database.execute("BEGIN IMMEDIATE")
        jobs = [pool.submit(own.request, "POST", "/bench", body) for _ in range(24)]
        wait_until(lambda: any(job.done() for job in jobs))  # It gave up after a second.
        for path in ["/best?op=twice&n=1", "/winners", "/metrics", "/jobs", "/export"] * 2:
            own.get(path)
        waiting = sum(not job.done() for job in jobs)
        database.rollback()
    assert waiting > 16


def test_a_long_import_lets_a_job_in_and_is_finished_after_a_kill(own):
    file = many(own, 12_000)

    def start_import():
        with suppress(OSError):
            send(own, file)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(start_import)
        wait_until(lambda: count(own))
        own.submit(op="twice", n=8, dtype="f64", kernels="spin", max_trials=1, store=False)
        part = count(own)
        own.kill()
    own.start()
    assert part < count(own) == 12_000
    assert not list(own.state.glob("import-*"))

    reply = own.request("GET", "/export")
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert [json.loads(each)["shape"]["n"] for each in reply.text.splitlines()[::999]] == list(
        range(1, 12_001, 999)
    )


def test_a_fault_late_in_a_long_import_leaves_nothing(own):
    reply = send(own, many(own, 1000) + b"{oops}\n")
    assert reply.json["error"]["message"].startswith("nothing was imported: line 1001: ")
    assert (count(own), list(own.state.glob("import-*"))) == (0, [])


def test_the_command_imports_a_file_of_more_than_a_request_may_hold(own, tmp_path):
    path = tmp_path / "winners.jsonl"
    padded = b"".join(each.rjust(2**19) for each in many(own, 140).splitlines(keepends=True))
    path.write_bytes(padded + b"{oops}\n")
    refused = hone(own, "import", path)
    assert "nothing was imported: line 141: " in refused.stderr
    assert (refused.returncode, count(own)) == (2, 0)

    path.write_bytes(padded)
    counts = json.loads(hone(own, "import", path, "--json").stdout)
    assert counts == {"added": 140, "replaced": 0, "kept": 0, "foreign": 0}


def test_a_problem_with_very_many_kernels_is_exported_as_a_line_that_can_be_imported(own):
    config = {f"{'knob' * 10}{i}": i for i in range(16)}
    for first in 0, 600:
        entries = [entry(f"k{i}", config=config) for i in range(first, first + 600)]
        assert send(own, as_file([line(own, "twice", {"n": 8}, *entries)])).status == 200
    file = export(own)
    assert len(json.loads(file)["runners_up"]) > 600
    assert send(own, file).json["kept"] == 1
