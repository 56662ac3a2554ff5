"""What /best answers, and how that changes over time. The kernel `spin` takes a known time."""

import json
import math
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.daemon import wait_until
from harness.uploads import negation, negator, put
from harness.winners import as_file, cpu_key, entry, line, send

SPIN = {"op": "twice", "kernels": ["spin"], "strategy": "exhaustive"}
TIE_KEYS = "kernel", "library", "config", "time_us", "ci_us", "samples"


def tune_quietly(honed, **fields):
    """A noisy result may not replace a winner, and on a busy machine any result can be noisy."""
    for _ in range(10):
        result = honed.tune(**SPIN | fields)
        if not result["noisy"]:
            return result
    pytest.skip(f"the machine is too busy: {result['noisy_reason']}")


def test_some_result_is_quiet(honed):
    """This one fails where the others skip, so that a fault which makes all results noisy shows."""
    assert wait_until(lambda: not honed.tune(**SPIN, n=199, store=False)["noisy"], timeout_s=120)


def test_the_reported_time_and_speedup_are_the_true_ones(honed):
    tune_quietly(honed, n=200)
    best = honed.get("/best?op=twice&n=200")
    assert best["config"] == {"us": 100, "twin": 0}
    assert best["time_us"] == pytest.approx(100, rel=0.25)
    assert best["speedup_vs_default"] == pytest.approx(4, rel=0.25)
    assert best["ties"] == []


def test_equal_configs_are_ties_and_the_winner_does_not_flip(honed):
    knobs = {"us": 200, "twin": [0, 1, 2]}
    tune_quietly(honed, n=202, knobs=knobs)
    first = honed.get("/best?op=twice&n=202")
    assert {each["config"]["twin"] for each in [first, *first["ties"]]} == {0, 1, 2}
    for _ in range(5):
        assert honed.tune(n=202, knobs=knobs, **SPIN)["best"]["config"] == first["config"]
    assert len(honed.get("/best/history?op=twice&n=202")["history"]) == 1


def test_a_narrower_job_reports_its_own_best_and_makes_nothing_worse(honed):
    tune_quietly(honed, n=204, knobs={"us": 200})
    before = honed.get("/best?op=twice&n=204")
    for us in 800, 260:
        result = honed.tune(n=204, knobs={"us": us}, **SPIN)
        assert [each["config"]["us"] for each in [result["best"], *result["kernels"]]] == [us, us]
        assert len(honed.trials(result["job"])) == 1
        assert honed.get("/best?op=twice&n=204") == before

    tune_quietly(honed, n=204, knobs={"us": 170})
    assert honed.get("/best?op=twice&n=204")["config"]["us"] == 170
    newest, oldest = honed.get("/best/history?op=twice&n=204")["history"]
    assert (newest["reason"], oldest["reason"]) == ("it beat the one before it", "it was the first")


def test_winners_are_kept_apart_by_their_conditions(honed):
    variants = [{}, {"dtype": "f64"}, {"cache": "cold"}]
    if honed.get("/devices")["devices"][0]["cores"] > 1:
        variants.append({"max_threads": 1})
    for index, variant in enumerate(variants):
        honed.tune(n=206, knobs={"twin": index, "us": 100}, samples=3, **variant, **SPIN)
    for index, variant in enumerate(variants):
        assert honed.get("/best", op="twice", n=206, **variant)["config"]["twin"] == index


def test_max_threads_bounds_the_configs_tried(honed):
    result = honed.tune(op="twice", n=208, kernels="pinned", max_threads=1)
    assert [trial["config"] for trial in honed.trials(result["job"])] == [{"threads": 1}]


def test_with_nothing_to_offer_the_error_gives_the_request_that_tunes_it(own):
    query = "/best?op=twice&n=8&dtype=f64&cache=cold&kernel=spin"
    message = own.expect(404, "GET", query)["error"]["message"]
    own.tune(samples=1, **json.loads(message[message.index("{") :]))
    assert own.get(query)["match"] == "exact"


