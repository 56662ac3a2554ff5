"""GPUs as a part of the node: finding them, sharing them, and sharing the CPU with them."""

import json
from pathlib import Path

import pytest
from harness.daemon import wait_until
from harness.emulator import KERNELS, TOOLKIT, emulated, needs_toolkit, only

pytestmark = needs_toolkit

QUICK = {"op": "duplicate", "n": 64, "strategy": "default"}


def absent(daemon):
    return {each["name"]: each["reason"] for each in daemon.get("/devices")["unavailable"]}


def present(daemon):
    return [device["name"] for device in daemon.get("/devices")["devices"]]


def test_each_gpu_has_its_facts_and_a_worker_from_the_start(start_node):
    daemon = start_node(devices=2, capability=80, sms=6)
    cpu, *gpus = daemon.get("/devices")["devices"]
    assert [gpu["name"] for gpu in gpus] == ["cuda:0", "cuda:1"]
    assert all((gpu["compute_capability"], gpu["sms"]) == (80, 6) for gpu in gpus)
    assert len({device["worker_pid"] for device in (cpu, *gpus)} - {None}) == 3
    assert "libcuda" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()
    assert absent(daemon) == {}


def test_with_no_gpu_the_reason_is_given_and_cuda_kernels_are_still_listed(start_daemon):
    daemon = start_daemon("--kernels", KERNELS, env={"CUDA_VISIBLE_DEVICES": ""})
    assert present(daemon) == ["cpu"]
    assert "NVIDIA driver" in absent(daemon)["cuda"]
    kernels = {kernel["name"]: kernel for kernel in daemon.get("/kernels")["kernels"]}
    assert kernels["fir_plain"]["knobs"]["block"] == [32, 64]
    refusal = daemon.expect(400, "POST", "/bench", QUICK | {"device": "cuda:0"})["error"]
    assert absent(daemon)["cuda"] in refusal["message"]


