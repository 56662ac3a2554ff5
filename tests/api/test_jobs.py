"""Strategies, budgets, and the life of a job."""

import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness.daemon import wait_until

SPIN = {"op": "twice", "kernels": ["spin"]}
WIDE = {"us": {"from": 100, "to": 4000, "step": 1}, "twin": {"from": 0, "to": 4000, "step": 1}}
ENDLESS = SPIN | {"knobs": WIDE, "strategy": "random", "budget_s": 600}


def configs(honed, job_id):
    return [tuple(trial["config"].values()) for trial in honed.trials(job_id)]


def submit_and_let_run(honed, **fields):
    job_id = honed.submit(**fields)
    wait_until(lambda: honed.job(job_id)["progress"]["trials"] >= 3)
    return job_id


def test_default_tries_only_the_default(honed):
    result = honed.tune(n=100, strategy="default", **SPIN)
    assert configs(honed, result["job"]) == [(400, 0)]


@pytest.mark.parametrize("strategy", ["exhaustive", "random", "auto"])
def test_a_small_space_is_tried_whole_and_once(honed, strategy):
    result = honed.tune(n=102, strategy=strategy, **SPIN)
    assert sorted(configs(honed, result["job"])) == [(100, 0), (200, 0), (400, 0), (800, 0)]
    assert result["best"]["config"]["us"] == 100


def test_a_trial_records_what_it_was_measured_on_under_and_with(honed):
    result = honed.tune(n=99, strategy="default", max_threads=1, **SPIN)
    (trial,) = honed.trials(result["job"])
    cpu = honed.get("/provenance")["devices"][0]
    assert trial["identity"] == cpu["identity"]
    assert trial["conditions"] == {"cache": "hot", "max_threads": 1}
    assert trial["source"] == cpu["kernels"][trial["kernel"]]["source"]


def test_constraints_leave_configs_out(honed):
    result = honed.tune(n=103, knobs={"us": [50, 150]}, strategy="exhaustive", **SPIN)
    assert configs(honed, result["job"]) == [(150, 0)]


def test_random_follows_its_seed_and_keeps_to_max_trials(honed):
    fields = SPIN | {"n": 104, "knobs": WIDE, "strategy": "random", "max_trials": 6, "samples": 1}
    first = honed.bench(**fields)
    same = honed.bench(seed=first["seed"], **fields)
    other = honed.bench(seed=first["seed"] + 1, **fields)
    assert len(set(configs(honed, first["id"]))) == 6
    assert configs(honed, first["id"]) == configs(honed, same["id"]) != configs(honed, other["id"])


def test_the_budget_ends_a_search_with_a_winner(honed):
    honed.tune(n=106, strategy="default", **SPIN)  # so that compiling is no part of it
    result = honed.tune(**ENDLESS | {"n": 106, "budget_s": 2})
    assert result["best"]["samples"] > 0
    assert 1.4 < result["elapsed_s"] < 4


def test_a_budget_too_short_for_any_trial_says_so(own):
    result = own.tune(n=8, budget_s=0.001, **SPIN)
    assert result["best"] is None
    assert "budget_s" in result["message"]


def test_sampling_can_be_fixed_by_hand(honed):
    result = honed.tune(n=108, strategy="default", samples=7, calls_per_sample=2, **SPIN)
    assert result["best"]["samples"] == 7
    assert honed.tune(n=108, strategy="default", min_time_s=0.1, **SPIN)["elapsed_s"] > 0.2


def test_a_job_that_is_not_waited_for_gives_its_address(honed):
    reply = honed.request("POST", "/bench", SPIN | {"n": 110, "wait": False})
    assert reply.status == 202
    assert reply.json["state"] in ("queued", "running")
    assert reply.headers["Location"] == f"/jobs/{reply.json['id']}"
    assert honed.finished(reply.json["id"])["results"][0]["best"]


def test_jobs_and_trials_are_paged(own):
    ids = [own.tune(n=8, samples=1, **SPIN)["job"] for _ in range(3)]
    first = own.get("/jobs", limit=2, state="done")
    second = own.get(first["next"])
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids[::-1]
    assert second["next"] is None
    assert own.get("/jobs", state="failed")["jobs"] == []

    first = own.get(f"/jobs/{ids[1]}/trials", limit=2)
    second = own.get(first["next"])
    assert first["trials"] + second["trials"] == own.trials(ids[1])
    assert (len(second["trials"]), second["next"]) == (2, None)


def test_a_short_job_does_not_wait_for_a_long_one(own):
    long_id = submit_and_let_run(own, n=8, **ENDLESS)
    suite_id = own.submit(suite="stream", device="cpu", budget_s=600)
    wait_until(lambda: f"job {suite_id}: tuning" in own.log)
    assert own.tune(n=10, strategy="default", samples=1, **SPIN)["best"]
    assert [own.job(each)["state"] for each in (long_id, suite_id)] == ["running"] * 2


def test_a_cancelled_job_shows_what_it_found_and_stores_no_winner(own):
    job = own.expect(200, "DELETE", f"/jobs/{submit_and_let_run(own, n=[8, 10], **ENDLESS)}")
    assert (job["state"], job["progress"]["problems_done"]) == ("cancelled", 0)
    (result,) = job["results"]
    assert result["best"]
    assert result["noisy"]
    own.expect(404, "GET", "/best?op=twice&n=8")
    assert own.expect(200, "DELETE", f"/jobs/{job['id']}") == job
    own.expect(404, "DELETE", "/jobs/99")


