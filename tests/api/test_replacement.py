"""Who replaces whom. The kernel `spin` takes a known time."""

import itertools
import os
import signal

import pytest
from harness.daemon import wait_until
from harness.winners import as_file, entry, export, exported, line, send

SPIN = {"op": "twice", "kernels": ["spin"], "strategy": "exhaustive"}


def now(daemon, kernel="spin"):
    return daemon.get("/provenance")["devices"][0]["kernels"][kernel]


def spin(daemon, us, **fields):
    usual = {"time_us": us, "config": {"us": us, "twin": 0}, "measured_with": now(daemon)}
    return entry("spin", **usual | fields)


def store(daemon, n, *entries):
    reply = send(daemon, as_file([line(daemon, "twice", {"n": n}, *entries)]))
    assert reply.status == 200, reply.json
    return reply.json


def tune_around(honed, n, us, meanwhile):
    """Runs `meanwhile` during the play-off, which waits for it as its worker is stopped."""
    job = honed.submit(n=n, knobs={"us": us}, max_trials=1, budget_s=60, samples=12, **SPIN)
    wait_until(lambda: honed.job(job)["progress"]["trials"])
    worker = honed.worker_pid()
    os.kill(worker, signal.SIGSTOP)
    try:
        if honed.job(job)["results"]:
            pytest.skip("the machine is too busy: the job ended first")
        meanwhile()
    finally:
        os.kill(worker, signal.SIGCONT)
    assert honed.finished(job)["results"][0]["best"]["config"]["us"] == us
    return honed.get("/best", op="twice", n=n)


@pytest.mark.parametrize(("arrival_us", "winner_us"), [(100, 100), (900_000, 20_000)])
def test_a_winner_imported_during_a_play_off_stays_unless_it_is_slower(own, arrival_us, winner_us):
    arrival = spin(own, arrival_us), entry("pinned", 5e6, config={"threads": 1})
    best = tune_around(own, 8, 20_000, lambda: store(own, 8, *arrival))
    assert (best["config"]["us"], best["imported"]) == (winner_us, winner_us == arrival_us)
    assert [each["kernel"] for each in exported(own)[0]["runners_up"]] == ["pinned"]
    history = own.get("/best/history", op="twice", n=8)["history"]
    assert history[0]["config"] == best["config"]
    assert len(history) == (1 if best["imported"] else 2)


@pytest.mark.parametrize("change", [{"compiler": "cc 0.9"}, {"checks": None}])
def test_a_stale_winner_is_timed_again_and_defends_its_place(own, change):
    old = {key: value for key, value in (now(own) | change).items() if value}
    tie = {key: spin(own, 101)[key] for key in ("kernel", "config", "time_us", "ci_us")}
    store(own, 8, spin(own, 100, measured_with=old, ties=[tie]))
    stale = own.get("/best", op="twice", n=8)["stale"]
    assert stale

    result = own.tune(n=8, knobs={"us": 5000}, samples=8, **SPIN)
    best = own.get("/best", op="twice", n=8)
    assert result["best"]["config"]["us"] == 5000
    assert (best["config"]["us"], best["stale"], best["ties"]) == (100, None, [])
    assert (best["job"], best["measured_with"]) == (result["job"], now(own))
    assert own.get("/best/history", op="twice", n=8)["history"][0]["reason"] == stale


def test_a_stale_winner_is_judged_by_its_time_of_today(own):
    store(own, 8, spin(own, 4000, time_us=0.01, measured_with=now(own) | {"source": "0"}))
    own.tune(n=8, knobs={"us": 100}, samples=10, **SPIN)
    assert own.get("/best", op="twice", n=8)["config"]["us"] == 100


def test_a_stale_winner_that_cannot_be_timed_in_the_budget_stays(own):
    store(own, 8, spin(own, 100, time_us=40e6, measured_with=now(own) | {"compiler": "cc 0.9"}))
    before = export(own)
    knobs = {"fault": "one_wrong"}
    assert own.tune(op="twice", n=8, kernels="mischief", knobs=knobs, budget_s=20)["best"] is None
    assert export(own) == before


def test_quiet_beats_noisy_before_age_counts_in_any_order(honed):
    offers = [
        spin(honed, 100, measured_at="2020-01-01T00:00:00Z"),
        spin(honed, 110, measured_at="2021-01-01T00:00:00Z"),
        spin(honed, 1000, measured_at="2022-01-01T00:00:00Z", noisy=True, samples=3),
    ]
    for n, order in enumerate(itertools.permutations(offers), start=7300):
        for offer in order:
            store(honed, n, offer)
        assert honed.get("/best", op="twice", n=n)["config"]["us"] == 110
    history = honed.get("/best/history", op="twice", n=n)["history"]
    assert history[0]["reason"] == "it was imported, and the one before it was noisy"


def test_best_says_what_its_winner_was_checked_against(own):
    own.tune(n=8, knobs={"us": 100}, samples=1, **SPIN)
    best = own.get("/best", op="twice", n=8)
    assert "reference" in best["checked"]
    assert own.get("/best", op="twice", n=10)["checked"] == best["checked"]

    (old,) = exported(own)
    del old["measured_with"]["checks"]
    old["shape"]["n"] = 64
    assert send(own, as_file([old])).json["added"] == 1
    best = own.get("/best", op="twice", n=64)
    assert best["stale"] == "it passed only the checks of an earlier release"
    assert "earlier release" in best["checked"]
    assert old in exported(own)
