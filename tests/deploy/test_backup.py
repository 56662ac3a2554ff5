"""honed --backup and --restore."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess

import pytest
from harness.command import TWICE
from harness.daemon import HONED, Daemon, wait_until
from harness.processes import descendants
from harness.uploads import negation, negator, put, send

QUICK = {"strategy": "default", "samples": 1}


def honed(state, *flags, status=0):
    argv = [HONED, "--state", state, *flags]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stderr


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.name != "lock")
    return {path: path.is_file() and path.read_bytes() for path in paths}


def sql(folder, text):
    with contextlib.closing(sqlite3.connect(folder / "hone.db")) as database:
        return database.execute(text).fetchall()


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """A daemon, killed since, and the backup that was taken while it stored a job's trials."""
    folder = tmp_path_factory.mktemp("backed up")
    daemon = Daemon(folder, "--kernels", TWICE)
    try:
        put(daemon, "/ops/negate", negation())
        put(daemon, "/kernels/negator", negator("negate"))
        daemon.tune(op="negate", n=8, **QUICK)
        daemon.winner = daemon.get("/best", op="negate", n=8)
        knobs = {"twin": list(range(1, 4000))}
        job = daemon.submit(op="twice", n=8, kernels="spin", knobs=knobs, strategy="exhaustive")
        wait_until(lambda: daemon.job(job)["progress"]["trials"])
        daemon.backup = folder / "backups" / "mon day"
        honed(daemon.state, "--backup", f"{daemon.backup}/")
        daemon.refusal = honed(daemon.state, "--restore", daemon.backup, status=1)
        assert daemon.job(job)["state"] == "running"
        daemon.tune(op="negate", n=9, **QUICK)
    finally:
        daemon.kill()
    return daemon


@pytest.fixture
def state(taken, tmp_path):
    return shutil.copytree(taken.state, tmp_path / "state")


def test_a_backup_is_whole_private_and_without_the_token(taken):
    assert sorted(os.listdir(taken.backup.parent)) == ["mon day"]
    assert sorted(os.listdir(taken.backup)) == ["hone.db", "uploads"]
    assert taken.backup.stat().st_mode & 0o077 == 0
    assert sql(taken.backup, "PRAGMA integrity_check") == [("ok",)]
    assert sql(taken.backup, "SELECT sum(trials) FROM jobs") == sql(
        taken.backup, "SELECT count(*) FROM trials"
    )


def test_a_restore_goes_back_to_that_moment_and_keeps_what_it_replaced(taken, state, tmp_path):
    assert (state / "hone.db-wal").stat().st_size > 0
    (state / "uploads" / "negator.kernel").unlink()
    before = contents(taken.backup)
    said = honed(state, "--restore", taken.backup)
    assert contents(taken.backup) == before
    (replaced,) = state.glob("replaced-*")
    assert str(replaced) in said
    assert sql(replaced, "SELECT count(*) FROM jobs") == [(3,)]
    with Daemon(tmp_path, "--kernels", TWICE) as restored:
        assert restored.token == taken.token
        assert restored.get("/best", op="negate", n=8) == taken.winner
        assert restored.get("/best", op="negate", n=9)["match"] == "nearest"
        assert "job 2: resumed" in restored.log


def test_a_restore_makes_a_new_folder_or_mends_a_ruined_one(taken, state, tmp_path):
    (state / "hone.db").write_text("ruined")
    for folder in state, tmp_path / "new":
        honed(folder, "--restore", taken.backup)
        assert sql(folder, "SELECT count(*) FROM jobs") == [(2,)]
    assert sorted(os.listdir(tmp_path / "new")) == ["hone.db", "lock", "uploads"]


def test_a_running_daemon_takes_the_winners_of_a_backup(taken, start_daemon, tmp_path):
    copy = shutil.copytree(taken.backup, tmp_path / "copy")
    winners = subprocess.check_output(
        [HONED.with_name("hone"), "export", "--local", "--state", copy]
    )
    running = start_daemon()
    put(running, "/ops/negate", negation())
    put(running, "/kernels/negator", negator("negate"))
    assert send(running, "POST", "/import", winners).json["added"] == 1
    assert running.get("/best", op="negate", n=8)["time_us"] == taken.winner["time_us"]


def test_a_restore_under_a_running_daemon_is_refused(taken):
    assert "another honed is using the state folder" in taken.refusal


def overwrite_a_page(backup):
    ((page,),) = sql(backup, "SELECT rootpage FROM sqlite_master WHERE name = 'winners'")
    ((size,),) = sql(backup, "PRAGMA page_size")
    with (backup / "hone.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda backup: (backup / "hone.db").unlink(), "No such file"),
        (lambda backup: (backup / "hone.db").write_text(""), "it is empty"),
        (lambda backup: (backup / "hone.db").write_text("{}\n" * 99), "not a database"),
        (lambda backup: os.truncate(backup / "hone.db", 10000), "malformed"),
        (overwrite_a_page, "damaged"),
        (lambda backup: sql(backup, "PRAGMA user_version = 999"), "newer hone"),
    ],
)
def test_a_spoilt_backup_changes_nothing(taken, state, tmp_path, spoil, message):
    backup = shutil.copytree(taken.backup, tmp_path / "backup")
    spoil(backup)
    before = contents(state)
    assert message in honed(state, "--restore", backup, status=1)
    assert contents(state) == before


def test_a_backup_overwrites_nothing_and_a_failed_one_leaves_nothing(taken, state, tmp_path):
    before = contents(tmp_path)
    assert "exists already" in honed(taken.backup, "--backup", state, status=1)
    assert "No such file" in honed(tmp_path / "typo", "--backup", tmp_path / "new", status=1)
    assert "not both" in honed(state, "--backup", tmp_path / "new", "--restore", state, status=2)
    assert contents(tmp_path) == before


@pytest.fixture
def stalled_backup(state, tmp_path, hang_library):
    """A process that is part of the way through a backup into the folder `backups`."""
    (tmp_path / "fdatasync").touch()
    env = os.environ | {"LD_PRELOAD": str(hang_library), "HANG_FOLDER": str(tmp_path)}
    argv = [HONED, "--state", state, "--backup", tmp_path / "backups" / "stalled"]
    with subprocess.Popen(argv, env=env, start_new_session=True) as process:
        try:
            wait_until(lambda: list(tmp_path.glob("backups/**/hone.db")))
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_backup_leaves_nothing(stalled_backup, tmp_path, number):
    os.killpg(stalled_backup.pid, number)
    assert stalled_backup.wait() == -number
    wait_until(lambda: not os.listdir(tmp_path / "backups"), 20 if number == signal.SIGKILL else 0)


def test_the_next_backup_removes_what_a_power_cut_left(stalled_backup, state, tmp_path):
    backups = tmp_path / "backups"
    (draft,) = backups.iterdir()
    honed(state, "--backup", backups / "beside it")
    assert draft.exists()
    for pid in [*descendants(stalled_backup.pid), stalled_backup.pid]:
        os.kill(pid, signal.SIGKILL)
    stalled_backup.wait()
    assert draft.exists()
    honed(state, "--backup", backups / "next")
    assert sorted(os.listdir(backups)) == ["beside it", "next"]


def test_a_settings_file_cannot_restore_at_every_start(tmp_path):
    (tmp_path / "honed.conf").write_text("restore = backup\n")
    assert "only a flag" in honed(tmp_path, "--config", tmp_path / "honed.conf", status=2)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_does_not_leave_files_that_the_service_cannot_open(taken, state):
    os.chown(state, 4663, 4663)
    assert "sudo -u '#4663'" in honed(state, "--restore", taken.backup, status=1)
