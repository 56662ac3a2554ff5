"""The commands in a pipe, against the real daemon."""

import csv
import io
import json
import os
import re
import signal
import socket

import pytest
from harness.command import ENDLESS
from harness.daemon import wait_until
from harness.winners import as_file, entry, line, send

QUICK = ("--kernels", "spin", "--strategy", "default", "--samples", 6)

# Times under 100 µs are legal only at an even size, where the search therefore takes long.
SLOW_IF_EVEN = ("--kernels", "spin", "--strategy", "exhaustive", "--knob", "us=-3000..100+1")
SLOW_IF_EVEN += ("--min-time", "50ms")


def test_bench_prints_the_job_s_address_and_its_figures(hone, honed):
    result = hone("bench", "twice", "--n", "201,202,203", *QUICK, "--verbose")
    job_id = int(re.match(rf"Job (\d+): {honed.url}/#/jobs/\1\n", result.stdout)[1])
    rows = re.findall(r"^\* spin +([\d.]+) (µs|ms) .* 1.00x +us=400 twin=0$", result.stdout, re.M)
    times_us = [float(time) * (1000 if unit == "ms" else 1) for time, unit in rows]
    found = [each["best"]["time_us"] for each in honed.job(job_id)["results"]]
    assert all(abs(shown / real - 1) < 0.001 for shown, real in zip(times_us, found, strict=True))
    assert "twice f32 n=202 on cpu" in result.stdout
    assert "Time against size" in result.stdout
    assert not re.search("[\x1b\r█░]", result.stdout)
    assert result.stderr == ""


def test_json_is_the_daemon_s_reply_alone(hone, honed):
    result = hone("bench", "twice", "--n", 210, *QUICK, "--json")
    job = json.loads(result.stdout)
    assert (job, result.stderr) == (honed.job(job["id"]), "")
    assert json.loads(hone("jobs", job["id"], "--json").stdout) == job
    for name in ("devices", "ops", "kernels", "suites", "misses", "jobs"):
        assert json.loads(hone(name, "--json").stdout).keys() == honed.get(f"/{name}").keys()
    refusal = hone("best", "add", "--n", 7, "--json", status=1).stdout
    assert json.loads(refusal)["error"]["code"] == "not_found"


def test_the_table_has_each_figure_in_its_column(hone, mock):
    def measured(kernel, time_us, **more):
        figures = {"time_us": time_us, "ci_us": [time_us * 0.99, time_us * 1.02], "samples": 20}
        rates = {"gflops": 2e6 / time_us, "gbytes_per_s": 1, "roofline": 3600 / time_us}
        return {"kernel": kernel, "config": {"t": 2}} | figures | rates | more

    ours = measured("ours\x1b[J", 4000, speedup_vs_default=1.5)
    library = measured("vendor", 5000, library=True)
    result = {"problem": {"op": "gemm", "dtype": "f32", "n": 1000}, "device": "cpu", "best": ours}
    result |= {"kernels": [ours, library], "counts": {"ok": 8, "skipped": 1}, "elapsed_s": 2}
    mock.reply = {"id": 7, "state": "done", "results": [result]}
    assert hone("jobs", 7, "--url", mock.url).stdout.splitlines()[2:] == [
        "gemm f32 n=1000 on cpu",
        "  KERNEL       TIME   95% INTERVAL  TIME/BEST  GFLOP/s"
        "  ROOFLINE  VS DEFAULT  VS LIBRARY  CONFIG",
        "* ours?[J  4.000 ms  3.960 … 4.080      1.00x    500.0"
        "       90%       1.50x       1.25x  t=2",
        "  vendor   5.000 ms  4.950 … 5.100      1.25x    400.0"
        "       72%                   1.00x  t=2",
        "  9 trials in 2.0 s, 1 skipped",
    ]


