"""How the command reaches a daemon: its address, the token, https and --local."""

import json
import re
import signal
from pathlib import Path

import pytest
from harness.command import ENDLESS, TWICE
from harness.daemon import wait_until
from harness.tls import https_daemon


def test_with_no_daemon_it_says_how_to_start_one(hone, dead_url):
    url = dead_url.replace("//", "//me:secret@")
    error = hone("bench", "gemm", "--n", 8, "--url", url, status=2).stderr
    assert all(part in error for part in (dead_url, "honed", "--local", "HONE_URL"))
    assert "secret" not in error


@pytest.mark.parametrize(
    "form", ["localhost:{}", " HTTP://127.0.0.1:{}/\n", "127.0.0.1:{}/#/jobs/1"]
)
def test_an_address_as_people_write_it(hone, honed, dead_url, form):
    hone = hone.with_env(HONE_URL=form.format(honed.port), http_proxy=dead_url)
    assert "cpu" in hone("devices").stdout


@pytest.mark.parametrize(("status", "reply"), [(200, b"<html>"), (404, b"<html>"), (200, [1])])
def test_another_program_s_reply_is_not_taken_for_the_daemon_s(hone, mock, status, reply):
    mock.status, mock.reply = status, reply
    assert "not as honed does" in hone("best", "add", "--url", mock.url, status=2).stderr


def test_a_daemon_that_dies_leaves_word_of_the_job(hone, start_daemon):
    daemon = start_daemon("--kernels", TWICE)
    process = hone.start("bench", "twice", "--n", 8, *ENDLESS, "--url", daemon.url)
    process.stdout.readline()
    daemon.kill()
    assert "hone jobs 1 --watch" in process.communicate()[1]
    assert process.returncode == 2


def test_the_token_comes_from_the_flag_the_variable_or_the_state_folder(hone, mock, dead_url):
    def sent(command, *words):
        command(*(words or ("remove", "k")))
        return mock.seen[-1].headers["Authorization"]

    hone = hone.with_env(HONE_URL=mock.url)
    assert sent(hone) is None
    for folder, token in ((".local/state/hone", "own\n"), ("x/hone", "\ufeff xdg\r\n")):
        (hone.folder / folder).mkdir(parents=True)
        (hone.folder / folder / "token").write_text(token)
    assert sent(hone) == "Bearer own"
    assert sent(hone, "devices") is None
    assert sent(hone.with_env(XDG_STATE_HOME=hone.folder / "x")) == "Bearer xdg"
    named = hone.with_env(HONE_TOKEN="named")
    assert sent(named) == "Bearer named"
    assert sent(named, "remove", "k", "--token-file", "x/hone/token") == "Bearer xdg"
    assert "one word" in hone.with_env(HONE_TOKEN="a\r\nX: y")("remove", "k", status=2).stderr

    # The mock stands in for other machines by being the proxy, so no name is looked up.
    for host in ("node.invalid", "localhost.invalid", "127.0.0.1.invalid", "localhost@x.invalid"):
        remote = hone.with_env(HONE_URL=f"http://{host}", http_proxy=mock.url)
        assert "Bearer" not in (sent(remote) or "")
        assert ".invalid/kernels/k" in mock.seen[-1].path


def test_a_missing_token_is_asked_for(hone):
    assert "--token-file" in hone("import", "/dev/null", status=2).stderr


def test_https_is_trusted_only_with_its_certificate(hone):
    with https_daemon(hone.folder) as (url, certificate):
        assert "--cacert" in hone("devices", "--url", url, status=2).stderr
        assert "cpu" in hone("devices", "--url", url, "--cacert", certificate).stdout
        assert "cpu" in hone.with_env(HONE_CACERT=certificate)("devices", "--url", url).stdout
        assert "no.pem" in hone("devices", "--url", url, "--cacert", "no.pem", status=2).stderr


def test_local_needs_no_service_and_keeps_winners_only_when_asked(hone, dead_url):
    hone = hone.with_env(HONE_URL=dead_url, TMPDIR=hone.folder)
    problem = ("twice", "--n", 8, "--local", "--load", TWICE)
    quick = ("--kernels", "spin", "--strategy", "default", "--samples", 1)
    assert json.loads(hone("bench", *problem, *quick, "--json").stdout)["state"] == "done"
    assert list(hone.folder.iterdir()) == []
    hone("bench", *problem, *quick, "--state", "kept")
    assert "by spin" in hone("best", *problem, "--state", "kept").stdout
    assert "no folder" in hone("ops", "--local", "--load", "no folder", status=2).stderr


def is_running(pid):
    try:
        return not re.search(r"\) [ZX] ", Path(f"/proc/{pid}/stat").read_text())
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_private_daemon_does_not_outlive_the_command(hone, number):
    hone = hone.with_env(TMPDIR=hone.folder)
    process = hone.start("bench", "twice", "--n", 8, *ENDLESS, "--local", "--load", TWICE)
    url = re.search("http://[^/]+", process.stdout.readline())[0]
    worker = json.loads(hone("devices", "--json", "--url", url).stdout)["devices"][0]["worker_pid"]
    daemon = re.search(r"PPid:\s+(\d+)", Path(f"/proc/{worker}/status").read_text())[1]
    process.send_signal(number)
    process.communicate()
    wait_until(lambda: not is_running(daemon) and not is_running(worker))
    assert number == signal.SIGKILL or list(hone.folder.iterdir()) == []
