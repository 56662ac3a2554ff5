"""On machines that hwloc invents. Their threads share the real cores, so no time means anything."""

import pytest
from harness.daemon import Daemon

SIXTY_FOUR = "pack:2 [numa] l3:4(size=32MiB) l2:8(size=1MiB) l1d:1(size=32KiB) core:1 pu:2"
ONCE = {"device": "cpu", "samples": 1, "calls_per_sample": 1}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("large"), env={"HWLOC_SYNTHETIC": SIXTY_FOUR}) as daemon:
        yield daemon


def test_cores_are_counted_without_their_siblings_and_threads_go_in_steps(large):
    cpu = large.get("/devices")["devices"][0]
    if cpu["cores"] < 64:
        pytest.skip("the cgroup's quota is under 64 cores")
    assert (cpu["cores"], cpu["l2_bytes"], cpu["l3_bytes"]) == (64, 1 << 20, 32 << 20)
    kernels = [each for each in large.get("/kernels")["kernels"] if each["device"] == "cpu"]
    counts = {tuple(each["knobs"]["threads"]) for each in kernels if "threads" in each["knobs"]}
    assert (1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 64) in counts
    assert max(map(len, counts)) == 11


def test_the_default_takes_threads_as_the_problem_grows(large):
    job = large.bench(
        op="reduce", n=[1000, 10**5, 10**7], kernels="reduce_simd", strategy="default", **ONCE
    )
    threads = [result["best"]["config"]["threads"] for result in job["results"]]
    assert threads[0] == 1 < threads[1] <= 8
    assert threads[2] == large.get("/devices")["devices"][0]["cores"]


def test_a_large_gemm_is_split_both_ways_among_all_cores(large):
    result = large.tune(op="gemm", n=600, kernels="gemm_direct", strategy="default", **ONCE)
    config, cores = result["best"]["config"], large.get("/devices")["devices"][0]["cores"]
    if cores < 64:
        pytest.skip("the cgroup's quota is under 64 cores")
    assert (config["threads"], config["split"] & 3) == (64, 3)  # a bit for m, and one for n


@pytest.mark.parametrize(
    ("kernel", "shape", "knobs"),
    [
        ("gevm_simd", {"m": 201, "n": 333}, {"split_rows": [0, 1]}),
        ("transpose_simd", {"m": 1301, "n": 97}, {"nontemporal": 1}),
    ],
)
def test_every_way_to_split_is_right_with_many_threads(large, kernel, shape, knobs):
    request = {"op": kernel.split("_")[0], "kernels": kernel, **shape, **ONCE}
    usual = large.tune(**request, strategy="default", knobs={"threads": 1})["best"]["config"]
    result = large.tune(
        **request, strategy="exhaustive", knobs=usual | knobs | {"threads": [24, 64]}
    )
    assert list(result["counts"]) == ["ok"]


@pytest.mark.parametrize(
    ("machine", "status"), [("pack:2 [numa] core:1 pu:1", "ok"), ("pack:1 core:2 pu:1", "wrong")]
)
def test_threads_touch_their_share_first_if_they_span_numa_nodes(
    start_daemon, kernels, machine, status
):
    honed = start_daemon("--kernels", kernels, env={"HWLOC_SYNTHETIC": machine})
    if honed.get("/devices")["devices"][0]["cores"] < 2:
        pytest.skip("the cgroup's quota is one core")
    assert honed.tune(op="twice", n=700_000, kernels="toucher", **ONCE)["counts"] == {status: 1}
