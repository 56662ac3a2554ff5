"""Trials on a GPU, through the real daemon and the emulator. No time here is a GPU's."""

import json
import shutil

import pytest
from harness.emulator import KERNELS, emulated, needs_toolkit, run

pytestmark = needs_toolkit

FIR = KERNELS / "fir"


def test_the_first_gpu_is_the_default_and_its_winner_is_served(node):
    result = node.tune(op="fir", n=101)
    assert (result["device"], result["cache"], result["noisy"]) == ("cuda:0", "cold", False)
    assert result["counts"] == {"ok": 2}
    best = node.get("/best", op="fir", n=101)
    assert (best["kernel"], best["device"], best["stale"]) == ("fir_plain", "cuda:0", None)
    assert node.get("/best", op="fir", n=101, device="cuda:1")["match"] == "exact"


def test_a_second_job_finds_the_context_buffers_and_modules_there(node):
    run(node, "fir_plain")
    worker = node.worker_pid(1)
    calls = run(node, "fir_plain")["calls"]
    assert node.worker_pid(1) == worker
    assert calls["cuGraphLaunch"] > 0
    assert calls["cuModuleLoadData"] == calls["cuMemAlloc_v2"] == calls["cuMemCreate"] == 0


def test_all_tunes_on_the_cpu_and_on_each_gpu_in_its_own_worker(node):
    skip = node.trace.stat().st_size
    job = node.bench(op="fir", n=102, device="all", strategy="default")
    winners = {result["device"]: result["best"]["kernel"] for result in job["results"]}
    assert winners == {"cpu": "fir_cpu", "cuda:0": "fir_plain", "cuda:1": "fir_plain"}
    lines = node.trace.read_text()[skip:].splitlines()
    launchers = {int(line.split()[0]) for line in lines if "cuLaunchKernel" in line}
    assert launchers == {node.worker_pid(1), node.worker_pid(2)}


def test_a_trial_records_resources_and_the_state_of_the_card(node):
    (trial,) = run(node, "fir_plain", knobs={"block": 64, "shared": 100_000})["trials"]
    assert trial["readings"].pop("timer_floor_us") > trial["readings"].pop("timer_tick_us") > 0
    assert trial["readings"] == {
        "registers": 32,
        "shared_bytes": 100_000,
        "spill_bytes": 0,
        "occupancy": 2 * 64 / 2048,
        "clock_mhz": 1980,
        "power_w": 300,
        "throttle_reasons": 0,
        "other_processes": 0,
        "busy_processes": 0,
        "rated_clock_mhz": 1980,
        "nvml": 1,
        "captured": 1,
    }


@pytest.mark.parametrize(
    ("knobs", "cause"),
    [
        ({"block": 2048}, "its block is 2048 in x"),
        ({"block": 32, "rows": 70_000}, "its grid is 70000 in y"),
        ({"block": 32, "rows": 0}, "its grid is 0 in y"),
        ({"block": 32, "shared": 1 << 20}, "1048576 bytes of shared memory"),
        ({"block": 0}, "launches[0]"),
    ],
)
def test_a_config_past_a_limit_is_dropped_unlaunched(node, knobs, cause):
    worker = node.worker_pid(1)
    result = run(node, "fir_plain", knobs=knobs)
    (trial,) = result["trials"]
    assert trial["status"] == "launch_error"
    assert cause in trial["message"]
    assert result["calls"]["cuLaunchKernel"] == 0
    assert node.worker_pid(1) == worker


@pytest.mark.parametrize(("fault", "code"), [(1, "719"), (2, "700")])
def test_a_lost_context_costs_one_trial_and_one_worker(node, fault, code):
    run(node, "fir_faulty", knobs={"fault": 0})
    workers = [node.worker_pid(1), node.worker_pid(2)]
    result = run(node, "fir_faulty", knobs={"fault": [fault, 0]})
    (lost,) = [trial for trial in result["trials"] if trial["status"] != "ok"]
    assert (lost["status"], lost["config"]) == ("crash", {"fault": fault})
    assert "the context was lost" in lost["message"]
    assert code in lost["message"]
    assert result["best"]["config"] == {"fault": 0}
    assert result["calls"]["cuDevicePrimaryCtxRetain"] == 1
    assert node.worker_pid(1) not in (None, workers[0])
    assert node.worker_pid(2) == workers[1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(3, "to y[100]"), (4, "changed the input x"), (5, "byte 16 of work"), (6, "y[99] is 100")],
)
def test_what_a_kernel_does_to_device_memory_is_checked(node, fault, cause):
    (trial,) = run(node, "fir_faulty", knobs={"fault": fault})["trials"]
    assert trial["status"] == "wrong"
    assert cause in trial["message"]