def test_a_neighbours_winner_is_offered_only_where_it_is_legal(own):
    own.tune(n=100, knobs={"us": 50}, **SPIN)  # legal only for an even n
    own.expect(404, "GET", "/best?op=twice&n=101")
    own.tune(n=1000, knobs={"us": 200}, **SPIN)

    near = own.get("/best?op=twice&n=102")
    assert (near["match"], near["problem"]["n"], near["tuned_for"]["n"]) == ("nearest", 102, 100)
    assert near["gflops"] == own.get("/best?op=twice&n=100")["gflops"]
    assert own.get("/best?op=twice&n=400")["tuned_for"]["n"] == 1000
    assert own.get("/best?op=twice&n=101")["tuned_for"]["n"] == 1000
    own.expect(404, "GET", "/best?op=twice&n=102&exact=true")


def test_a_search_starts_from_the_winners_of_nearby_shapes(own):
    own.tune(n=100, knobs={"us": 123}, **SPIN)
    knobs = {"us": {"from": 100, "to": 4000, "step": 1}}
    result = own.tune(op="twice", n=120, knobs=knobs, max_trials=2)
    assert [trial["config"]["us"] for trial in own.trials(result["job"])] == [400, 123]


def test_a_manifests_hints_come_after_the_default_and_the_neighbours(own):
    hints = [{"config": {"pad": value}} for value in (5, "pad + 1", 500, 5, "n")]
    space = {"knobs": {"pad": "range(1000)"}, "default": {"pad": 500}, "runtime": ["pad"]}
    put(own, "/ops/negate", negation())
    put(own, "/kernels/padded", negator("negate", head="/* PAD */", hints=hints, **space))
    own.tune(op="negate", n=100, knobs={"pad": 123})
    result = own.tune(op="negate", n=120, max_trials=5)
    assert [trial["config"]["pad"] for trial in own.trials(result["job"])] == [
        500,
        123,
        5,
        501,
        120,
    ]


def test_misses_are_counted_until_they_are_tuned(own):
    for n in 8, 16, 16, 16, 8, 32:
        own.request("GET", f"/best?op=twice&n={n}")
    misses = own.get("/misses")["misses"]
    assert [(miss["problem"]["n"], miss["count"]) for miss in misses] == [(16, 3), (8, 2), (32, 1)]
    own.tune(samples=1, **misses[0]["request"])
    own.get("/best?op=twice&n=32")
    misses = own.get("/misses")["misses"]
    assert {miss["problem"]["n"]: miss["count"] for miss in misses} == {8: 2, 32: 2}


def test_misses_outlive_a_restart(own):
    for n in (8, 16, 16):
        own.expect(404, "GET", f"/best?op=gemm&n={n}")
    own.restart()
    own.expect(404, "GET", "/best?op=gemm&n=16")
    misses = own.get("/misses")["misses"]
    assert [(miss["problem"]["n"], miss["count"]) for miss in misses] == [(16, 3), (8, 1)]


def test_misses_are_bounded_and_keep_the_commonest(own):
    for n in [7] * 3 + list(range(100, 1300)):
        own.request("GET", f"/best?op=twice&n={n}")
    misses = own.get("/misses")["misses"]
    assert (len(misses), misses[0]["problem"]["n"]) == (1024, 7)


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_changed_source_makes_a_winner_stale_and_a_slower_one_replaces_it(own, kernels):
    own.tune(n=8, **SPIN)
    replace(kernels / "spin.c", "(double)US", "(double)(1200 - US)")
    own.restart()
    stale = own.get("/best?op=twice&n=8")
    assert (stale["stale"], stale["config"]["us"]) == ("the kernel's source changed", 100)
    assert own.get("/best?op=twice&n=10")["stale"] == stale["stale"]

    own.tune(n=8, **SPIN)
    fresh = own.get("/best?op=twice&n=8")
    assert (fresh["stale"], fresh["config"]["us"]) == (None, 800)
    newest, _ = own.get("/best/history?op=twice&n=8")["history"]
    assert newest["reason"] == stale["stale"]
    assert newest["speedup_vs_previous"] < 0.6


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("twice.h", "2 * x[i]", "x[i] + x[i]", "the kernel's source changed"),
        ("spin.json", '"knobs"', '"flags": ["-O1"], "knobs"', "the kernel's source changed"),
        ("spin.json", "us >= 100 or", "us >= 200 and", "the kernel's constraints changed"),
        ("spin.json", '"spin",', '"twirl",', "the kernel is no longer installed"),
        ("spin.json", "[100, 200,", "[50, 100, 200,", None),
    ],
)
def test_what_makes_a_winner_stale(own, kernels, file, old, new, stale):
    own.tune(n=8, **SPIN)
    replace(kernels / file, old, new)
    own.restart()
    assert own.get("/best?op=twice&n=8")["stale"] == stale
    own.tune(op="twice", n=8, strategy="default")
    assert own.get("/best?op=twice&n=8")["stale"] is None


