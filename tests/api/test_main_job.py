"""The two requests of the README, and the built-in gemm kernels."""

import sqlite3

import pytest
from harness.daemon import wait_until


def test_gemm_is_tuned_and_its_winner_outlives_a_restart(start_daemon):
    honed = start_daemon()
    pid = honed.worker_pid()
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    body = b'{"op": "gemm", "n": 256, "max_trials": 6, "samples": 7, "budget_s": 600}'
    reply = honed.request("POST", "/bench", body, **form)

    job = reply.json
    assert (reply.status, job["state"]) == (200, "done")
    assert job["progress"] == {"problems_done": 1, "problems": 1, "trials": 6}
    (result,) = job["results"]
    assert result["problem"] == {"op": "gemm", "dtype": "f32", "m": 256, "n": 256, "k": 256}
    assert result["counts"] == {"ok": 6}
    libraries = {each["kernel"]: each["library"] for each in result["kernels"]}
    ours = {"gemm_direct": False, "gemm_packed": False}
    assert libraries == ours | {"gemm_openblas": True, "gemm_blis": True}
    times = [each["time_us"] for each in result["kernels"]]
    assert times == sorted(times)
    best = result["best"]
    assert best["ci_us"][0] <= best["time_us"] <= best["ci_us"][1]
    assert best["gflops"] == pytest.approx(2 * 256**3 / best["time_us"] / 1e3, rel=1e-4)
    assert best["gbytes_per_s"] == pytest.approx(12 * 256**2 / best["time_us"] / 1e3, rel=1e-4)

    answer = honed.get("/best?op=gemm&n=256")
    stored = {key: value for key, value in best.items() if not key.endswith("_vs_best")}
    assert {key: answer[key] for key in stored} == stored
    assert (answer["match"], answer["stale"], answer["device"]) == ("exact", None, "cpu")
    assert honed.get("/best?op=gemm&n=256&libraries=false")["kernel"] in ours
    assert honed.get("/best?op=gemm&n=256&kernel=gemm_openblas")["library"]
    assert honed.worker_pid() == pid
    assert "job 1: tuning gemm f32 m=256 n=256 k=256 on cpu" in honed.log
    assert f"job 1: {best['kernel']} " in honed.log

    honed.restart()
    assert honed.get("/best?op=gemm&n=256") == answer
    assert honed.job(job["id"]) == job
    database = sqlite3.connect(honed.state / "hone.db")
    assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    database.close()


def test_builds_are_shared_by_shapes_and_by_runtime_knobs(start_daemon):
    honed = start_daemon()
    fields = {"op": "gemm", "kernels": ["gemm_packed"], "strategy": "default", "samples": 1}

    def builds():
        return {path: path.stat().st_ino for path in (honed.state / "cache").glob("?" * 32)}

    honed.tune(n=64, **fields)
    first = builds()
    assert len(first) == 2  # the op's check, and the kernel
    honed.tune(n=48, knobs={"kc": 17, "threads": 1}, **fields)
    honed.restart()
    honed.tune(n=64, **fields)
    assert builds() == first
    honed.tune(n=64, knobs={"mr": 3}, **fields)
    assert len(builds()) == 3


def test_gemm_tiled_runs_only_when_named(honed):
    usual = honed.tune(op="gemm", n=20, strategy="default", samples=1)
    rivals = {"gemm_small", "gemm_packed", "gemm_openblas", "gemm_blis"}
    assert {each["kernel"] for each in usual["kernels"]} == rivals
    named = honed.tune(op="gemm", n=20, kernels=["gemm_tiled"], strategy="default", samples=1)
    assert (named["best"]["kernel"], named["best"]["config"]) == ("gemm_tiled", {"tile": 32})


def test_too_slow_a_kernel_is_skipped_and_the_worker_stays(honed):
    fields = {"op": "gemm", "kernels": ["gemm_tiled"], "knobs": {"tile": 4}}
    honed.tune(n=8, samples=1, **fields)
    pid = honed.worker_pid()
    result = honed.tune(n=8192, budget_s=10, **fields)
    assert (result["best"], result["counts"]) == (None, {"skipped": 1})
    assert "a call would take about" in result["message"]
    assert "set budget_s to " in result["message"]
    assert honed.worker_pid() == pid


def test_catalog_and_devices_are_listed(honed):
    assert honed.get("/healthz")["status"] == "ok"
    devices = honed.get("/devices")
    cpu = devices["devices"][0]
    assert cpu["name"] == "cpu"
    assert cpu["model"]
    assert cpu["cores"] >= 1
    assert cpu["l2_bytes"] > cpu["l1_bytes"] > 0
    assert wait_until(honed.worker_pid) != honed.process.pid

    gemm = next(op for op in honed.get("/ops")["ops"] if op["name"] == "gemm")
    assert gemm["dims"] == {"m": "n", "n": None, "k": "n"}
    assert {"f32", "f64"} <= set(gemm["dtypes"])
    listing = honed.get("/kernels")
    kernels = {kernel["name"]: kernel for kernel in listing["kernels"]}
    assert listing["not_loaded"] == []
    assert kernels["gemm_tiled"]["knobs"] == {"tile": [4, 8, 16, 32, 64, 128]}
    assert kernels["gemm_packed"]["knobs"]["threads"][-1] == cpu["cores"]
    assert kernels["gemm_packed"]["unavailable"] is None
    assert "no_such_library" in kernels["absent_library"]["unavailable"]
    assert {kernel["op"] for kernel in honed.get("/kernels", op="twice")["kernels"]} == {"twice"}