def test_a_kernel_that_hangs_times_out_and_the_job_goes_on(node):
    result = run(node, "fir_faulty", knobs={"fault": [7, 0]}, timeout_s=0.1)
    assert result["counts"] == {"ok": 1, "timeout": 1}


def test_a_batch_too_long_for_one_graph_gives_the_time_of_one_call(node):
    fields = {"n": 8, "cache": "hot", "samples": 1}
    few, many = (run(node, "duplicate_driver", calls_per_sample=c, **fields) for c in (3, 1100))
    graphs = " ".join(many["sequence"]).split("cuGraphInstantiateWithFlags")
    assert max(graph.count("cuGraphLaunch") for graph in graphs) == 3
    assert many["best"]["time_us"] == pytest.approx(few["best"]["time_us"], rel=0.01)


def test_transfers_are_timed_when_asked_for_and_have_a_winner_of_their_own(node):
    fields = {"n": 4000, "knobs": {"block": 64}}
    without, with_them = (run(node, "fir_plain", transfers=t, **fields) for t in (False, True))
    assert with_them["best"]["time_us"] > without["best"]["time_us"]
    assert with_them["calls"]["cuMemAllocHost_v2"] > 0
    assert without["calls"]["cuMemAllocHost_v2"] == 0
    for copy in ("cuMemcpyDtoHAsync_v2", 4 * 4000), ("cuMemcpyHtoDAsync_v2", 4 * 4):
        assert with_them["sized_calls"][copy] > 0 == without["sized_calls"][copy]
    for result, flag in (without, "false"), (with_them, "true"):
        best = node.get("/best", op="fir", n=4000, transfers=flag)
        assert best["time_us"] == result["best"]["time_us"]


@pytest.mark.parametrize("fields", [{"cache": "hot"}, {"cache": "cold"}, {"transfers": True}])
def test_every_call_starts_from_inout_values_that_were_restored_untimed(node, fields):
    result = run(node, "fir_fresh", calls_per_sample=4, seed=1, **fields)
    assert result["counts"] == {"ok": 1}
    between_events = " ".join(result["sequence"]).split("cuEventRecordWithFlags")
    assert all("cuMemcpyDtoDAsync" in untimed for untimed in between_events[:-1:2])
    assert not any("cuMemcpyDtoDAsync" in timed for timed in between_events[1::2])


def test_constants_are_filled_from_arguments(node):
    assert run(node, "fir_constant")["counts"] == {"ok": 1}


def test_launches_run_in_order_if_their_condition_holds(node):
    result = run(node, "fir_staged")
    assert result["counts"] == {"ok": 2}
    shared = {t["config"]["passes"]: t["readings"]["shared_bytes"] for t in result["trials"]}
    assert shared == {1: 0, 2: node.get("/devices")["devices"][1]["shared_bytes"]}


@pytest.mark.parametrize("dtype", ["half", "bfloat16"])
def test_an_op_with_only_a_reference_can_have_two_byte_types(node, dtype):
    assert run(node, "fir_faulty", dtype=dtype, knobs={"fault": [0, 6]})["counts"] == {
        "ok": 1,
        "wrong": 1,
    }
    reply = node.request("POST", "/bench", {"op": "fir", "n": 8, "dtype": dtype, "device": "cpu"})
    assert reply.json["error"]["field"] == "dtype"


@pytest.mark.parametrize("dtype", ["tf32", "f16", "bf16"])
def test_gemms_check_passes_the_dtypes_own_error_and_no_other(node, dtype):
    trials = run(node, "gemm_sloppy", n=6, m=8, k=700, dtype=dtype, seed=1)["trials"]
    statuses = {trial["config"]["flaw"]: trial["status"] for trial in trials}
    assert statuses == {0: "ok", 1: "wrong", 2: "wrong", 3: "wrong", 4: "wrong"}


def test_tf32_offered_as_f32_is_wrong(node):
    assert run(node, "gemm_sloppy", n=8, knobs={"flaw": 0})["counts"] == {"wrong": 1}