def test_several_problems_get_a_row_each(hone, mock):
    def result(position, n, time_us, **more):
        best = {"kernel": "ours", "config": {"m": ""}, "time_us": time_us, "samples": 9}
        best |= {"gflops": n, "gbytes_per_s": 1, "speedup_vs_default": 1.5}
        library = {"kernel": "vendor", "library": True, "time_us": 2 * time_us}
        subject = {"problem": {"op": "gemm", "dtype": "f32", "n": n}, "device": "cpu"}
        rest = {"position": position, "best": best, "kernels": [best, library], "elapsed_s": 1}
        return subject | rest | more

    results = [
        result(0, 8, 0.5),
        result(1, 64, 40, noisy_reason="the machine was busy"),
        result(2, 512, 1, best=None, kernels=[], message="crash\nat 0x0"),
        result(3, 512, 4000, device="cuda:0"),
    ]
    progress = {"problems": 4, "trials": 20}
    mock.reply = {"id": 7, "state": "done", "results": results, "progress": progress}
    assert hone("jobs", 7, "--url", mock.url).stdout.splitlines()[2:] == [
        "On cpu",
        "PROBLEM                        TIME  GFLOP/s  VS LIBRARY  VS DEFAULT  WINNER",
        'gemm f32 n=8               500.0 ns     8.00       2.00x       1.50x  ours m=""',
        'gemm f32 n=64             ~40.00 µs     64.0       2.00x       1.50x  ours m=""',
        "gemm f32 n=512                                                        none: crash",
        'gemm f32 n=512 on cuda:0   4.000 ms    512.0       2.00x       1.50x  ours m=""',
        "~ marks a noisy time. For the first: the machine was busy",
        "4 problems, 20 trials in 4.0 s. --verbose shows every kernel.",
    ]


def test_a_row_comes_while_the_job_runs_and_later_ones_line_up(hone, honed):
    process = hone.start("bench", "twice", "--n", "9,1000", *SLOW_IF_EVEN)
    heading, _, _, titles, first = (process.stdout.readline() for _ in range(5))
    assert first.startswith("twice f32 n=9 ")
    job = re.match(r"Job (\d+)", heading)[1]
    wait_until(lambda: honed.trials(job)[-1]["position"] == 1)
    assert honed.job(job)["state"] == "running"
    process.terminate()
    second = process.communicate()[0].splitlines()[0]
    assert second.startswith("twice f32 n=1000 ")
    assert second.index("unfinished: ") == first.index("spin") == titles.index("WINNER")


def test_a_config_is_read_as_it_is_printed(hone, mock):
    config = """mine math="" sum="long double" list='a,"b' t=2"""
    hone("bench", "gemm", "--config", config, "--no-wait", "--url", mock.url)
    knobs = {"math": "", "sum": "long double", "list": 'a,"b', "t": 2}
    assert json.loads(mock.seen[0].body)["configs"] == {"mine": knobs}
    mock.reply = {"kernel": "mine", "config": knobs}
    assert hone("best", "gemm", "--url", mock.url).stdout.endswith(f" by {config}\n")


def test_winners_lists_the_whole_store(hone, start_daemon):
    daemon = start_daemon()
    hone = hone.with_env(HONE_URL=daemon.url)
    assert "No winners yet" in hone("winners").stderr
    far = [line(daemon, "copy", {"n": n}, entry("far"), device="GPU") for n in range(1001, 0, -1)]
    gone = line(daemon, "gone", {"w": 3}, entry("gone", config={"t": 1}))
    send(daemon, as_file([*far, gone, line(daemon, "copy", {"n": 5000}, entry("near"))]))
    own, *others = (part.splitlines() for part in hone("winners").stdout.split("\n\n"))
    assert own[0].startswith("On cpu, up to ")
    assert own[1:] == [
        "PROBLEM              TIME  GB/s  STATE  WINNER",
        "copy f32 n=5000  100.0 µs  0.40  stale  near",
    ]
    rows = {part[0].rsplit("(")[-1]: part[2:] for part in others}
    assert rows["the op is not here)"] == ["gone f32 w=3  100.0 µs  t=1"]
    sizes = [row.split()[2] for row in rows["the device is not here)"]]
    assert sizes == [f"n={n}" for n in range(1, 1002)]
    listed = json.loads(hone("winners", "--json").stdout)
    assert (listed["total"], len(listed["winners"])) == (1003, 1003)
    assert listed["winners"][:1000] == daemon.get("/winners", limit=1000)["winners"]
    assert re.findall(r"n=\d+", hone("winners", "gpu", "n=64").stdout) == ["n=64"]
    assert re.findall(r"n=\d+", hone("winners", "--stale").stdout) == ["n=5000"]
    daemon.stop()
    assert "n=5000" in hone("winners", "near", "--state", daemon.state).stdout


