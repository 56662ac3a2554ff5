"""Bad requests are refused with the field and the fix, and the usual spellings all work."""

import json
import time

import pytest

QUICK = {"strategy": "default", "samples": 1, "kernels": ["gemm_tiled"]}


def gemm(**fields):
    return {"op": "gemm", "n": 64} | fields


# The body, the field that the error names, and part of its message.
BAD_BODIES = [
    (b"", None, "empty"),
    (b" \n", None, "empty"),
    (b'{"op": "gemm", "n": 10', None, "cut off"),
    (b'{"op": "ge', None, "cut off"),
    (b"{'op': 'gemm'}", None, "double quotes"),
    (b"op=gemm&n=64", None, "not valid JSON at line 1, column 1"),
    (b'{"op": "gemm", "n": 64,}', None, "comma"),
    (b'[{"op": "gemm", "n": 64}]', None, "not a list"),
    (b'"gemm"', None, "must be a JSON object"),
    (b'{"op": "gemm", "n": 64} {}', None, "text after"),
    (b'{"op": "gemm", "n": 64, "n": 32}', "n", "twice"),
    (b'{"op": "gemm", "n": 64, "knobs": {"kc": 1, "kc": 2}}', "kc", "twice"),
    (b'{"op": "gem\xff", "n": 64}', None, "UTF-8"),
    ('{"op": "gemm", "n": 64}'.encode("utf-16"), None, "UTF-8"),
    (b'{"op": "gemm\\u0000x", "n": 64}', None, "NUL"),
    (b'{"op": "gemm", "n": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", None, "nested"),
    (b'{"op": "gemm", "n": 1e999}', "n", "from 1 to 2147483647"),
    (b'{"op": "gemm", "n": 64, "budget_s": 1e999}', "budget_s", "must be a number"),
    ({}, "op", "missing"),
    ({"opp": "gemm", "n": 64}, "opp", 'did you mean "op"'),
    ({"op": "gemm"}, "n", "missing"),
    (gemm(op="gmem"), "op", 'did you mean "gemm"'),
    (gemm(op="é" * 200), "op", "unknown op"),
    (gemm(op=3), "op", "must be a string"),
    (gemm(budget=3), "budget", 'did you mean "budget_s"'),
    (gemm(N=3), "N", 'did you mean "n"'),
    (gemm(n=0), "n", "from 1 to"),
    (gemm(n=-4), "n", "from 1 to"),
    (gemm(n=64.5), "n", "whole number"),
    (gemm(n=2**32 + 64), "n", "not 4294967360"),
    (gemm(n="0x40"), "n", "whole number"),
    (gemm(n=True), "n", "not true"),
    (gemm(n=[]), "n", "empty list"),
    (gemm(n=[[64]]), "n", "not a list"),
    (gemm(k=0), "k", "from 1 to"),
    (gemm(n=2_000_000), "n", "it needs 43.7 TiB, and the limit is"),
    (gemm(n=2**31 - 1), "n", "too big for memory"),
    (gemm(n={"from": 8, "to": 64, "times": 1}), "n", "never ends"),
    (gemm(n={"from": 8, "to": 64, "times": 0.5}), "n", "never ends"),
    (gemm(n={"from": 8, "to": 64, "step": 0}), "n", "never ends"),
    (gemm(n={"from": 8, "times": 2}), "n", '"to" is missing'),
    (gemm(n={"from": 64, "to": 8}), "n", "empty"),
    (gemm(n={"from": 8, "too": 64}), "n", 'did you mean "to"'),
    (gemm(n={"from": 1, "to": 2**31 - 1, "step": 1}), "n", "limit of 4096"),
    (gemm(**{dim: list(range(1, 4001)) for dim in "mnk"}), "m", "64000000000 problems"),
    (gemm(shapes=[{"n": 8}]), "n", "in place of the dims"),
    ({"op": "gemm", "shapes": [{"n": 8, "q": 1}]}, "q", "shapes[0]"),
    ({"op": "gemm", "shapes": [8]}, "shapes", "list of objects"),
    (gemm(dtype="f33"), "dtype", 'did you mean "f32"'),
    ({"op": "twice", "n": 8, "dtype": "c64"}, "dtype", "choose from f32, f64, i32"),
    (gemm(trans_a="maybe"), "trans_a", "true or false"),
    (gemm(device="cuda:7"), "device", "The choices are: cpu"),
    (gemm(device="cpo"), "device", 'did you mean "cpu"'),
    (gemm(cache="warm"), "cache", "hot, cold"),
    (gemm(kernels=["gemm_paked"]), "kernels", 'did you mean "gemm_packed"'),
    (gemm(kernels=["spin"]), "kernels", "of twice, not of gemm"),
    (gemm(kernels=[]), "kernels", "empty list"),
    ({"op": "twice", "n": 8, "dtype": "f64", "kernels": "mischief"}, "kernels", "twice f64"),
    (gemm(knobs=[1]), "knobs", "an object"),
    (gemm(knobs={"thread": 1}), "knobs.thread", 'did you mean "threads"'),
    (gemm(knobs={"tile": 8}), "knobs.tile", "gemm_tiled"),
    (gemm(knobs={"mr": '4; system("id")'}), "knobs.mr", "whole number"),
    (gemm(knobs={"mr": ["abort"]}), "knobs.mr", "whole number"),
    (gemm(knobs={"mr": "range(1, 9)"}), "knobs.mr", "whole number"),
    (gemm(knobs={"mr": []}), "knobs.mr", "values"),
    (gemm(knobs={"kc": {"from": 1, "to": 5000, "step": 1}}), "knobs.kc", "limit of 4096"),
    (gemm(knobs={"threads": 10**6}), "knobs", "from 1 to"),
    (gemm(kernels="gemm_tiled", knobs={"tile": 0}), "knobs", 'breaks "tile >= 1"'),
    (
        {"op": "twice", "n": 8, "kernels": "mischief", "knobs": {"fault": "x\n#include <x>"}},
        "knobs.fault",
        "95 bytes of text",
    ),
    (
        {"op": "twice", "n": 8, "kernels": "mischief", "knobs": {"fault": "0; abort()"}},
        "knobs",
        "the values that its manifest lists",
    ),
    (gemm(strategy="randm"), "strategy", 'did you mean "random"'),
    (
        gemm(strategy="exhaustive", knobs={"kc": {"from": 1, "to": 4000, "step": 1}}),
        "strategy",
        "at most 100000 configs",
    ),
    (gemm(budget_s=0), "budget_s", "must be a number from"),
    (gemm(max_trials=0), "max_trials", "from 1 to"),
    (gemm(max_threads=0), "max_threads", "from 1 to"),
    (gemm(seed=2**53), "seed", "from 0 to"),
    (gemm(wait="later"), "wait", "true or false"),
]


@pytest.mark.parametrize(("body", "field", "message"), BAD_BODIES, ids=range(len(BAD_BODIES)))
def test_a_bad_body_is_refused_at_once_with_its_cause(honed, body, field, message):
    newest = honed.get("/jobs", limit=1)["jobs"]
    started = time.monotonic()
    error = honed.expect(400, "POST", "/bench", body)["error"]
    assert time.monotonic() - started < 10
    assert set(error) == {"code", "field", "message"}
    assert error["field"] == field
    assert message in error["message"]
    assert honed.get("/jobs", limit=1)["jobs"] == newest


@pytest.mark.parametrize(
    ("path", "status", "field", "message"),
    [
        ("/best", 400, "op", "missing"),
        ("/best?op=gemm", 400, "n", "missing"),
        ("/best?op=gemm&n=", 400, "n", "whole number"),
        ("/best?op=gemm&n=8,16", 400, "n", "whole number"),
        ("/best?op=gemm&n=8&n=16", 400, "n", "twice"),
        ("/best?op=gemm&n=8%001", 400, "n", "NUL"),
        ("/best?op=gemm%ff&n=8", 400, "op", 'did you mean "gemm"'),
        ("/best?op=gemm&n=8&dtyp=f32", 400, "dtyp", 'did you mean "dtype"'),
        ("/best?op=gemm&n=8&device=all", 400, "device", "unknown device"),
        ("/best?op=gemm&n=8&kernel=x'--", 400, "kernel", "unknown kernel"),
        ("/best?op=gemm&n=8&kernel=gemm_openblas&libraries=false", 400, "libraries", "library"),
        ("/jobs?limt=1", 400, "limt", 'did you mean "limit"'),
        ("/jobs?state=finished", 400, "state", "done"),
        ("/devices?x=1", 400, "x", "leave it out"),
        ("/jobs/999999", 404, "id", "no job 999999"),
        ("/jobs/999999/trials", 404, "id", "no job 999999"),
        ("/jobs/first", 404, None, "/jobs/ID"),
        ("/bets", 404, None, 'did you mean "/best"'),
        ("/bench", 405, None, "takes POST"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(honed, path, status, field, message):
    error = honed.expect(status, "GET", path)["error"]
    assert error["field"] == field
    assert message in error["message"]


@pytest.mark.parametrize(
    ("length", "ampersands"), [(1, 97), (1, 260), (1, 5000), (8000, 0), (14000, 60)]
)
def test_a_query_past_the_limits_is_refused_and_not_left_waiting(honed, length, ampersands):
    error = honed.expect(400, "GET", f"/best?op={'x' * length}{'&' * ampersands}")["error"]
    assert (error["code"], "8000 bytes" in error["message"]) == ("over_limit", True)


def test_a_query_at_the_limits_is_read(honed):
    path = f"/best?{'&' * 96}op=".ljust(8000, "x")
    assert honed.expect(400, "GET", path)["error"]["field"] == "op"


def test_a_wrong_method_is_told_the_right_ones(honed):
    assert honed.request("PUT", "/jobs/1").headers["Allow"] == "GET, DELETE"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_gets_413(honed, chunked):
    body = b" " * (3 << 20) + json.dumps(gemm()).encode()
    error = honed.expect(413, "POST", "/bench", iter([body]) if chunked else body)["error"]
    assert "1 MiB" in error["message"]


@pytest.mark.parametrize(
    ("fields", "dtype"),
    [
        ({"op": "GEMM", "dtype": "F32", "device": "CPU", "cache": "Hot"}, "f32"),
        ({"op": "matmul", "dtype": "float32", "strategy": "Default"}, "f32"),
        ({"dtype": "float", "n": "12", "kernels": "GEMM_TILED", "wait": "True"}, "f32"),
        ({"dtype": "double", "n": 12.0, "knobs": {"tile": "32"}}, "f64"),
        ({"dtype": ["float64"], "n": [" 12 "], "trans_a": 0, "device": "all"}, "f64"),
        (dict.fromkeys(["m", "dtype", "knobs", "seed", "shapes", "budget_s", "wait"]), "f32"),
    ],
)
def test_usual_spellings_mean_the_same(honed, fields, dtype):
    result = honed.tune(**gemm(n=12, **QUICK) | fields)
    assert result["problem"] == {"op": "gemm", "dtype": dtype, "m": 12, "n": 12, "k": 12}
    assert result["best"]["config"] == {"tile": 32}


def test_a_body_saved_on_windows_works_and_queries_are_as_forgiving(honed):
    text = json.dumps(gemm(n=13, **QUICK), indent="\t").replace("\n", "\r\n") + "\r\n"
    assert honed.expect(200, "POST", "/bench", text.encode("utf-8-sig"))["state"] == "done"
    plain = honed.get("/best?op=gemm&n=13")
    query = "op=MatMul&n=13.0&m=13&dtype=Float&trans_a=False&max_threads=9999&exact=TRUE&"
    assert honed.get(f"/best/?{query}") == plain


def test_the_echo_of_a_loosely_written_request_is_strict_json(honed):
    body = json.dumps(gemm(n=14, seed=2**53 - 1, **QUICK)).replace("14", "014.")
    job = honed.expect(200, "POST", "/bench", body.encode())
    assert (job["request"]["n"], job["seed"]) == (14, 2**53 - 1)


@pytest.mark.parametrize(
    ("fields", "shapes"),
    [
        ({"n": [2, 3], "k": 5}, [(2, 2, 5), (3, 3, 5)]),
        ({"m": [1, 2], "n": [3, 4]}, [(1, 3, 3), (1, 4, 4), (2, 3, 3), (2, 4, 4)]),
        ({"n": {"from": 2, "to": 9, "times": 2}}, [(2, 2, 2), (4, 4, 4), (8, 8, 8)]),
        ({"n": {"from": 4, "to": 9, "times": 1.5}, "m": 1}, [(1, 4, 4), (1, 6, 6), (1, 9, 9)]),
        ({"n": [1, {"from": 3, "to": 7, "step": 4}]}, [(1, 1, 1), (3, 3, 3), (7, 7, 7)]),
        ({"shapes": [{"m": 2, "n": 4}, {"n": 3, "k": 1}]}, [(2, 4, 4), (3, 3, 1)]),
    ],
)
def test_lists_ranges_and_shapes_multiply_out(honed, fields, shapes):
    job = honed.bench(op="gemm", **fields, **QUICK)
    assert [tuple(each["problem"][dim] for dim in "mnk") for each in job["results"]] == shapes
    assert job["progress"]["problems_done"] == len(shapes)
