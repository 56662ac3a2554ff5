"""Under `hone run`, a program's streams, signals and exit status are its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness.daemon import wait_until

COUNTS_SIGNALS = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGRTMIN, signal.SIGTERM})
print(os.getpid(), flush=True)
signal.sigwait({signal.SIGTERM})
count = 0
while signal.sigtimedwait({signal.SIGRTMIN}, 0.2):
    count += 1
sys.exit(count)
"""


def test_the_streams_the_arguments_and_the_status_are_the_program_s(hone):
    script = 'cat; echo "$#" "$1" "${100}"; ls /proc/$$/fd; exit 7'
    done = hone("run", "--", "sh", "-c", script, "sh", "--help", *range(99), stdin="in\n", status=7)
    assert done.stdout.split() == ["in", "100", "--help", "98", "0", "1", "2"]
    assert "no call of gemm, gemv or syrk" in done.stderr
    assert "linked in statically" in done.stderr


def test_the_program_finds_no_file_of_ours_and_a_closed_stream_stays_closed(hone):
    inner = "hone run --report calls.json -- sh -c 'ls; ls /proc/$$/fd' <&-"
    assert hone("run", "--", "sh", "-c", inner).stdout.split() == ["1", "2"]
    assert (hone.folder / "calls.json").exists()


def test_a_program_with_a_sanitizer_starts(hone):
    build = ["gcc", "-fsanitize=address", "-xc", "-", "-o", hone.folder / "sanitized"]
    subprocess.run(build, input="int main(void) { return 7; }", text=True, check=True)
    hone("run", "--", "./sanitized", status=7)


def test_a_program_that_dies_of_a_signal_ends_hone_by_it(hone):
    hone("run", "--", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)


def test_a_program_that_cannot_start_has_the_shell_s_status(hone):
    assert "cannot run absent" in hone("run", "--report", "r", "--", "absent", status=127).stderr
    assert "Permission denied" in hone("run", "--", "/dev/null", status=126).stderr
    assert list(hone.folder.iterdir()) == []


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(hone, send):
    """A real-time signal is queued, so a second copy would be counted."""
    process = hone.start("run", "--", sys.executable, "-c", COUNTS_SIGNALS, start_new_session=True)
    process.stdout.readline()
    send(process.pid, signal.SIGRTMIN)
    send(process.pid, signal.SIGTERM)
    process.communicate()
    assert process.returncode == 1


def test_killing_hone_kills_the_program(hone):
    process = hone.start("run", "--", sys.executable, "-c", COUNTS_SIGNALS)
    command_line = Path(f"/proc/{int(process.stdout.readline())}/cmdline")
    process.kill()
    process.communicate()
    wait_until(lambda: not command_line.exists() or not command_line.read_bytes())


def test_a_reader_of_standard_error_that_has_gone_does_not_change_the_status(hone):
    reading, writing = os.pipe()
    os.close(reading)
    process = hone.start("run", "--", "true", stderr=writing, stdout=None)
    os.close(writing)
    assert process.wait() == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--budget", "0"], "--budget must be above 0"),
        (["--report", "absent/calls.json"], "cannot write absent/calls.json"),
        (["--save", "/dev/null/tuned"], "/dev/null"),
        (["--url", "ftp://x"], "no address of a daemon"),
        (["--local", "--url", "127.0.0.1:1"], "not both"),
        (["touch"], "hone run -- PROGRAM"),
    ],
)
def test_a_wrong_command_line_is_refused_before_the_program_runs(hone, flags, message):
    assert message in hone("run", *flags, "--", "touch", "ran", status=2).stderr
    assert not (hone.folder / "ran").exists()
