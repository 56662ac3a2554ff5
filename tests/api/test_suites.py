"""Suites, `by`, `fits` and the roofline."""

import json

import pytest
from harness.uploads import put

SPIN = {"op": "twice", "kernels": ["spin"]}
ONE_CALL = SPIN | {"calls_per_sample": 1}  # short enough to fit between other processes' turns
QUICK = {"strategy": "default", "samples": 1}


def problems(job):
    return [tuple(result["problem"].values()) for result in job["results"]]


@pytest.fixture
def suite(start_daemon, kernels):
    """Starts a daemon that has a suite `mine` with these requests."""

    def start(*requests, **fields):
        (kernels / "suites").mkdir()
        text = json.dumps({"name": "mine", "requests": requests, **fields})
        (kernels / "suites" / "mine.json").write_text(text)
        return start_daemon("--kernels", kernels)

    return start


@pytest.mark.parametrize(
    ("name", "count"),
    [("reduce-matmul", 30), ("gemm-ladder", 10), ("stream", 40), ("blas", 48), ("roofline", 22)],
)
def test_each_built_in_suite_has_its_problems_on_the_cpu(honed, name, count):
    assert name in [each["name"] for each in honed.get("/suites")["suites"]]
    job_id = honed.submit(suite=name.upper(), device="cpu")
    assert honed.expect(200, "DELETE", f"/jobs/{job_id}")["progress"]["problems"] == count


def test_the_ladder_runs_and_skips_what_the_cpu_lacks(honed):
    job = honed.bench(suite="gemm-ladder", device="cpu", n=24, budget_s=600, **QUICK)
    simd_bytes = honed.get("/devices")["devices"][0]["simd_bytes"]
    statuses = {trial["kernel"]: trial["status"] for trial in honed.trials(job["id"])}
    assert problems(job) == [("gemm", "f32", 24, 24, 24)]
    assert statuses.pop("gemm_avx512") == ("ok" if simd_bytes >= 64 else "skipped")
    assert statuses.pop("gemm_avx") == ("ok" if simd_bytes >= 32 else "skipped")
    statuses.pop("gemm_direct", None)  # for larger shapes
    assert list(statuses.values()) == ["ok"] * 9


def test_what_the_budget_leaves_untried_is_listed_as_skipped(honed):
    knobs = {"us": 20_000, "twin": list(range(100))}
    result = honed.tune(n=400, knobs=knobs, by="twin", budget_s=1, **SPIN)
    assert sum(result["counts"].values()) == 100
    assert "budget_s" in honed.trials(result["job"])[-1]["message"]


def test_a_requests_fields_override_its_suites(suite):
    gemm = {"op": "gemm", "kernels": ["gemm_tiled"], "shapes": [{"m": 2, "n": 3}]}
    honed = suite(SPIN | {"n": [4, 6], "knobs": {"us": 100, "twin": 1}}, SPIN | {"n": 8}, gemm)

    def run(**fields):
        return honed.bench(suite="mine", **QUICK, **fields)

    twice = [("twice", "f32", n) for n in (4, 6, 8)]
    assert problems(run()) == [*twice, ("gemm", "f32", 2, 3, 3)]
    assert problems(run(n=10, k=5, dtype="f64")) == [
        ("twice", "f64", 10),
        ("gemm", "f64", 10, 10, 5),
    ]
    assert problems(run(op="twice")) == problems(run(kernels="spin")) == twice
    configs = [result["best"]["config"] for result in run(knobs={"us": 150})["results"]]
    assert (configs[0], configs[-1]) == ({"us": 150, "twin": 1}, {"tile": 32})

    for fields, message in [
        ({"suite": "mien"}, 'did you mean "mine"'),
        ({"suite": "mine", "budget": 1}, 'did you mean "budget_s"'),
        ({"suite": "mine", "knobs": {"tiel": 1}}, "unknown knob"),
        ({"suite": "mine", "op": "copy"}, "leave nothing"),
    ]:
        assert message in honed.expect(400, "POST", "/bench", fields)["error"]["message"]


