"""What each release wrote (tests/fixtures/VERSION) must open whole in this one."""

import contextlib
import json
import shutil
import sqlite3
import subprocess

import pytest
from harness import winners
from harness.daemon import HONED, ROOT, Daemon

RELEASES = sorted((ROOT / "tests" / "fixtures").glob("[0-9]*"))


def as_then(now, then):
    """`now`, less the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_exports(daemon, file):
    def by_key(lines):
        fields = ("device", "op", "dtype", "shape", "options", "cache", "max_threads")
        return {json.dumps([line[field] for field in fields]): line for line in lines}

    then = by_key(json.loads(line) | {"format": None} for line in file.splitlines())
    now = by_key(line | {"format": None} for line in winners.exported(daemon))
    assert len(then) > 5
    assert as_then(now, then) == then


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def fresh(release, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("fresh")) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def upgraded(release, fresh, tmp_path_factory):
    """A daemon on the release's database, in which its CPU has been given the name of ours."""
    folder = tmp_path_factory.mktemp("upgraded")
    backup = shutil.copytree(release / "backup", folder / "backup")
    ours = winners.cpu_key(fresh)["device"]
    with contextlib.closing(sqlite3.connect(backup / "hone.db")) as database, database:
        (theirs,) = database.execute("SELECT device FROM peaks").fetchone()
        for table in "winner_keys", "peaks":
            database.execute(f"UPDATE {table} SET device = ? WHERE device = ?", (ours, theirs))
    subprocess.run([HONED, "--state", folder / "state", "--restore", backup], check=True)
    with Daemon(folder) as daemon:
        daemon.export_then = (release / "winners.jsonl").read_text().replace(theirs, ours)
        yield daemon


def test_this_version_has_its_fixtures(fresh):
    assert fresh.get("/healthz")["version"] in [folder.name for folder in RELEASES]


def test_its_jobs_trials_uploads_winners_and_history_read_as_they_did(release, upgraded):
    replies = json.loads((release / "replies.json").read_text())
    assert len(replies) > 10
    for path, then in replies.items():
        for of_this_machine in "stale", "roofline":
            then.pop(of_this_machine, None)
        assert as_then(upgraded.get(path), then) == then, path
    assert upgraded.get("/devices")["devices"][0]["peak_cache_gbytes_per_s"] > 0
    assert_exports(upgraded, upgraded.export_then)


def test_its_unfinished_job_gets_done(upgraded):
    (last,) = upgraded.get("/jobs", limit=1)["jobs"]
    assert f"job {last['id']}: resumed" in upgraded.log
    assert upgraded.finished(last["id"])["results"][0]["best"]["kernel"] == "negate_slow"


def test_trials_claim_a_device_only_if_they_recorded_one(release, upgraded):
    (last,) = upgraded.get("/jobs", limit=1)["jobs"]
    upgraded.finished(last["id"])
    assert {"identity" in trial for trial in upgraded.trials(1)} == {release.name != "0.1.0"}
    assert upgraded.trials(last["id"])[-1]["identity"] == winners.cpu_key(upgraded)["device"]


def test_its_export_is_imported_whole(release, fresh):
    file = (release / "winners.jsonl").read_bytes()
    assert winners.send(fresh, file).json["added"] == len(file.splitlines())
    cpu = fresh.get("/provenance")["devices"][0]
    if "former_identity" in cpu:  # It is in the file if the release's CPU was like this one.
        file = file.decode().replace(f'"{cpu["former_identity"]}"', f'"{cpu["identity"]}"')
    assert_exports(fresh, file)
