"""Flags, the settings file, and the state folder."""

import os
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness.daemon import BUILD, HONED, Daemon, wait_until


def run(*flags):
    return subprocess.run([HONED, *map(str, flags)], capture_output=True, text=True, timeout=60)


def test_help_and_version():
    usage = run("--help")
    assert usage.returncode == 0
    for text in "--listen HOST:PORT", "127.0.0.1:4663", "--state", "--kernels", "--config", "curl":
        assert text in usage.stdout
    assert run("--version").stdout.startswith("honed 0.")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--lisen", "x"], 2, 'did you mean "listen"'),
        (["--listen"], 2, "--listen needs a value"),
        (["4663"], 2, "not a flag"),
        (["--max-problems=0"], 2, "from 1 up"),
        (["--max-body-bytes", "lots"], 2, "such as 4096 or 64MiB"),
        (["--config", "/no/such/file"], 2, "/no/such/file: No such file"),
        (["--listen", "4663"], 1, "HOST:PORT"),
        (["--listen", "127.0.0.1:65536"], 1, "HOST:PORT"),
        (["--kernels", "/no/such/folder"], 1, "/no/such/folder: No such file"),
        (["--cc", "no-such-compiler"], 1, "cannot run no-such-compiler"),
        (["--state", "/dev/null/state"], 1, "cannot make the folder"),
    ],
)
def test_a_bad_flag_is_refused_with_its_cause(tmp_path, flags, status, message):
    done = run("--state", tmp_path, "--listen", "127.0.0.1:0", *flags)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_settings_file_as_people_save_it(start_daemon, kernels, tmp_path, newline):
    lines = [
        "# limits",
        "",
        "  max_problems = 2   # few",
        "Max-Body-Bytes=1 KiB",
        f'kernels = "{kernels.name}"',
        "listen = 127.0.0.1:1",
    ]
    (tmp_path / "honed.conf").write_bytes(newline.join(lines).encode("utf-8-sig"))
    honed = start_daemon("--config", tmp_path / "honed.conf")
    assert honed.port != 1
    error = honed.expect(400, "POST", "/bench", {"op": "twice", "n": [1, 2, 3]})["error"]
    assert "limit of 2" in error["message"]
    honed.expect(413, "POST", "/bench", b" " * 1025)


@pytest.mark.parametrize(
    ("line", "message"),
    [("lissen = x", 'did you mean "listen"'), ("listen", "name = value"), ("state =", "a value")],
)
def test_a_bad_setting_is_refused_with_its_line(tmp_path, line, message):
    (tmp_path / "honed.conf").write_text(f"# first\n{line}\n")
    done = run("--config", tmp_path / "honed.conf")
    assert done.returncode == 2
    assert "honed.conf:2: " in done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    ("state_home", "expected"), [("{}/xdg", "xdg/hone"), ("", ".local/state/hone")]
)
def test_the_state_goes_in_the_users_state_folder(start_daemon, tmp_path, state_home, expected):
    honed = start_daemon(env={"HOME": str(tmp_path), "XDG_STATE_HOME": state_home.format(tmp_path)})
    honed.command = honed.command[:3]
    honed.restart()
    assert (tmp_path / expected / "hone.db").exists()


def test_a_state_folder_or_a_port_in_use_is_refused(own, tmp_path):
    assert "another honed" in run("--state", own.state, "--listen", "127.0.0.1:0").stderr
    assert "in use" in run("--state", tmp_path, "--listen", f"127.0.0.1:{own.port}").stderr
    assert own.get("/healthz")["status"] == "ok"


def test_a_database_from_a_newer_version_is_refused_untouched(tmp_path):
    database = sqlite3.connect(tmp_path / "hone.db")
    database.executescript("CREATE TABLE future (x); PRAGMA user_version = 999")
    database.close()
    before = (tmp_path / "hone.db").read_bytes()
    done = run("--state", tmp_path, "--listen", "127.0.0.1:0")
    assert (done.returncode, "newer hone" in done.stderr) == (1, True)
    assert (tmp_path / "hone.db").read_bytes() == before


def test_with_little_disk_jobs_are_refused_and_winners_still_served(own):
    own.tune(op="twice", n=8, samples=1)
    own.command += ["--min-free-disk-bytes", "100000TiB"]
    own.restart()
    own.expect(507, "POST", "/bench", {"op": "twice", "n": 8})
    assert own.get("/best?op=twice&n=8")["kernel"] == "spin"


def test_a_broken_manifest_is_reported_and_the_rest_load(start_daemon, kernels):
    (kernels / "broken.json").write_text('{"name": "broken", "op": "twice", "sorce": "spin.c"}')
    honed = start_daemon("--kernels", kernels)
    (fault,) = honed.get("/kernels")["not_loaded"]
    assert 'broken.json: unknown field "sorce": did you mean "source"' in fault
    assert fault in honed.log
    assert honed.tune(op="twice", n=8, samples=1)["best"]


def test_the_worker_dies_with_the_daemon(own):
    status = Path(f"/proc/{own.worker_pid()}/stat")
    own.kill()

    def is_gone():
        try:
            return ") Z " in status.read_text()
        except OSError:
            return True

    assert wait_until(is_gone)


def test_it_keeps_to_the_cores_that_it_is_given(start_daemon):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        honed = start_daemon(env={"OMP_NUM_THREADS": "7", "OMP_PLACES": "threads"})
    finally:
        os.sched_setaffinity(0, allowed)
    assert honed.get("/devices")["devices"][0]["cores"] == 1
    assert os.sched_getaffinity(honed.worker_pid()) == {max(allowed)}


def test_an_installed_copy_finds_its_own_files(tmp_path):
    prefix = tmp_path / "my prefix"
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True
    )
    with Daemon(tmp_path) as honed:
        honed.command[0] = prefix / "bin" / "honed"
        honed.restart()
        assert Path(f"/proc/{honed.worker_pid()}/exe").resolve().is_relative_to(prefix)
        assert honed.tune(op="gemm", n=8, kernels="gemm_tiled", strategy="default")["best"]
