import json
import random

import pytest
from harness.winners import as_file, cpu_key, entry, export, exported, line, send

SPIN = {"us": 100, "twin": 0}


def merge(daemon, *lines):
    reply = send(daemon, as_file(lines))
    assert reply.status == 200, reply.json
    return reply.json


def fresh(daemon, kernel, **fields):
    now = daemon.get("/provenance")["devices"][0]["kernels"][kernel]
    return entry(kernel, measured_with=now, **fields)


def year(number):
    return f"{number}-01-01T00:00:00.000Z"


def test_winners_arrive_on_another_node_as_they_were(own, start_daemon, kernels):
    own.bench(op="twice", n=[64, 128], dtype="f64", knobs={"twin": [0, 1], "us": 100}, samples=6)
    own.bench(
        op="twice", n=64, kernels=["spin", "pinned"], strategy="default", max_threads=1, samples=3
    )
    other, file = start_daemon("--kernels", kernels), export(own)
    assert export(other) == b""
    assert send(other, file).json == {"added": 3, "replaced": 0, "kept": 0, "foreign": 0}
    assert export(other) == file
    for query in (
        {"op": "twice", "dtype": "f64", "n": 64},
        {"op": "twice", "dtype": "f64", "n": 126},
        {"op": "twice", "n": 64, "max_threads": 1, "kernel": "spin"},
        {"op": "twice", "n": 64, "max_threads": 1, "kernel": "pinned"},
    ):
        here, there = own.get("/best", **query), other.get("/best", **query)
        assert (here["imported"], there["imported"], there["job"]) == (False, True, None)
        assert there["gflops"] == pytest.approx(here["gflops"], rel=1e-4)
        for field in ("kernel", "config", "time_us", "ci_us", "ties", "stale", "measured_at"):
            assert there[field] == here[field]
    for daemon in (own, other):
        assert send(daemon, file).json == {"added": 0, "replaced": 0, "kept": 3, "foreign": 0}
    assert own.get("/best", op="twice", dtype="f64", n=64)["job"] == 1
    other.kill()
    other.start()
    assert export(other) == file


def test_fresh_beats_stale_then_here_beats_elsewhere_then_the_newer_wins(own):
    own.tune(op="twice", n=2, kernels="spin", knobs={"us": 100}, samples=1)
    here = exported(own)[0]["measured_on"]
    # Each is slower than the one before, and loses to it by all the later rules.
    ladder = [
        entry("spin", time_us=1, measured_at=year(2030)),
        entry("spin", time_us=2, measured_at=year(2029), measured_on=here),
        fresh(own, "spin", time_us=3, measured_at=year(2027)),
        fresh(own, "spin", time_us=4, measured_at="2026-12-31T23:30:00-01:00"),
        fresh(own, "spin", time_us=5, measured_at=year(2020), measured_on=here),
    ]
    lines = [line(own, "twice", {"n": 8}, each | {"config": SPIN}) for each in ladder]
    for step, offer in enumerate(lines):
        assert merge(own, offer)["replaced"] == (step > 0)
        assert merge(own, *lines[:step])["kept"] == step
        assert own.get("/best", op="twice", n=8)["time_us"] == step + 1
    assert [past["reason"] for past in own.get("/best/history", op="twice", n=8)["history"]] == [
        "it was imported, and had been measured here",
        "it was imported, and is the newer",
        "it was imported, and the one before it was stale",
        "it was imported, and had been measured here",
        "it was imported",
    ]


def test_a_winner_timed_again_here_is_this_nodes_own(own):
    """The stored figures are noisy, or on a busy machine the new ones would not replace them."""
    merge(own, line(own, "twice", {"n": 8}, fresh(own, "spin", config=SPIN, noisy=True)))
    own.tune(op="twice", n=8, kernels="spin", knobs={"us": 100}, samples=12)
    assert own.get("/best", op="twice", n=8)["imported"] is False
    later = fresh(own, "spin", config=SPIN, measured_at=year(2999))
    assert merge(own, line(own, "twice", {"n": 8}, later))["kept"] == 1


def test_any_order_and_any_repeats_give_one_result(own):
    """Each order is played on a shape of its own."""
    rng, key = random.Random(9), cpu_key(own)
    own.tune(op="twice", n=2, kernels="spin", knobs={"us": 100}, samples=1)
    nodes = [exported(own)[0]["measured_on"], "a", "b"]
    configs = {"spin": SPIN, "gone": {}, "lost": {"x": 1}, "other": {}}
    current = fresh(own, "spin")["measured_with"]

    def invent(kernel):
        made = entry(kernel, rng.randint(1, 99) * 100, config=configs[kernel])
        made |= {"measured_at": year(rng.randint(2020, 2022)), "measured_on": rng.choice(nodes)}
        return made | {"measured_with": current} if rng.random() < 0.6 else made

    cases, orders, lines = [], 6, []
    for case in range(60):
        offers = [
            [invent(kernel) for kernel in rng.sample(sorted(configs), rng.randint(1, 3))]
            for _ in range(rng.randint(2, 5))
        ]
        cases.append(offers)
        for order in range(orders):
            shape = {"n": 1000 + case * orders + order}
            repeats = rng.choices(offers, k=order)
            lines += [line(own, "twice", shape, *offer, **key) for offer in offers + repeats]
    rng.shuffle(lines)
    for start in range(0, len(lines), 400):
        merge(own, *lines[start : start + 400])
    once = export(own)
    results = [each | {"shape": None} for each in exported(own)[1:]]
    for case, offers in enumerate(cases):
        result, *others = results[case * orders : (case + 1) * orders]
        assert others == [result] * (orders - 1)

        def merit(winner):
            is_fresh = winner["kernel"] == "spin" and winner["measured_with"] == current
            return is_fresh, winner["measured_on"] == nodes[0], winner["measured_at"]

        assert merit(result) == max(merit(offer[0]) for offer in offers)
        kept = [each["kernel"] for each in [result, *result["runners_up"]]]
        assert sorted(kept) == sorted({each["kernel"] for offer in offers for each in offer})
    assert merge(own, *lines)["kept"] == send(own, once).json["kept"] + len(lines) - 361
    assert export(own) == once