def test_a_job_is_cancelled_in_a_call_and_behind_one(own):
    own.tune(n=8, strategy="default", **SPIN)
    stuck = own.submit(n=8, knobs={"us": 500_000_000}, strategy="default", timeout_s=900, **SPIN)
    wait_until(lambda: f"job {stuck}: tuning" in own.log)
    behind = own.submit(n=8, **SPIN)
    time.sleep(0.3)
    for job_id in behind, stuck:
        assert own.expect(200, "DELETE", f"/jobs/{job_id}")["state"] == "cancelled"
    assert own.tune(n=8, **SPIN)["best"]


def test_a_worker_killed_while_idle_is_replaced(own):
    pid = own.worker_pid()
    os.kill(pid, signal.SIGKILL)
    assert own.tune(n=8, **SPIN)["counts"] == {"ok": 4}
    assert own.worker_pid() not in (pid, None)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_job_goes_on_after_a_restart_without_repeating_trials(own, ending):
    knobs = {"us": [400, 401, 402, 500_000_000, 403]}  # the fourth holds the job up
    fields = SPIN | {"n": 8, "strategy": "exhaustive", "samples": 2, "calls_per_sample": 1}
    job_id = submit_and_let_run(own, knobs=knobs, timeout_s=2, **fields)
    before = own.trials(job_id)
    behind = own.submit(knobs={"us": 100}, **fields)
    getattr(own, ending)()
    own.start()
    assert f"job {job_id}: resumed" in own.log
    job = own.finished(job_id)
    assert (job["state"], job["results"][0]["counts"]) == ("done", {"ok": 4, "timeout": 1})
    assert own.trials(job_id)[: len(before)] == before
    assert job["progress"]["trials"] == 5
    assert own.finished(behind)["results"][0]["counts"] == {"ok": 1}


@pytest.mark.parametrize("changed", ["source", "identity", "conditions"])
def test_a_resumed_job_repeats_the_trials_that_no_longer_hold(own, kernels, changed):
    knobs = {"us": [400, 401, 402, 500_000_000]}  # the last holds the job up
    fields = SPIN | {"n": 8, "strategy": "exhaustive", "samples": 2, "calls_per_sample": 1}
    job_id = submit_and_let_run(own, knobs=knobs, timeout_s=1.5, **fields)
    own.stop()
    with closing(sqlite3.connect(own.state / "hone.db")) as database, database:
        database.execute("UPDATE trials SET status = 'crash', time_us = NULL, spent_s = 1000")
        if changed != "source":
            database.execute(f"UPDATE trials SET {changed} = '{{}}'")
    if changed == "source":
        source = kernels / "spin.c"
        source.write_text(source.read_text().replace("(double)US", "(double)(US % 1000 + 100)"))
    own.start()
    counts = own.finished(job_id)["results"][0]["counts"]
    assert counts == ({"ok": 4} if changed == "source" else {"ok": 3, "timeout": 1})
    trials = own.trials(job_id)
    assert all(trial[changed] == trials[-1][changed] for trial in trials)
    assert max(trial["elapsed_s"] for trial in trials) < 1000


def test_waiting_clients_are_limited_and_told_of_a_stop(start_daemon, kernels):
    honed = start_daemon("--kernels", kernels, "--max-waiting-clients", 1, "--max-queued-jobs", 2)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(honed.request, "POST", "/bench", ENDLESS | {"n": 8})
        wait_until(lambda: honed.get("/jobs")["jobs"])
        refused = honed.request("POST", "/bench", SPIN | {"n": 8})
        queued = honed.request("POST", "/bench", ENDLESS | {"n": 8, "wait": False})
        too_many = honed.request("POST", "/bench", SPIN | {"n": 8, "wait": False})
        honed.stop()
    assert (refused.status, queued.status, too_many.status) == (429, 202, 429)
    assert "1 waiting clients" in refused.json["error"]["message"]
    assert "2 queued jobs" in too_many.json["error"]["message"]
    assert waiting.result().status == 503
    assert "/jobs/1" in waiting.result().json["error"]["message"]


def test_a_large_gemm_has_a_winner_within_a_short_budget(honed):
    fields = {"op": "gemm", "n": 2048, "device": "cpu"}
    honed.tune(**fields | {"n": 65}, strategy="default", samples=1)  # builds the check
    result = honed.tune(**fields, budget_s=6)
    assert result["best"], result["message"]
    assert result["elapsed_s"] < 12


def test_a_job_that_honed_dies_in_five_times_fails_and_the_next_goes_on(own):
    stuck = own.submit(n=8, knobs={"us": 500_000_000}, strategy="default", timeout_s=900, **SPIN)
    behind = own.submit(n=8, strategy="default", samples=1, **SPIN)
    for end in own.kill, own.stop, own.kill, own.kill, own.stop, own.kill, own.kill:
        wait_until(lambda: f"job {stuck}: tuning" in own.log)
        end()
        own.start()
    job = own.job(stuck)
    assert (job["state"], "five times" in job["message"]) == ("failed", True)
    assert own.finished(behind)["state"] == "done"


def test_only_the_newest_trials_are_kept_but_all_of_a_running_job(start_daemon, kernels):
    honed = start_daemon("--kernels", kernels, "--max-stored-trials", 6)
    first, second = (honed.tune(n=n, samples=1, **SPIN)["job"] for n in (8, 10))
    wait_until(lambda: len(honed.trials(first)) == 2)
    assert len(honed.trials(second)) == 4

    running = submit_and_let_run(honed, n=12, **ENDLESS)
    wait_until(lambda: len(honed.trials(running)) > 10)
    before = honed.trials(running)
    honed.tune(n=14, samples=1, **SPIN)
    wait_until(lambda: honed.trials(second) == [])
    assert honed.trials(running)[: len(before)] == before
    assert honed.job(first)["results"][0]["counts"] == {"ok": 4}
    assert honed.get("/best?op=twice&n=8")["match"] == "exact"
