"""The emulator finds planted faults, and the daemon outlives the contexts that they kill."""

import ctypes
import json
import re
import shutil

import pytest
from harness.daemon import ROOT, Daemon
from harness.emulator import EMULATOR, KERNELS, emulated, needs_toolkit

pytestmark = needs_toolkit

PLANTED = ROOT / "tests" / "cuda_emulator" / "planted.cu"
FAULTS = re.findall(r"\w+", re.search(r"enum fault \{(.*?)\}", PLANTED.read_text(), re.DOTALL)[1])

FINDINGS = {
    "MISSING_BARRIER": "a barrier is missing",
    "MISSING_BARRIER_BEFORE_REUSE": "races with another thread",
    "MISSING_WARP_BARRIER": "a barrier is missing",
    "DIVERGENT_BARRIER": "divergent barrier",
    "GLOBAL_OVERRUN": "out of bounds: a read of 4 bytes",
    "SHARED_OVERRUN": "out of bounds: the index 64",
    "DYNAMIC_SHARED_OVERRUN": "out of bounds: a read of 4 bytes",
    "MISALIGNED_VECTOR": "misaligned: an access",
    "UNINITIALISED_SHARED": "uninitialised",
    "MASK_WITHOUT_CALLER": "leaves out a lane that uses it",
    "MASK_WITH_ABSENT_LANE": "lanes that never arrive",
    "EARLY_ASYNC_READ": "a cp.async is still writing",
    "MISALIGNED_ASYNC_COPY": "misaligned: a cp.async",
    "UNKNOWN_PTX": "no twin for the PTX",
}

MANIFESTS = [
    {
        "name": "duplicate_planted",
        "source": "planted.cu",
        "knobs": {"fault": list(range(len(FAULTS)))},
        "constraints": ["n % 64 == 0"],
        "launches": [
            {"entry": "copy", "grid": ["n // 64"], "block": [64], "shared_bytes": 256},
        ],
    },
    {"name": "duplicate_on_host", "source": "on_host.c"},
]

ON_HOST = """
void kernel(long n, const T *x, T *y, void *work, void *stream)
{
    for (long i = 0; i < n; i++)
        y[i] = x[i];
}
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    kernels = tmp_path_factory.mktemp("planted")
    shutil.copy(PLANTED, kernels)
    (kernels / "on_host.c").write_text(ON_HOST)
    for manifest in MANIFESTS:
        text = json.dumps(manifest | {"op": "duplicate", "device": "cuda"})
        (kernels / f"{manifest['name']}.json").write_text(text)
    flags = ["--kernels", KERNELS, "--kernels", kernels]
    with Daemon(tmp_path_factory.mktemp("daemon"), *flags, env=emulated(devices=1)) as daemon:
        yield daemon


def trials_of(daemon, kernel, **fields):
    result = daemon.tune(op="duplicate", n=128, kernels=kernel, strategy="exhaustive", **fields)
    return daemon.trials(result["job"])


@pytest.fixture(scope="module")
def planted(daemon):
    return {FAULTS[t["config"]["fault"]]: t for t in trials_of(daemon, "duplicate_planted")}


def test_the_kernel_with_no_fault_passes(planted):
    assert planted["NONE"]["status"] == "ok"


@pytest.mark.parametrize("fault", FAULTS[1:])
def test_a_planted_fault_is_named(planted, fault):
    assert planted[fault]["status"] == "crash"
    assert FINDINGS[fault] in planted[fault]["message"]


def test_host_code_cannot_touch_device_memory(daemon):
    (trial,) = trials_of(daemon, "duplicate_on_host")
    assert trial["status"] == "crash"


def test_a_device_says_that_it_is_emulated(daemon):
    assert "Emulated" in daemon.get("/devices")["devices"][1]["model"]


def build_image(source):
    nvrtc = ctypes.CDLL(EMULATOR / "libnvrtc.so.13")
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None)
    assert nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_90")) == 0
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    image = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetCUBIN(program, image)
    return image


def test_the_driver_refuses_what_a_real_one_does():
    """Called directly, as the daemon never asks for these."""
    invalid_value, not_initialized, invalid_context, max_dynamic_shared_bytes = 1, 3, 201, 8
    cuda = ctypes.CDLL(EMULATOR / "libcuda.so.1")
    image = build_image(b'extern "C" __global__ void __launch_bounds__(64) idle() {}')
    context, module, function = (ctypes.c_void_p() for _ in range(3))
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == not_initialized
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuModuleLoadData(ctypes.byref(module), image) == invalid_context
    assert cuda.cuCtxSetCurrent(context) == cuda.cuModuleLoadData(ctypes.byref(module), image) == 0
    assert cuda.cuModuleGetFunction(ctypes.byref(function), module, b"idle") == 0

    def launch(grid_y=1, threads=64, shared_bytes=48 << 10):
        sizes = (1, grid_y, 1, threads, 1, 1, shared_bytes)
        return cuda.cuLaunchKernel(function, *sizes, None, None, None)

    assert launch() == 0
    assert launch(grid_y=65536) == invalid_value
    assert launch(threads=65) == invalid_value
    assert launch(shared_bytes=49 << 10) == invalid_value
    assert cuda.cuFuncSetAttribute(function, max_dynamic_shared_bytes, 228 << 10) == invalid_value
    assert cuda.cuFuncSetAttribute(function, max_dynamic_shared_bytes, 49 << 10) == 0
    assert launch(shared_bytes=49 << 10) == 0