@pytest.mark.parametrize("ignores_the_signal", [False, True])
@pytest.mark.parametrize("words", [["export"], ["kernels"], ["report", "1"], ["bench", "twice"]])
def test_a_closed_pipe_ends_the_command_quietly(hone, honed, words, ignores_the_signal):
    reader, writer = os.pipe()
    os.close(reader)
    flags = ("--n", 260, *ENDLESS) if "bench" in words else ()
    process = hone.start(*words, *flags, stdout=writer, restore_signals=not ignores_the_signal)
    os.close(writer)
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", -signal.SIGPIPE)
    assert honed.get("/jobs?limit=1")["jobs"][0]["state"] not in ("queued", "running")


def test_a_job_has_each_kernel_s_speed_up_over_its_default(honed):
    assert 2 < honed.tuned["best"]["speedup_vs_default"] < 6


def test_a_shard_times_its_part_of_an_exact_config(hone):
    flags = ("bench", "twice", "--n", "215,216", "--config", "spin us=100", "--samples", 1)
    out = hone(*flags, "--shard", "1,2").stdout
    assert re.findall(r"n=(\d+) on cpu.*\n.*\n\* spin .* us=100 ", out) == ["216"]
    assert "No problem falls to this shard" in hone(*flags, "--shard", "2,3").stdout


def test_no_winner_is_status_1_with_the_cause(hone):
    flags = ("--kernels", "mischief", "--knob", "fault=one_wrong,does_not_compile")
    result = hone("bench", "twice", "--n", 220, *flags, "--strategy", "exhaustive", status=1)
    assert re.search(r"^wrong: mischief fault=one_wrong.*\n  y\[110\] is ", result.stdout, re.M)
    assert re.search(r"^compile_error: .*\n  mischief.c:.*planted", result.stdout, re.M)
    assert "no candidate passed" in result.stderr


def test_best_is_one_line(hone):
    (answer,) = hone("best", "twice", "--n", 100).stdout.splitlines()
    assert re.fullmatch(
        r"twice f32 n=100 on cpu: [\d.]+ µs .* GFLOP/s.* by spin us=100 twin=0", answer
    )
    assert hone("best", "twice", "--n", 100, "--knob", "us").stdout == "100\n"
    assert "is spin us=100" in hone("best", "twice", "--n", 100, "--knob", "x", status=1).stderr
    near = hone("best", "twice", "--n", 101).stdout
    assert "n=101 on cpu is not tuned; the nearest is twice f32 n=100" in near
    assert "it was the first" in hone("history", "twice", "--n", 100).stdout


def test_what_is_not_tuned_gives_the_command_that_tunes_it(hone):
    query = ("twice", "--n", 230, "--max-threads", 1, "--kernel", "spin", "--exact")
    advice = hone("best", *query, status=1).stderr.split("To tune it: hone ")[1]
    hone(*advice.split(), *QUICK[2:])
    assert "by spin" in hone("best", *query).stdout


def test_source_goes_to_a_file_that_a_failure_leaves_alone(hone, mock):
    target = hone.folder / "twice.c"
    query = ("twice", "--n", 100, "--name", "doubled")
    hone("source", *query, "-o", target)
    source = target.read_text()
    assert "void doubled(" in source
    assert hone("source", *query).stdout == source
    hone("source", "add", "--n", 100, "-o", target, status=1)
    mock.bytes_withheld = 10
    assert "broke off" in hone("export", "-o", target, "--url", mock.url, status=2).stderr
    assert [path.read_text() for path in hone.folder.iterdir()] == [source]


