"""Which winner answers a look-up, and which never may."""

import json
import math
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

from harness.uploads import negation, negator, put
from harness.winners import as_file, cpu_key, entry, export, line, send

ANY_N = {"us": 100, "twin": 0}
EVEN_N = {"us": 50, "twin": 0}

FLAWED = """
#include <stdio.h>
void kernel(long n, const float *x, float *y, void *work)
{
    (void)work;
    for (long i = 0; i < n; i++)
        y[i] = FLAW && (%s) ? x[i] : -x[i];
}
"""


def store(daemon, lines):
    reply = send(daemon, as_file(lines))
    assert reply.status == 200, reply.json


def add_flawed(daemon, is_wrong="n == 5000"):
    """With its knob `flaw` set, the kernel is wrong where the condition holds."""
    put(daemon, "/ops/negate", negation())
    upload = negator("negate", knobs={"flaw": [0, 1]}, runtime=["flaw"])
    (name,) = upload["files"]
    put(daemon, "/kernels/flawed", upload | {"files": {name: FLAWED % is_wrong}})


def tune(daemon, n, flaw, **fields):
    return daemon.tune(
        op="negate", n=n, kernels="flawed", knobs={"flaw": flaw}, samples=1, **fields
    )


def offered(daemon, n, **query):
    """The knob of /best's answer, which /best/source must agree with."""
    text = "&".join(f"{key}={value}" for key, value in ({"op": "negate", "n": n} | query).items())
    best, source = (daemon.request("GET", f"{path}?{text}") for path in ("/best", "/best/source"))
    assert best.status == source.status, source.text
    return best.json["config"]["flaw"] if best.status == 200 else None


def test_a_candidate_that_was_wrong_on_a_shape_is_not_offered_for_it(start_daemon):
    honed = start_daemon("--max-stored-trials", 1)
    add_flawed(honed)
    tune(honed, 256, 1)
    assert honed.get("/best", op="negate", n=5000)["config"]["flaw"] == 1
    assert tune(honed, 5000, 1, cache="cold", store=False)["counts"] == {"wrong": 1}
    assert (offered(honed, 5000), offered(honed, 256)) == (None, 1)

    tune(honed, 16, 0)
    honed.restart()
    assert honed.get("/best", op="negate", n=5000)["tuned_for"]["n"] == 16
    assert (offered(honed, 5000), offered(honed, 300)) == (0, 1)

    add_flawed(honed, "n == 6000")
    assert offered(honed, 5000) == 1


def test_a_winner_whose_exported_file_fails_on_a_shape_is_not_offered_for_it(start_daemon):
    honed = start_daemon()
    add_flawed(honed)
    tune(honed, 256, 1)
    tune(honed, 16, 0)
    assert "n=5000 (wrong)" in honed.request("GET", "/best/source?op=negate&n=5000").text
    assert offered(honed, 5000) == 0
    assert honed.get("/best", op="negate", n=300)["config"]["flaw"] == 1


def test_the_check_of_an_exported_file_holds_up_no_other_request(start_daemon, tmp_path):
    """The kernel does not return while a file exists, and more clients wait for its source than
    there are HTTP threads."""
    switch = tmp_path / "readable" / "wait"
    switch.parent.mkdir()
    honed = start_daemon("--readable", switch.parent)
    wait = f'for (FILE *f; (f = fopen("{switch}", "r"));) fclose(f);'
    add_flawed(honed, f"i == 0 && ({{ {wait} 0; }})")
    tune(honed, 256, 1)
    switch.touch()
    paths = "/best?op=negate&n=256", "/winners", "/metrics", "/jobs", "/export"
    with ThreadPoolExecutor(20) as pool:
        sources = [pool.submit(honed.get, "/best/source?op=negate&n=256") for _ in range(20)]
        until = time.monotonic() + 1
        while time.monotonic() < until:
            for path in paths:
                honed.get(path)
        honed.submit(op="negate", n=8, max_trials=1, samples=1, store=False)
        assert not any(source.done() for source in sources)
        switch.unlink()
        assert all("hone_negate" in source.result() for source in sources)


def test_a_candidate_that_was_wrong_on_a_shape_cannot_win_it_by_import(start_daemon):
    honed = start_daemon()
    add_flawed(honed)
    tune(honed, 256, 1)
    theirs = json.loads(export(honed)) | {"shape": {"n": 5000}, "noisy": False}
    tune(honed, 5000, 1)
    store(honed, [theirs])
    assert offered(honed, 5000) is None
    tune(honed, 5000, 0)
    store(honed, [theirs])
    assert offered(honed, 5000, exact="true") == 0