def test_a_library_that_refuses_is_a_launch_error_and_keeps_the_worker(node):
    worker = node.worker_pid(1)
    result = run(node, "duplicate_driver", knobs={"habit": [1, 0]})
    (refused,) = [trial for trial in result["trials"] if trial["status"] != "ok"]
    assert (refused["status"], refused["message"]) == ("launch_error", "there is no algorithm 1")
    assert result["best"]["library"]
    assert node.worker_pid(1) == worker


def test_a_library_that_cannot_be_captured_is_timed_without_a_graph(node):
    captured, plain = (run(node, "duplicate_driver", n=50 + h, knobs={"habit": h}) for h in (0, 2))
    assert captured["calls"]["cuGraphLaunch"] > 0
    assert plain["calls"]["cuGraphLaunch"] == 0
    assert plain["best"]["time_us"] > 0
    assert [each["trials"][0]["readings"]["captured"] for each in (captured, plain)] == [1, 0]


def variants(folder, **changes):
    """A copy of fir's folder, with a kernel for each keyword: fir_plain with those changes."""
    shutil.copytree(FIR, folder)
    plain = json.loads((FIR / "fir_plain.json").read_text()) | {"knobs": {}, "runtime": []}
    for name, change in changes.items():
        launch = {"entry": "plain", "grid": [4], "block": [32]} | change.pop("launch", {})
        manifest = plain | {"name": name, "launches": [launch]} | change
        (folder / f"{name}.json").write_text(json.dumps(manifest))
    return folder


def test_a_source_that_does_not_fit_its_manifest_or_the_gpu_says_how(start_daemon, tmp_path):
    folder = variants(
        tmp_path / "kernels",
        fir_no_entry={"launch": {"entry": "plan"}},
        fir_few_args={"launch": {"args": ["n", "gain"]}},
        fir_swapped={"launch": {"args": ["n", "taps", "gain", "x", "y"]}},
        fir_no_symbol={"constants": {"constant_tabs": "taps"}},
        fir_too_long={"constants": {"constant_taps": "x"}},
        fir_registers={"source": "greedy.cu", "launch": {"block": [1024]}},
        fir_spills={"source": "greedy.cu"},
        fir_broken={"source": "broken.cu"},
    )
    (folder / "greedy.cu").write_text('#pragma emulator 168 2048\n#include "fir.cu"\n')
    (folder / "broken.cu").write_text("__global__ void plain() { undeclared(); }\n")
    daemon = start_daemon("--kernels", folder, env=emulated(devices=1))
    worker = daemon.worker_pid(1)
    for kernel, status, cause in [
        ("fir_no_entry", "launch_error", "no __global__ function plan"),
        ("fir_few_args", "launch_error", "more parameters than the 2"),
        ("fir_swapped", "launch_error", "parameter 2 of plain has 4 bytes"),
        ("fir_no_symbol", "launch_error", "constant_tabs"),
        ("fir_too_long", "launch_error", "has 16 bytes, and its argument has 412"),
        ("fir_registers", "launch_error", "1024 threads with 168 registers"),
        ("fir_spills", "skipped", "spills 2048 bytes"),
        ("fir_broken", "compile_error", "broken.cu:1"),
    ]:
        (trial,) = run(daemon, kernel)["trials"]
        assert (kernel, trial["status"]) == (kernel, status)
        assert cause in trial["message"]
    assert daemon.worker_pid(1) == worker


def test_a_bad_manifest_is_not_loaded_and_the_fault_is_named(start_daemon, tmp_path):
    faults = {
        "fir_a": ({"launch": {"gird": [1]}}, '"grid"'),
        "fir_b": ({"launch": {"grid": [1, 1, 1, 1]}}, "1 to 3 sizes"),
        "fir_c": ({"launch": {"args": ["z"]}}, "launches[0]: args"),
        "fir_d": ({"launches": []}, "at least one launch"),
        "fir_e": ({"constants": {"constant_taps": "tap"}}, '"taps"'),
        "fir_f": ({"constants": {"constant_taps": "y"}}, "is an output"),
        "fir_g": ({"device": "cpu"}, "are for a GPU"),
    }
    folder = variants(tmp_path / "kernels", **{name: fault[0] for name, fault in faults.items()})
    not_loaded = start_daemon("--kernels", folder).get("/kernels")["not_loaded"]
    for name, (_, cause) in faults.items():
        (message,) = [line for line in not_loaded if f"{name}.json" in line]
        assert cause in message
