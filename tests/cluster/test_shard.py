"""`shard`, with which several daemons each take a part of one request."""

import json
import subprocess

import pytest
from harness.daemon import BUILD, ROOT, Daemon
from harness.emulator import KERNELS, emulated, needs_toolkit

QUICK = {"kernels": "cheap", "strategy": "default", "samples": 1, "calls_per_sample": 1}
REQUESTS = [{"op": "twice", "n": [8, 9, 10]}, {"op": "twice", "n": [10, 11, 12]}]


@pytest.fixture(scope="module")
def honed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    (folder / "mine" / "suites").mkdir(parents=True)
    suite = {"name": "both", "description": "They share a size.", "requests": REQUESTS}
    (folder / "mine" / "suites" / "both.json").write_text(json.dumps(suite))
    twice = ROOT / "tests" / "kernels" / "twice"
    with Daemon(folder, "--kernels", twice, "--kernels", folder / "mine") as daemon:
        yield daemon


def sizes(job):
    assert job["state"] == "done"
    assert job["progress"]["problems"] == len(job["results"])
    return [result["problem"]["n"] for result in job["results"]]


def test_a_shard_takes_every_nth_problem(honed):
    jobs = [honed.bench(op="twice", n=[1, 2, 3, 4, 5], shard=[i, 3], **QUICK) for i in range(3)]
    assert [sizes(job) for job in jobs] == [[1, 4], [2, 5], [3]]


def test_a_suite_is_counted_through_and_a_repeated_problem_counts_once(honed):
    jobs = [honed.bench(suite="both", shard=[i, 2], **QUICK) for i in range(2)]
    assert [sizes(job) for job in jobs] == [[8, 10, 12], [9, 11]]


@needs_toolkit
def test_a_problem_takes_all_its_devices_with_it(start_daemon):
    node = start_daemon("--kernels", KERNELS, env=emulated(devices=1))
    job = node.bench(op="duplicate", n=[1, 2, 3], device="all", shard=[1, 2], budget_s=0.001)
    subjects = [(result["problem"]["n"], result["device"]) for result in job["results"]]
    assert subjects == [(2, "cpu"), (2, "cuda:0")]


def test_a_shard_with_no_problem_is_done(honed):
    job = honed.bench(op="twice", n=[1, 2], shard=["2", 3.0], **QUICK)
    assert sizes(job) == []
    assert honed.request("GET", f"/jobs/{job['id']}/report?format=csv").status == 200


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        ([4, 4], "counted from 0, so the last of 4 is [3, 4]"),
        ([-1, 4], "-1"),
        ([0, 0], "1"),
        ([0.5, 2], "0.5"),
        ([1], "two numbers"),
        ([0, 1, 2], "two numbers"),
        ("0/4", "[0, 4]"),
        ({"i": 0, "n": 4}, "two numbers"),
    ],
)
def test_a_bad_shard_is_refused(honed, shard, cause):
    for request in ({"op": "twice", "n": 4}, {"suite": "both"}):
        error = honed.expect(400, "POST", "/bench", request | QUICK | {"shard": shard})["error"]
        assert error["field"] == "shard"
        assert cause in error["message"]


@pytest.mark.parametrize(("shard", "wanted"), [("1,2", [21, 23]), ("99,100", [])])
def test_the_command_has_the_flag(honed, shard, wanted):
    flags = f"--n 20..23+1 --kernels cheap --strategy default --samples 1 --shard {shard}"
    command = [BUILD / "bin" / "hone", "bench", "twice", "--url", honed.url, *flags.split()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "nan" not in shown.lower()
    assert sizes(honed.job(honed.get("/jobs")["jobs"][0]["id"])) == wanted