def test_a_candidate_that_was_wrong_once_does_not_win_by_passing_later(start_daemon, tmp_path):
    switch = tmp_path / "readable" / "misbehave"
    switch.parent.mkdir()
    honed = start_daemon("--readable", switch.parent)
    add_flawed(honed, f'i == 0 && ({{ FILE *f = fopen("{switch}", "r"); f && !fclose(f); }})')
    switch.touch()
    assert tune(honed, 256, 1)["best"] is None
    switch.unlink()
    result = tune(honed, 256, 1)
    assert result["counts"] == {"wrong": 1}
    assert "it was wrong in an earlier run" in result["message"]
    assert tune(honed, 300, 1)["best"]


def test_a_failure_on_a_ragged_shape_rules_out_that_shape(start_daemon):
    honed = start_daemon()
    add_flawed(honed, "n > 5000 && n % 2")
    tune(honed, 256, 1)
    message = tune(honed, 6000, 1)["message"]
    ragged = int(re.findall(r"n=(\d+)", message)[-1])
    assert ragged % 2
    assert (offered(honed, ragged), offered(honed, 6000), offered(honed, 300)) == (None, None, 1)


def test_a_legal_runner_up_is_offered_if_no_neighbours_winner_is_legal(own):
    key = cpu_key(own)
    entries = entry("spin", config=EVEN_N), entry("gone"), entry("pinned", config={"threads": 1})
    store(own, [line(own, "twice", {"n": n}, *entries, **key) for n in range(100, 200, 2)])
    best = own.get("/best", op="twice", n=151)
    assert (best["kernel"], best["tuned_for"]["n"]) == ("pinned", 152)
    assert own.get("/best", op="twice", n=1000)["kernel"] == "spin"
    own.expect(404, "GET", "/best?op=twice&n=151&kernel=spin")

    store(own, [line(own, "twice", {"n": 2}, entry("spin", config=ANY_N), **key)])
    assert own.get("/best", op="twice", n=151)["tuned_for"]["n"] == 2


def test_look_ups_pages_and_counts_agree_with_a_plain_search_as_winners_change(own):
    draw, key, stored = random.Random(0), cpu_key(own), {}
    now = own.get("/provenance")["devices"][0]["kernels"]

    def invent(kernel, year):
        configs = {"spin": draw.choice([EVEN_N] * 30 + [ANY_N]), "pinned": {"threads": 1}}
        made = entry(kernel, config=configs.get(kernel, {}), measured_at=f"{year}-01-01T00:00:00Z")
        return made | {"measured_with": now[kernel]} if kernel in now and year > 2001 else made

    def is_legal(each, n):
        return each["kernel"] != "gone" and (each["config"] != EVEN_N or n % 2 == 0)

    def expected(n):
        if n in stored:
            return n, stored[n][0]["kernel"]
        for depth in 1, 3:
            for tuned in sorted(stored, key=lambda m: (round(abs(math.log(m / n)), 12), -m)):
                for each in stored[tuned][:depth]:
                    if is_legal(each, n):
                        return tuned, each["kernel"]
        return None

    for year in range(2000, 2004):
        kinds = [["spin"]] * 40 + [["gone", "spin"], ["spin", "pinned"]]
        lines = [
            line(own, "twice", {"n": n}, *(invent(k, year) for k in draw.choice(kinds)), **key)
            for n in draw.sample(range(1, 3000), 400 if year % 2 else 30)
        ]
        store(own, lines)
        if year == 2002:
            own.restart()
        rankings = map(json.loads, export(own).splitlines())
        stored = {each["shape"]["n"]: [each, *each["runners_up"]] for each in rankings}
        for n in draw.sample(range(1, 4000), 25):
            best = own.request("GET", f"/best?op=twice&n={n}").json
            shape = best.get("tuned_for") or best.get("problem")
            assert (shape and (shape["n"], best["kernel"])) == expected(n)

        stale = [
            n
            for n, (first, *_) in sorted(stored.items())
            if first["measured_with"] != now.get(first["kernel"]) or not is_legal(first, n)
        ]
        fresh = sorted(set(stored) - set(stale))
        for query, sizes in ({}, sorted(stored)), ({"stale": 1}, stale), ({"stale": 0}, fresh):
            page = own.get("/winners", offset=7, limit=20, **query)
            assert [each["problem"]["n"] for each in page["winners"]] == sizes[7:27]
            assert page["total"] == len(sizes)
        metrics = own.get("/metrics").splitlines()
        assert {f"hone_winners {len(stored)}", f"hone_stale_winners {len(stale)}"} <= set(metrics)


def test_a_withdrawn_winner_leaves_the_pages_and_the_counts(start_daemon):
    honed = start_daemon()
    add_flawed(honed, "0")
    tune(honed, 256, 1)
    add_flawed(honed, "1")
    assert honed.get("/winners", stale="true")["total"] == 1
    tune(honed, 256, 1)
    assert (honed.get("/winners")["total"], export(honed), offered(honed, 300)) == (0, b"", None)
    assert honed.get("/changes")["winners"] == []
    assert "hone_winners 0" in honed.get("/metrics").splitlines()