@pytest.mark.parametrize("strategy", ["auto", "default"])
def test_by_reports_the_best_for_each_value(own, strategy):
    knobs = {"us": [300, 100, 50, 900], "twin": [0, 1]}  # 50 is not legal for an odd n
    result = own.tune(n=9, knobs=knobs, by=["us"], strategy=strategy, samples=9, **ONE_CALL)
    assert [each["config"]["us"] for each in result["kernels"]] == [100, 300, 900]
    assert [each["samples"] for each in result["kernels"]] == [9] * 3
    assert result["best"] == result["kernels"][0]
    assert own.get("/best?op=twice&n=9")["config"] == result["best"]["config"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"by": ["twn"]}, 'did you mean "twin"'),
        ({"by": "twin", "knobs": {"twin": list(range(300))}}, "the limit is 256"),
    ],
)
def test_a_bad_by_is_refused(honed, fields, message):
    error = honed.expect(400, "POST", "/bench", SPIN | {"n": 8} | fields)["error"]
    assert (error["field"], message in error["message"]) == ("by", True)


def test_fits_give_each_series_growth_from_three_sizes_on(start_daemon, kernels):
    source = kernels / "spin.c"
    source.write_text(source.read_text().replace("(double)US", "(double)(TWIN ? n * n : US * n)"))
    honed = start_daemon("--kernels", kernels)
    fields = ONE_CALL | {"knobs": {"us": 20, "twin": [0, 1]}, "by": "twin", "samples": 7}
    assert honed.bench(n=[4, 8], **fields)["fits"] == []
    linear, square = honed.bench(n=[4, 8, 16, 32], **fields)["fits"]
    assert (linear["kernel"], linear["dtype"], linear["device"]) == ("spin", "f32", "cpu")
    assert (linear["by"], linear["big_o"], square["big_o"]) == ({"twin": 0}, "N", "N^2")
    assert square["exponent"] == pytest.approx(2, abs=0.3)


def test_results_say_how_near_the_roofline_they_are_once_it_is_measured(suite):
    arithmetic = {"op": "fma", "n": 4096}
    honed = suite(arithmetic, SPIN | {"n": 1000, "knobs": {"us": 100}}, measures_peaks=True)
    assert honed.tune(n=2000, knobs={"us": 800}, **SPIN)["best"]["roofline"] is None
    assert honed.get("/devices")["devices"][0]["peak_gbytes_per_s"] is None

    computing, moving = (each["best"] for each in honed.bench(suite="mine", **QUICK)["results"])
    honed.bench(suite="mine", op="twice", knobs={"us": 500}, **QUICK)  # slower, so no peak
    honed.restart()
    cpu = honed.get("/devices")["devices"][0]
    assert cpu["peak_gflops"] == dict.fromkeys(["f32", "c64"], computing["gflops"])
    assert cpu["peak_gbytes_per_s"] == moving["gbytes_per_s"]
    best = honed.get("/best?op=twice&n=2000")
    assert best["roofline"] == pytest.approx(best["gbytes_per_s"] / moving["gbytes_per_s"], 1e-3)


def test_a_users_kernel_cannot_be_far_faster_than_a_roofline_that_covers_its_size(suite):
    request = {"op": "copy", "kernels": ["waits"]}
    honed = suite(request | {"n": 4096, "knobs": {"us": 20000}}, measures_peaks=True)
    source = """#include <string.h>
    #include <unistd.h>
    void kernel(long n, const T *a, T *b, void *work)
    { if (US) usleep(US); memcpy(b, a, n * sizeof *a); }"""
    kernel = {"op": "copy", "source": "k.c", "files": {"k.c": source}, "runtime": ["us"]}
    put(honed, "/kernels/waits", kernel | {"knobs": {"us": [0, 20000]}})
    assert honed.bench(suite="mine", **QUICK)["results"][0]["best"]
    for n, status, message in (1024, "ok", ""), (8192, "wrong", "cannot do the work"):
        (trial,) = honed.trials(honed.tune(n=n, knobs={"us": 0}, **request | QUICK)["job"])
        assert (trial["status"], message in (trial["message"] or "")) == (status, True)