@pytest.mark.parametrize(
    ("settings", "name", "cause"),
    [
        ({"devices": 0}, "cuda", "finds no GPU"),
        ({"cuda_version": 11080}, "cuda", "is for CUDA 11.8"),
        ({"capability": 35}, "cuda:0", "does not compile for sm_35"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_unavailable_with_the_cause(start_node, settings, name, cause):
    daemon = start_node(**settings)
    assert present(daemon) == ["cpu"]
    assert cause in absent(daemon)[name]


def test_the_toolkits_stub_is_not_taken_for_a_driver(start_daemon, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(next(TOOLKIT.glob("lib*/stubs/libcuda.so")))
    assert "stub" in absent(start_daemon(env={"LD_LIBRARY_PATH": str(tmp_path)}))["cuda"]


def test_a_gpu_whose_worker_cannot_start_leaves_the_others_at_work(start_node):
    daemon = start_node(devices=2, busy_device=0)
    assert present(daemon) == ["cpu", "cuda:1"]
    assert "cannot make a CUDA context" in absent(daemon)["cuda:0"]
    job = daemon.bench(**QUICK, device="all")
    assert {result["device"] for result in job["results"] if result["best"]} == {"cpu", "cuda:1"}
    refusal = daemon.expect(400, "POST", "/bench", QUICK | {"device": "cuda:0"})["error"]
    assert "cannot make a CUDA context" in refusal["message"]


@pytest.mark.parametrize(
    ("settings", "nvrtc"),
    [
        ({"cuda_version": 13000}, "NVRTC 13.0"),
        ({"cuda_version": 12040}, "NVRTC 12.4"),
        ({"cuda_version": 13000, "capability": 70}, "NVRTC 12.4"),
    ],
)
def test_the_newest_nvrtc_that_suits_the_driver_and_the_gpu_is_used(start_node, settings, nvrtc):
    daemon = start_node(**settings)
    assert daemon.tune(op="fir", n=64, strategy="default")["counts"] == {"ok": 1}
    assert nvrtc in json.dumps(daemon.get("/best", op="fir", n=64))


def test_without_nvml_tuning_works_and_the_trial_says_that_it_is_absent(start_node, tmp_path):
    libraries = only(tmp_path / "lib", "libcuda.so.1", "libnvrtc.so.13")
    (libraries / "libnvidia-ml.so.1").write_text("hides any that is installed")
    daemon = start_node(libraries=libraries)
    result = daemon.tune(**QUICK)
    (trial,) = daemon.trials(result["job"])
    assert (trial["status"], result["noisy"]) == ("ok", False)
    assert trial["readings"]["nvml"] == 0
    assert "clock_mhz" not in trial["readings"]


def test_the_real_compilers_report_drops_a_config_that_spills(start_daemon, tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "greedy.cu").write_text("""
        __global__ void __launch_bounds__(1024, 2) greedy(long n, const T *x, T *y) {
            __shared__ T staged[256];
            T kept[COUNT];
            _Pragma("unroll") for (int i = 0; i < COUNT; i++) kept[i] = ((volatile T *)x)[i];
            staged[threadIdx.x] = kept[0] + SHIFT;
            __syncthreads();
            _Pragma("unroll") for (int i = 0; i < COUNT; i++) ((volatile T *)y)[i] = kept[i];
            y[0] = staged[n];
        }""")
    manifest = {"name": "greedy", "op": "duplicate", "device": "cuda", "source": "greedy.cu"}
    manifest |= {"knobs": {"count": [400], "shift": [0]}, "runtime": ["shift"]}
    manifest |= {"launches": [{"entry": "greedy", "grid": [1], "block": [256]}]}
    (tmp_path / "kernels" / "greedy.json").write_text(json.dumps(manifest))
    env = emulated(only(tmp_path / "lib", "libcuda.so.1"), devices=1)
    daemon = start_daemon("--kernels", KERNELS, "--kernels", tmp_path / "kernels", env=env)
    (trial,) = daemon.trials(daemon.tune(**QUICK, kernels="greedy")["job"])
    assert trial["status"] == "skipped"
    assert (trial["readings"]["registers"], trial["readings"]["shared_bytes"]) == (32, 1024)
    assert trial["readings"]["spill_bytes"] > 4 * (400 - 32) - 1


@pytest.mark.parametrize("change", [{"driver": 590}, {"power_limit_mw": 350_000}])
def test_a_winner_is_stale_once_the_driver_or_the_power_limit_changes(start_node, change):
    daemon = start_node()
    daemon.tune(**QUICK)
    daemon.restart()
    assert daemon.get("/best", op="duplicate", n=64)["stale"] is None
    daemon.env |= emulated(**change)
    daemon.restart()
    assert "the driver or the power limit" in daemon.get("/best", op="duplicate", n=64)["stale"]


def test_an_idle_gpu_is_given_up_and_taken_again_for_the_next_job(start_node):
    daemon = start_node("--gpu-idle-s", 1)
    cpu_worker = daemon.worker_pid(0)
    assert daemon.tune(**QUICK)["counts"] == {"ok": 1}
    wait_until(lambda: daemon.worker_pid(1) is None)
    assert daemon.tune(**QUICK)["counts"] == {"ok": 1}
    assert daemon.worker_pid(0) == cpu_worker


@pytest.fixture
def watched(start_node):
    """A daemon whose kernels of `duplicate` note whether a compiler runs during each call."""
    daemon = start_node("--confine", "off")
    daemon.env |= {"LOOKOUT": str(daemon.state), "HONE_PASS_ENV": "LOOKOUT"}
    daemon.restart()
    return daemon


def several_lots_of_builds(daemon):
    cores = daemon.get("/devices")["devices"][0]["cores"]
    return QUICK | {"strategy": "exhaustive", "knobs": {"variant": list(range(3 * cores))}}


def test_builds_for_a_gpu_go_on_while_it_is_being_timed(watched):
    result = watched.tune(**several_lots_of_builds(watched))
    assert set(result["counts"]) == {"ok"}
    assert "1" in (watched.state / "seen_by_gpu").read_text()


def test_builds_for_a_gpu_take_turns_with_the_timing_of_the_cpu(watched):
    seen = watched.state / "seen_by_cpu"
    watched.tune(**QUICK)  # the one link that identifies its library does not wait for a turn
    on_cpu = watched.submit(**QUICK | {"n": list(range(1, 2000)), "device": "cpu", "samples": 3})
    wait_until(seen.exists)
    calls_before = seen.stat().st_size
    assert set(watched.tune(**several_lots_of_builds(watched))["counts"]) == {"ok"}
    assert watched.job(on_cpu)["state"] == "running"
    assert set(seen.read_text()[calls_before:]) == {"0"}


def test_a_job_is_cancelled_while_its_builds_wait_for_the_cpu(watched):
    watched.submit(**QUICK, device="cpu", samples=10_000, calls_per_sample=10)
    wait_until((watched.state / "seen_by_cpu").exists)
    on_gpu = watched.submit(**QUICK)
    wait_until(lambda: f"job {on_gpu}: tuning" in watched.log)
    watched.request("DELETE", f"/jobs/{on_gpu}")
    wait_until(lambda: watched.job(on_gpu)["state"] == "cancelled", 20)
    assert not (watched.state / "seen_by_gpu").exists()
