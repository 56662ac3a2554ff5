"""Random legal configs of the CUDA kernels of every op, on random shapes, in the emulator.

A winner is also checked on a ragged shape and with every dim 1, with padded strides, unaligned
pointers and other scalars. A failure there shows as a failed trial.

Each op is sampled in a share of its dtypes. HONE_SWEEP=N tries N configs in every dtype.
"""

import json
import os
import random

import pytest
from harness.daemon import ROOT, Daemon
from harness.emulator import emulated, needs_toolkit, only, run
from harness.manifests import read_manifest

pytestmark = needs_toolkit

REAL = ("f32", "f64", "i32")
ALL = (*REAL, "c64", "c128")
DTYPES = dict.fromkeys(["copy", "scale", "add", "triad", "reduce", "transpose", "fma"], REAL)
DTYPES |= dict.fromkeys(["gemv", "gevm"], ALL)
MATRIX_OPS = ["gemv", "gevm", "transpose"]
QUICK = {"samples": 1, "calls_per_sample": 1, "cache": "hot", "budget_s": 600}
SWEEP = int(os.environ.get("HONE_SWEEP", "0"))
CASES = [(op, dtype) for op, dtypes in DTYPES.items() for dtype in dtypes][:: 1 if SWEEP else 2]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("ops"), env=emulated(devices=1, sms=2)) as daemon:
        yield daemon


def passing_trials(daemon, kernel, **fields):
    request = {"op": kernel.split("_")[0], "kernels": kernel, "strategy": "default", "seed": 1}
    job = daemon.bench(**request | QUICK | fields)
    trials = daemon.trials(job["id"])
    assert [t for t in trials if t["status"] != "ok"] == []
    assert job["results"]
    assert all(result["best"] for result in job["results"])
    return trials


def random_shape(op, rng):
    """Rows are whole vectors: the winner's further checks cover those that are not."""
    if op in MATRIX_OPS:
        return {"m": 4 * rng.randint(1, 40), "n": 4 * rng.randint(1, 40)}
    if op == "fma":
        return {"n": rng.randint(1, 5000), "steps": rng.randint(1, 70)}
    return {"n": rng.randint(17000, 40000)}


@pytest.mark.parametrize(("op", "dtype"), CASES)
def test_random_configs_are_right(daemon, op, dtype):
    rng = random.Random(f"{op} {dtype} {SWEEP}")
    count = SWEEP or 2
    fields = {"strategy": "random", "max_trials": count, "seed": rng.getrandbits(31)}
    trials = passing_trials(daemon, f"{op}_cuda", dtype=dtype, **fields, **random_shape(op, rng))
    assert len(trials) == count


@pytest.mark.parametrize("kernel", ["gemv_cuda", "gevm_cuda"])
def test_a_sum_may_be_split_and_shared_by_several_warps(daemon, kernel):
    passing_trials(daemon, kernel, dtype="c64", m=70, n=1100, knobs={"split": 11, "lanes": 64})


@pytest.mark.parametrize("dtype", ["i32", "c64", "c128"])
def test_gemm_of_integers_and_complex_numbers(daemon, dtype):
    passing_trials(daemon, "gemm_cuda_warp", dtype=dtype, m=24, n=20, k=520)


@pytest.mark.parametrize(
    "op", ["gemm", "gemv", "gevm", "copy", "scale", "add", "triad", "transpose"]
)
def test_cublas_is_a_rival_in_each_of_its_dtypes(daemon, op):
    dtypes = {"gemm": ["c64", "c128"], "gemv": ["f32", "c128"], "gevm": ["f64", "c64"]}
    shape = {"m": 12, "n": 20} if op in [*MATRIX_OPS, "gemm"] else {"n": 1000}
    trials = passing_trials(daemon, f"{op}_cublas", dtype=dtypes.get(op, ["f32", "f64"]), **shape)
    assert len(trials) == 2


@pytest.mark.parametrize(("dtype", "trans_a"), [("f32", False), ("c128", True)])
def test_a_batch_of_products(daemon, dtype, trans_a):
    shape = {"op": "gemm_batched", "batch": 37, "m": 5, "n": 19, "k": 7, "dtype": dtype}
    shape |= {"trans_a": trans_a, "trans_b": not trans_a}
    passing_trials(daemon, "gemm_batched_cuda", **shape, strategy="random", max_trials=SWEEP or 2)
    passing_trials(daemon, "gemm_batched_cublas", **shape)


def test_geam_is_given_a_wide_matrix_and_then_what_is_left(node):
    columns = run(node, "add_cublas", 1000, samples=1)["sized_calls"]
    assert {size for name, size in columns if name == "product_enqueue"} >= {1000 // 32, 1}


def test_a_gemm_tile_may_have_more_elements_than_a_block_has_threads(daemon):
    passing_trials(daemon, "gemm_cuda_tile", dtype="i32", n=70, knobs={"tile": 64})


def test_the_real_compiler_builds_each_default_without_spills(tmp_path):
    """The emulated driver cannot load a real cubin, so a trial that it refuses has compiled."""
    env = emulated(only(tmp_path / "lib", "libcuda.so.1"), devices=1, sms=1, capability=90)
    with Daemon(tmp_path, env=env) as honed:
        for op, dtypes in (DTYPES | {"gemm_batched": ALL}).items():
            n = 512 if op in MATRIX_OPS else 65536
            request = {"op": op, "n": n, "dtype": dtypes, "kernels": f"{op}_cuda"}
            request |= {"batch": 9, "n": 32} if op == "gemm_batched" else {}
            trials = honed.trials(honed.bench(**request, strategy="default")["id"])
            assert len(trials) == len(dtypes)
            for trial in trials:
                assert "CUDA_ERROR_NO_BINARY_FOR_GPU" in trial["message"]
                assert trial["readings"]["spill_bytes"] == 0, trial


ACCURATE_SUM = """
void init(long n, T *x, SUM *sum) { while (n--) x[n] = 50 * (x[n] + 1); }
void reference(long n, const T *x, SUM *sum)
{
    double total = 0;
    while (n--)
        total += x[n];
    *sum = total;
}
"""


def test_a_long_f32_sum_is_within_a_millionth(start_daemon, tmp_path):
    """reduce_cuda, as a kernel of an op that sums values in 0..100. One block has them all."""
    built_in = ROOT / "kernels" / "reduce"
    op = json.loads((built_in / "op.json").read_text())
    op = {key: op[key] for key in ["types", "dims", "args"]}
    op |= {"name": "total", "reference": "reference.c", "tolerance": 1e-6}
    kernel = read_manifest(built_in / "cuda" / "reduce_cuda.json")
    kernel |= {"name": "total_cuda", "op": "total", "dtypes": ["f32"]}
    kernel["source"] = str(built_in / "cuda" / kernel["source"])
    folder = tmp_path / "total"
    folder.mkdir()
    (folder / "reference.c").write_text(ACCURATE_SUM)
    (folder / "op.json").write_text(json.dumps(op))
    (folder / "total_cuda.json").write_text(json.dumps(kernel))
    daemon = start_daemon("--kernels", folder, env=emulated(devices=1, sms=1))
    passing_trials(daemon, "total_cuda", n=2**24, knobs={"blocks_per_sm": 1, "block": 32})