def test_a_new_compiler_makes_a_winner_stale(own, tmp_path):
    own.tune(n=8, **SPIN)
    compiler = tmp_path / "newer-cc"
    compiler.write_text('#!/bin/sh\n[ "$1" = --version ] && exec echo "cc 99.1"\nexec cc "$@"\n')
    compiler.chmod(0o755)
    own.command += ["--cc", compiler]
    own.restart()
    assert own.get("/best?op=twice&n=8")["stale"] == "the compiler changed"


def test_a_new_library_makes_a_winner_stale(start_daemon, kernels):
    library = kernels / "libvendor.a"
    library.write_text("!<arch>\n")
    flags = json.dumps([f"-L{kernels}"])
    replace(kernels / "spin.json", '"knobs"', f'"flags": {flags}, "link": ["-lvendor"], "knobs"')
    honed = start_daemon("--kernels", kernels)
    honed.tune(n=8, **SPIN)
    assert honed.get("/best?op=twice&n=8")["stale"] is None
    library.write_text("INPUT(-lm)\n")
    assert wait_until(lambda: honed.get("/best?op=twice&n=8")["stale"]) == "a library changed"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("spin.c", "twice(n,", "twice(n - 1,"),
        ("spin.c", "twice(n,", "twice(n oops,"),
        ("spin.json", "us >= 100 or", "n > 8 and"),
    ],
)
def test_a_stale_winner_whose_kernel_no_longer_works_is_withdrawn(own, kernels, file, old, new):
    own.tune(n=8, **SPIN)
    replace(kernels / file, old, new)
    own.restart()
    knobs = {"us": 300, "fault": "slow_on_fresh_input"}
    own.tune(op="twice", n=8, kernels=["spin", "mischief"], knobs=knobs)
    assert own.get("/best?op=twice&n=8")["kernel"] == "mischief"
    own.expect(404, "GET", "/best?op=twice&n=8&kernel=spin")


def test_a_job_from_before_a_change_leaves_the_changed_kernels_winner_alone(own, kernels):
    knobs = {"us": {"from": 100, "to": 4000, "step": 1}}
    old = own.submit(**SPIN | {"n": 8, "knobs": knobs, "strategy": "random", "budget_s": 4})
    replace(kernels / "spin.c", "(double)US", "(double)(US + 1)")
    own.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "again" in own.log)
    new = own.tune(**SPIN | {"n": 8, "strategy": "default"})["job"]
    if own.job(old)["state"] != "running":
        pytest.skip("the machine is too busy: the older job ended first")
    assert own.finished(old)["results"][0]["best"]
    best = own.get("/best?op=twice&n=8")
    assert (best["job"], best["stale"]) == (new, None)


def test_nearest_agrees_with_a_plain_search_as_winners_arrive(own):
    draw, key, shapes = random.Random(5), cpu_key(own), []
    asked = [[draw.randint(1, 3000) for _ in "mnk"] for _ in range(30)]
    for _ in range(3):
        batch = [[draw.randint(1, 3000) for _ in "mnk"] for _ in range(300)]
        # Only one in twenty has a kernel that is installed, so the search must look past the rest.
        kernels = ["gone" if i % 20 else "gemm_naive" for i in range(len(batch))]
        lines = [
            line(own, "gemm", dict(zip("mnk", shape, strict=True)), entry(kernel), **key)
            for shape, kernel in zip(batch, kernels, strict=True)
        ]
        assert send(own, as_file(lines)).status == 200
        shapes += batch[::20]
        for m, n, k in asked * 2:
            origin = [math.log(dim) for dim in (m, n, k)]
            nearest = min(
                shapes, key=lambda shape, at=origin: math.dist(at, [*map(math.log, shape)])
            )
            found = own.get("/best", op="gemm", m=m, n=n, k=k, device="cpu")["tuned_for"]
            assert [found[dim] for dim in "mnk"] == nearest
    assert {miss["count"] for miss in own.get("/misses")["misses"]} == {6}