def test_a_full_disk_is_an_error(hone):
    with open("/dev/full", "w") as full:
        process = hone.start("devices", stdout=full)
    assert "No space left" in process.communicate()[1]
    assert process.returncode == 2


def test_a_job_left_running_is_listed_watched_and_cancelled(hone, honed):
    job = hone("bench", "twice", "--n", 240, *ENDLESS, "--no-wait").stdout.strip()
    watcher = hone.start("jobs", "last", "--watch")
    assert watcher.stdout.readline().startswith(f"Job {job}:")
    wait_until(lambda: honed.job(job)["state"] == "running")
    assert re.search(rf"^ *{job}  running .* twice n=240 ", hone("jobs", "-L", 1).stdout, re.M)
    assert f"Job {job} is cancelled" in hone("cancel", f"{honed.url}/#/jobs/{job}").stdout
    assert "was cancelled" in watcher.communicate()[1]
    assert watcher.returncode == 1
    assert "there is no job 99999" in hone("cancel", 99999, status=1).stderr


def test_sigterm_cancels_the_job(hone, honed):
    process = hone.start("bench", "twice", "--n", 250, *ENDLESS)
    job = re.match(r"Job (\d+)", process.stdout.readline())[1]
    process.terminate()
    assert f"Job {job} is cancelled" in process.communicate()[0]
    assert (process.returncode, honed.job(job)["state"]) == (-signal.SIGTERM, "cancelled")


def test_misses_are_listed_and_tuned(hone, start_daemon):
    daemon = start_daemon()
    hone = hone.with_env(HONE_URL=daemon.url)
    for n in (64, 64, 64, 2**31 - 1, 2**31 - 1, 32):
        daemon.request("GET", f"/best?op={'gemm' if n > 64 else 'add'}&n={n}")
    assert re.search(r"^ +3  add f32 n=64 on cpu", hone("misses").stdout, re.M)
    quick = ("--strategy", "default", "--samples", 1)
    result = hone("misses", "--tune", *quick, status=2)
    assert "hone: gemm f32 m=2147483647" in result.stderr
    assert [daemon.get("/best", op="add", n=n)["match"] for n in (64, 32)] == ["exact"] * 2


def test_lists(hone):
    assert re.search(r"^cpu +\d+ ", hone("devices").stdout, re.M)
    assert re.search(r"^gemm +--m --n --k --trans-a ", hone("ops").stdout, re.M)
    assert re.search(r"^spin +twice +cpu +competes +us twin$", hone("kernels").stdout, re.M)
    assert "us=100,200,400,800" in hone("kernels", "twice").stdout
    assert re.search(r"^stream +STREAM", hone("suites").stdout, re.M)


def test_reports(hone, honed):
    job = honed.tuned["job"]
    rows = list(csv.DictReader(io.StringIO(hone("report", job).stdout)))
    assert [row["kernel"] for row in rows] == ["spin"] * 4
    assert json.loads(hone("report", job, "--format", "gbench").stdout)["benchmarks"]
    assert len(json.loads(hone("report", job, "--format", "t4").stdout)["results"]) == 4
    assert "gbench" in hone("report", job, "--format", "xml", status=2).stderr


def test_winners_move_through_a_pipe(hone, start_daemon):
    other = start_daemon()
    to_other = ("--url", other.url, "--token-file", other.state / "token")
    lines = hone("export").stdout
    added = hone("import", "-", *to_other, stdin=lines)
    assert added.stdout.startswith(f"added: {len(lines.splitlines())}, ")
    assert f"no such device or op: {lines.count('twice')} winner" in added.stderr
    ours, theirs = socket.socketpair()  # as Node.js and some shells give
    with ours, theirs, hone.start("import", "-", *to_other, stdin=theirs) as process:
        ours.sendall(lines.encode())
        ours.shutdown(socket.SHUT_WR)
        assert process.communicate()[0].startswith("added: 0, replaced: 0, ")
    (hone.folder / "bad.jsonl").write_text("\n{")
    assert re.search("bad.jsonl: .*line 2", hone("import", "bad.jsonl", *to_other, status=2).stderr)
