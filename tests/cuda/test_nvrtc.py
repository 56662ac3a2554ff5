"""The toolkit's own NVRTC compiles the CUDA kernels, as the daemon asks it to.

The driver is emulated and cannot load a real cubin. So a trial that gets as far as that refusal has
compiled and has passed the limits of registers, shared memory and spills. Each test takes a share
of the architectures, and all of them with HONE_SWEEP set.
"""

import os

import pytest
from harness.daemon import Daemon
from harness.emulator import emulated, needs_toolkit, only

pytestmark = needs_toolkit

RUNGS = ("naive", "tile", "unroll", "coarse", "vector", "warp", "tensor")
*SCALAR, TENSOR = (f"gemm_cuda_{rung}" for rung in RUNGS)
WARP = SCALAR[-1]

# Defaults go by the elements of C for each SM, so on one SM these stand for an H100's 4096
# and 256.
LARGE = {"m": 384, "n": 384, "k": 64}
SMALL = {"m": 24, "n": 24, "k": 64}

# Each architecture takes its own share of the dtypes and transposes, to keep the test short.
SHARES = {
    80: {"scalar": "f32", "tensor": "f16", "trans_a": True, "trans_b": False},
    90: {"scalar": "f32", "tensor": "bf16", "trans_a": False, "trans_b": True},
    100: {"scalar": "f64", "tensor": "tf32", "trans_a": True, "trans_b": True},
}


def on(*capabilities):
    chosen = SHARES if os.environ.get("HONE_SWEEP") else capabilities
    return pytest.mark.parametrize("daemon", chosen, ids="sm_{}".format, indirect=True)


@pytest.fixture(scope="module")
def daemon(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvrtc")
    env = emulated(only(folder / "lib", "libcuda.so.1"), devices=1, sms=1, capability=request.param)
    with Daemon(folder, env=env) as daemon:
        daemon.capability = request.param
        yield daemon


def compiled(daemon, **fields):
    job = daemon.bench(op="gemm", budget_s=600, **fields)
    trials = daemon.trials(job["id"])
    assert [t for t in trials if "CUDA_ERROR_NO_BINARY_FOR_GPU" not in t["message"]] == []
    return trials


@on(90)
def test_defaults_do_not_spill(daemon):
    share = SHARES[daemon.capability]
    requests = [
        {"kernels": SCALAR, "dtype": "f32", "shapes": [LARGE]},
        {"kernels": WARP, "dtype": share["scalar"], "shapes": [SMALL]},
        {"kernels": TENSOR, "dtype": share["tensor"], "shapes": [LARGE, SMALL]},
    ]
    trials = [t for fields in requests for t in compiled(daemon, strategy="default", **fields)]
    assert {t["kernel"] for t in trials} == {*SCALAR, TENSOR}
    assert [t for t in trials if t["readings"]["spill_bytes"] > 0] == []


@pytest.mark.parametrize("daemon", [75], ids="sm_{}".format, indirect=True)
def test_the_top_rung_compiles_without_cp_async(daemon):
    trials = compiled(daemon, strategy="default", kernels=WARP, shapes=[LARGE, SMALL])
    assert [t["readings"]["spill_bytes"] for t in trials] == [0, 0]


@on(80, 100)
def test_a_seeded_sample_of_configs_compiles(daemon):
    share = SHARES[daemon.capability]
    fields = {"m": 80, "n": 80, "k": 64, "trans_a": share["trans_a"], "trans_b": share["trans_b"]}
    for kernel in [*SCALAR, TENSOR]:
        count = 3 if kernel in (WARP, TENSOR) else 2
        dtype = share["tensor" if kernel == TENSOR else "scalar"]
        sample = {"strategy": "random", "seed": daemon.capability, "max_trials": count}
        assert len(compiled(daemon, kernels=kernel, dtype=dtype, **sample, **fields)) == count
