"""What a person sees, on an emulated terminal."""

import re
import signal

from harness.command import ENDLESS, TWICE, Terminal, frozen


def test_a_bar_with_the_best_so_far_gives_way_to_the_table(hone):
    flags = ("--kernels", "spin", "--knob", "twin=1..4000+1", "--budget", 1.5)
    with Terminal(hone, "bench", "twice", "--n", 300, *flags, columns=80) as terminal:
        terminal.wait_for(r"█+░*  problem 1 of 1, \d+ trials?, ETA 0:0\d$")
        terminal.wait_for(r"^  twice f32 n=300: best so far [\d.]+ [µm]s spin us=")
        assert terminal.finish() == 0
        assert not re.search("[█░]|so far", terminal.text)
        lines = terminal.text.splitlines()
        row = next(i for i, line in enumerate(lines) if line.startswith("* spin"))
        assert lines[row - 1].index("TIME") + 4 == re.search("[µm]s", lines[row]).end()
        assert terminal.screen.buffer[row][2].fg == "green"


def test_ctrl_c_cancels_the_job_and_shows_what_it_found(hone, honed):
    with Terminal(hone, "bench", "twice", "--n", 310, *ENDLESS) as terminal:
        terminal.wait_for("best so far")
        terminal.press_ctrl_c()
        assert terminal.finish() == -signal.SIGINT
        job = re.search(r"Job (\d+) is cancelled", terminal.text)[1]
        assert re.search(r"^\* spin +[\d.]+ [µm]s", terminal.text, re.M)
        assert "░" not in terminal.text
    assert honed.job(job)["state"] == "cancelled"


def test_ctrl_c_does_not_reach_the_private_daemon_first(hone):
    local = ("--local", "--load", TWICE)
    with Terminal(hone, "bench", "twice", "--n", 8, *ENDLESS, *local) as terminal:
        terminal.wait_for("best so far")
        terminal.press_ctrl_c()
        terminal.finish()
        assert "* spin" in terminal.text


def test_ctrl_c_ends_a_watch_and_not_its_job(hone, honed):
    job = hone("bench", "twice", "--n", 320, *ENDLESS, "--no-wait").stdout.strip()
    with Terminal(hone, "jobs", job, "--watch") as terminal:
        terminal.wait_for("trials?, ")
        terminal.press_ctrl_c()
        assert terminal.finish() == -signal.SIGINT
    state = honed.job(job)["state"]
    hone("cancel", job)
    assert state == "running"


def test_a_second_ctrl_c_leaves_a_daemon_that_hangs(hone, start_daemon):
    daemon = start_daemon()
    with Terminal(hone, "bench", "add", "--n", 8, "--url", daemon.url) as terminal:
        terminal.wait_for("░")
        with frozen(daemon):
            terminal.press_ctrl_c()
            terminal.wait_for(r"\A[^░]*\Z")
            terminal.press_ctrl_c()
            assert terminal.process.wait(20) == -signal.SIGINT


def test_no_color_is_obeyed_and_a_narrow_window_breaks_no_row(hone, honed):
    with Terminal(hone.with_env(NO_COLOR=1), "jobs", honed.tuned["job"], columns=60) as terminal:
        terminal.finish()
        assert re.search(r"^\* spin .*x\n    us=100 twin=0$", terminal.text, re.M)
        assert re.search(r"^  KERNEL .* VS DEF$", terminal.text, re.M)
        assert b"\x1b" not in terminal.raw


def test_rows_are_cut_to_the_window_and_leave_nothing_of_the_bar(hone):
    flags = ("--kernels", "spin", "--strategy", "default", "--min-time", "300ms")
    with Terminal(hone, "bench", "twice", "--n", "330,3300", *flags, columns=60) as terminal:
        assert terminal.finish() == 0
        rows = re.findall(r"^twice f32 n=(\d+) .* spin( us=400)? …$", terminal.text, re.M)
        assert [n for n, _ in rows] == ["330", "3300"]
        assert terminal.text.count("PROBLEM") == 1
        assert not re.search("[█░]|so far", terminal.text)
