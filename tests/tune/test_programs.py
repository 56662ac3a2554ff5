"""hone tune -- COMMAND. Most commands here print their own figure, so that no test is timed."""

import json
import signal

import pytest
from harness.daemon import wait_until
from harness.processes import is_running

ALL = ("--strategy", "exhaustive", "--samples", 2)
METRIC = ("--metric", r"cost ([\d.]+)")


@pytest.fixture
def tune(hone, honed):
    def run(*words, status=0):
        job = json.loads(hone("tune", "--json", *ALL, *words, status=status).stdout)
        return job["results"][0] | {"trials": honed.trials(job["id"])}

    return run


def statuses(result, knob):
    return {trial["config"][knob]: trial["status"] for trial in result["trials"]}


def test_the_quickest_run_wins_and_its_command_is_printed(hone):
    done = hone("tune", "--knob", "s=0.3,0.001", *ALL, "--", "WORD=a b", "sleep", "{s}")
    assert done.stdout.endswith("The best: WORD='a b' sleep 0.001\n")


@pytest.mark.parametrize(("flags", "level", "metric"), [((), 1, 1e8), (("--maximize",), 3, 3e8)])
def test_a_metric_is_the_figure_whatever_its_size(tune, honed, flags, level, metric):
    script = ("sh", "-c", "echo cost 5; echo cost ${level}00000000")
    result = tune("--knob", "level=1..3+1", *METRIC, *flags, "--budget", 20, "--", *script)
    assert result["counts"] == {"ok": 3}
    best = honed.get("/best", op=result["problem"]["op"])
    assert (best["config"], best["metric"]) == ({"level": level}, pytest.approx(metric))
    assert "exit status" in best["checked"]


def test_values_arrive_as_typed_and_no_shell_reads_them(tune, tmp_path):
    values = ["1.50", "007", "true", "-1", "a b", "$(touch x);`touch x`", "it's"]
    script = """printf '%s\\n' {v} "{v}" '{v}' >> built"""
    command = ("sh", "-c", 'printf "%s\\n" "$1" "$v" >> ran', "-", "{v}")
    tune("--knob", f"v={','.join(values)}", "--build", script, "--", *command)
    assert sorted((tmp_path / "built").read_text().splitlines()) == sorted(values * 3)
    assert set((tmp_path / "ran").read_text().splitlines()) == set(values)
    assert not (tmp_path / "x").exists()


def test_failures_cost_one_trial_and_leave_no_process(tune, tmp_path):
    script = """case $how in
        fails) echo it is broken >&2; exit 3;;
        hangs) sleep 600 & echo $! > pid; wait;;
        *) echo $how;; esac"""
    flags = ("--knob", "how=fails,hangs,lies,right", "--timeout", 1, "--check", "grep -q right")
    result = tune(*flags, "--", "sh", "-c", script)
    wanted = {"fails": "crash", "hangs": "timeout", "lies": "wrong", "right": "ok"}
    assert statuses(result, "how") == wanted
    assert "status 3, after printing: it is broken" in result["trials"][0]["message"]
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))


@pytest.mark.parametrize(
    ("output", "command", "is_once"),
    [
        ("out_{a}", ("cat", "out_{a}"), True),
        ("out", ("cat", "out"), True),
        ("hidden", ("sh", "-c", "cat hidden"), False),
    ],
)
def test_each_config_runs_with_its_own_build(tune, tmp_path, output, command, is_once):
    build = f"echo {{a}} >> log; test {{a}} != 9 && echo cost {{a}} > {output}"
    flags = ("--knob", "a=3,2,9,4", "--knob", "B=1,2", "--build", build, "--by", "a", *METRIC)
    result = tune(*flags, "--", *command)
    assert {each["config"]["a"]: each["metric"] for each in result["kernels"]} == {2: 2, 3: 3, 4: 4}
    assert (tmp_path / output.format(a=2)).read_text() == "cost 2\n"
    assert statuses(result, "a")[9] == "compile_error"
    built = [line for line in (tmp_path / "log").read_text().split() if line != "9"]
    assert (sorted(built) == ["2", "3", "4"]) == is_once


def test_a_killed_command_frees_the_device_and_the_next_goes_on(hone, honed, tmp_path):
    script = "echo $a >> log; test $(sort -u log | wc -l) = 3 -a ! -e go && sleep 600; echo cost $a"
    words = ("tune", "--knob", "a=1..5+1", *METRIC, *ALL, "--json", "--", "sh", "-c", script)
    log = tmp_path / "log"
    with hone.start(*words) as process:
        wait_until(lambda: log.exists() and len(set(log.read_text().split())) == 3)
        process.send_signal(signal.SIGKILL)
    killed = honed.finished(honed.get("/jobs")["jobs"][0]["id"])
    assert (killed["state"], killed["progress"]["trials"]) == ("cancelled", 2)
    (tmp_path / "go").touch()
    job = json.loads(hone(*words).stdout)
    kept, trials = honed.trials(killed["id"]), honed.trials(job["id"])
    assert [x["elapsed_s"] for x in trials[:2]] == [x["elapsed_s"] for x in kept]
    assert job["results"][0]["counts"] == {"ok": 5}


def test_a_changed_program_makes_its_winner_stale(tune, hone, honed, tmp_path):
    program = tmp_path / "program"
    program.write_text("#!/bin/sh\necho cost 1\n")
    program.chmod(0o755)
    op = tune(*METRIC, "--", "./program")["problem"]["op"]
    assert honed.get("/best", op=op)["stale"] is None
    program.write_text("#!/bin/sh\necho cost 2\n")
    tune(*METRIC, "--no-store", "--", "./program")
    assert "source changed" in honed.get("/best", op=op)["stale"]
    assert "a client runs" in hone("bench", op, "--device", "cpu", status=2).stderr
    assert "no source" in honed.expect(400, "GET", f"/best/source?op={op}")["error"]["message"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--",), "name a program"),
        (("--", "no-such-program"), "no such program"),
        (("--", "sleep 1"), "no quotes"),
        (("--metric", "(", "--", "true"), "--metric"),
        (("--maximize", "--", "true"), "--metric"),
        (("--call", "void f()", "--", "true"), "for a source"),
        (("f.c", "--build", "make"), "for a command"),
    ],
)
def test_a_mistake_is_named(hone, words, cause):
    assert cause in hone("tune", *words, status=2).stderr