def test_winners_of_other_devices_and_ops_are_kept_until_they_apply(start_daemon, kernels):
    daemon = start_daemon()
    lines = [
        line(
            daemon,
            "gemm",
            {"k": 1, "m": 2, "n": 3},
            entry("a"),
            device='A "GPU", 9 SMs',
            dtype="f8",
        ),
        line(daemon, "twice", {"n": 8}, entry("spin", config=SPIN), entry("b")),
    ]
    assert merge(daemon, *lines) == {"added": 2, "replaced": 0, "kept": 0, "foreign": 2}
    assert sorted(exported(daemon), key=lambda each: each["op"]) == lines
    daemon.expect(404, "GET", "/best?op=gemm&m=2&n=3&k=1")
    daemon.command += ["--kernels", kernels]
    daemon.restart()
    assert merge(daemon, *lines)["foreign"] == 1
    best = daemon.get("/best", op="twice", n=8)
    assert (best["config"], best["stale"]) == (SPIN, "the kernel's source changed")


def test_a_file_as_people_save_it_gives_the_same_winners(honed):
    shapes = [{"m": 7001, "n": n, "k": 1} for n in (1, 2)]
    lines = [line(honed, "gemm", each, entry("a"), options={"trans_a": 1}) for each in shapes]
    merge(honed, *lines)
    before = export(honed)
    loose = {"dtype": "Float32", "cache": "HOT", "later": [1], "time_us": "100.0"}
    loose |= {"options": {"trans_b": False, "trans_a": True}, "measured_at": "2025-01-31 09:30:00Z"}
    texts = [json.dumps(each | loose, sort_keys=True) for each in lines]
    file = f"\ufeff\r\n  {texts[0]} \r\n\t\r\n\ufeff{texts[1]}".encode()
    assert send(honed, file).json == {"added": 0, "replaced": 0, "kept": 2, "foreign": 0}
    assert send(honed, b"").json == {"added": 0, "replaced": 0, "kept": 0, "foreign": 0}
    assert export(honed) == before


FAULTS = [
    (b"{oops}", "not valid JSON at column 3"),
    (b'{"format": 1, "dev', "cut off"),
    (b"{\n}", "jq -c"),
    (b"[]", "not a list"),
    (b'{"a": "\xff"}', "UTF-8"),
    (b'{"a": 1}\0', "UTF-8"),
    (b'{"a": "' + b"x" * 2**20 + b'"}', "longer than 1"),
    (b'{"op": "gemm"}', "hone export"),
    ({"format": 3}, "newer hone"),
    ({"device": ""}, '"device" is empty'),
    ({"device": "x" * 200}, "at most 159"),
    ({"kernel": "a b"}, "not a name"),
    ({"shape": {"n": 0}}, "from 1 to"),
    ({"shape": {'n"': 1}}, "not a name"),
    ({"shape": [8]}, "an object"),
    ({"config": {"us": "1\n#error"}}, "95 bytes of text"),
    ({"cache": "warm"}, "cache"),
    ({"time_us": 0}, "time_us"),
    ({"time_us": None}, '"time_us" is missing'),
    ({"ci_us": [101, 102]}, "ci_us"),
    ({"ci_us": 100}, "two times"),
    ({"measured_at": "31/01/2025"}, "with its zone"),
    ({"measured_at": "2025-01-31T09:30:00"}, "with its zone"),
    ({"ties": [{"kernel": "a"}]}, 'in "ties": "config" is missing'),
    ({"runners_up": [entry("spin")]}, "there twice"),
    ({"runners_up": [None]}, "a list of objects"),
]


@pytest.mark.parametrize(("fault", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_a_fault_is_named_by_its_line_and_nothing_is_imported(honed, fault, cause):
    good = line(honed, "twice", {"n": 7002}, entry("spin"))
    bad = fault if isinstance(fault, bytes) else json.dumps(good | fault).encode()
    reply = send(honed, as_file([good]) + b"\r\n" + bad + b"\n" + as_file([good]))
    assert reply.status == 400
    assert reply.json["error"]["message"].startswith("nothing was imported: line 3: ")
    assert cause in reply.json["error"]["message"]
    honed.expect(404, "GET", "/best?op=twice&n=7002&exact=true")
    assert honed.get("/best/history", op="twice", n=7002)["history"] == []


def test_an_import_needs_the_token_and_may_be_64_mib(own):
    file = as_file([line(own, "twice", {"n": 8}, entry("spin"))])
    own.expect(401, "POST", "/import", file)
    assert send(own, file.rjust(64 * 2**20)).json["added"] == 1
    assert send(own, file.rjust(64 * 2**20 + 1)).status == 413


def test_an_imported_text_that_the_manifest_does_not_list_is_never_compiled(honed):
    winner = entry("mischief") | {"config": {"fault": "0; abort()"}}
    merge(honed, line(honed, "twice", {"n": 7003}, winner))
    assert honed.get("/best", op="twice", n=7003, exact="true")["stale"]
    assert honed.request("GET", "/best/source?op=twice&n=7003&exact=true").status >= 400