def test_a_neighbours_ties_are_those_legal_for_the_shape_asked(own):
    ties = [
        {key: entry("spin", config={"us": us, "twin": 0})[key] for key in TIE_KEYS}
        for us in (50, 200, 60)  # under 100 is legal only for an even n
    ]
    winner = entry("spin", config={"us": 100, "twin": 0}, ties=ties)
    assert send(own, as_file([line(own, "twice", {"n": 100}, winner)])).status == 200
    for n, expected in (101, [200]), (100, [50, 200, 60]), (102, [50, 200, 60]), (99, [200]):
        best = own.get("/best", op="twice", n=n)
        assert [tie["config"]["us"] for tie in best["ties"]] == expected


def test_a_new_winner_is_seen_at_once_from_its_shape_and_from_near_it(own):
    key = cpu_key(own)
    for day, us in enumerate((400, 200, 100), start=1):
        at = f"2025-02-0{day}T00:00:00.000Z"
        winner = entry("spin", us, config={"us": us, "twin": 0}, measured_at=at)
        assert send(own, as_file([line(own, "twice", {"n": 100}, winner, **key)])).status == 200
        for query in {"n": 100}, {"n": 101}, {"n": 100, "kernel": "spin"}:
            assert own.get("/best", op="twice", **query)["config"]["us"] == us


def test_a_repeated_query_gets_the_first_reply_again(own):
    own.tune(n=8, samples=1, **SPIN)
    long = "/best?op=twice&kernel=spin&n=8." + "0" * 300
    for path in "/best?op=twice&n=8", "/best?n=%38&op=twice", long:
        first, again, head = (own.request(method, path) for method in ("GET", "GET", "HEAD"))
        assert (first.json["match"], again.text, head.text) == ("exact", first.text, "")
        for reply in first, again, head:
            del reply.headers["Date"]
        assert first.headers.items() == again.headers.items() == head.headers.items()


def test_a_known_query_does_not_let_its_lookalikes_through(own):
    own.tune(n=8, samples=1, **SPIN)
    path = "/best?op=twice&n=8"
    own.get(path)
    for query in "op=twice%00n%008", "op%00twice%00n=8", "op=twice&n=8&n=8", "op=twice&n=8&x=%00":
        own.expect(400, "GET", f"/best?{query}")
    own.expect(400, "GET", path + "&colour=" + "a" * 300)
    assert own.request("GET", path, Origin="http://elsewhere.example").status == 403
    assert "history" in own.get("/best/history?op=twice&n=8")


def test_clients_at_once_get_their_own_replies_while_winners_are_stored(own):
    sizes = 8, 16, 24
    for n in sizes:
        own.tune(n=n, samples=1, **SPIN)

    with ThreadPoolExecutor(7) as pool:
        writer = pool.submit(lambda: [own.tune(n=n, samples=1, **SPIN) for n in range(40, 46, 2)])

        def read():
            seen = set()
            while not seen or not writer.done():
                for n in sizes:
                    best = own.get(f"/best?op=twice&n={n}")
                    seen.add((n, best["problem"]["n"], best["match"]))
            return seen

        for reader in [pool.submit(read) for _ in range(6)]:
            assert reader.result() == {(n, n, "exact") for n in sizes}
        writer.result()


def test_a_repeated_query_sees_a_kernel_change_without_a_restart(own, kernels):
    own.tune(n=8, samples=1, **SPIN)
    assert [own.get("/best?op=twice&n=8")["stale"] for _ in range(2)] == [None, None]
    replace(kernels / "spin.c", "(double)US", "(double)(US + 1)")
    own.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "again" in own.log)
    assert own.get("/best?op=twice&n=8")["stale"] == "the kernel's source changed"
