"""Sources whose entry is a host function, built by the toolkit's own nvcc.

Their host code runs against the emulator's runtime, which does copies and refuses every launch.
"""

import json
import subprocess

import hone
import numpy
import pytest
from harness.command import Command
from harness.daemon import BUILD, Daemon
from harness.emulator import KERNELS, TOOLKIT, emulated, run
from harness.exported import Exported, symbols_of

pytestmark = pytest.mark.skipif(not (TOOLKIT / "bin" / "nvcc").exists(), reason="no nvcc")

SOURCE = """#include "bytes.h"
enum { PLAIN, STRAY, WAITED, LAUNCHED, REFUSED, THROWN, STAGED };
__global__ void each(const T *x, T *y) { y[threadIdx.x] = x[threadIdx.x]; }
namespace copies {
template <int Copies> cudaError_t run(long n, const T *x, T *y, void *work, cudaStream_t stream)
{
    static cudaStream_t own;
    if (!own)
        cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    if (HABIT == LAUNCHED)
        each<<<1, n, 0, stream>>>(x, y);
    if (HABIT == REFUSED)
        hone_refuse("not with %ld", n);
    if (HABIT == THROWN)
        throw std::exception();
    if (HABIT == STAGED) {
        cudaMemcpyAsync(work, x, n * BYTES, cudaMemcpyDeviceToDevice, own);
        x = (T *)work;
    }
    for (int i = 0; i < Copies; i++)
        cudaMemcpyAsync(y, x, n * BYTES, cudaMemcpyDeviceToDevice,
                        HABIT == STRAY || HABIT == WAITED ? own : stream);
    return HABIT == WAITED ? cudaStreamSynchronize(own) : cudaSuccess;
}
}
"""
MANIFEST = {"name": "duplicate_host", "op": "duplicate", "device": "cuda", "source": "host.cu"}
MANIFEST |= {"entry": "copies::run<{copies}>", "work_bytes": "4 * n", "runtime": ["habit"]}
MANIFEST |= {"knobs": {"habit": [0], "copies": [2]}}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """It is confined, and its kernel reads a header that is left to the compiler."""
    folder, kernels, headers = map(tmp_path_factory.mktemp, ("nvcc", "kernels", "headers"))
    (headers / "bytes.h").write_text("#define BYTES 4\n")
    (kernels / "host.cu").write_text(SOURCE)
    flags = [f"-isystem{headers}", "-arch=sm_90a", "-DNDEBUG"]
    (kernels / "host.json").write_text(json.dumps(MANIFEST | {"flags": flags}))
    flags = ("--kernels", KERNELS, "--kernels", kernels, "--readable", headers)
    with Daemon(folder, *flags, env=emulated(devices=1)) as started:
        started.header = headers / "bytes.h"
        yield started


def tried(daemon, habit):
    return run(daemon, "duplicate_host", knobs={"habit": habit}, samples=1, store=False)["trials"][
        0
    ]


@pytest.mark.parametrize(
    ("habit", "status", "cause"),
    [
        (1, "wrong", "it leaves work on another stream"),
        (6, "wrong", "it leaves work on another stream"),
        (3, "launch_error", "(CUDA error 209)"),
        (4, "launch_error", "not with 100"),
        (5, "launch_error", "it threw: std::exception"),
    ],
)
def test_a_failure_of_host_code_is_named(daemon, habit, status, cause):
    trial = tried(daemon, habit)
    assert (trial["status"], cause in trial["message"]) == (status, True), trial["message"]


def test_work_on_another_stream_that_is_waited_for_is_timed(daemon):
    plain, waited = tried(daemon, 0), tried(daemon, 2)
    assert (plain["readings"]["captured"], waited["readings"]["captured"]) == (1, 0)
    assert waited["time_us"] == pytest.approx(plain["time_us"])


def test_a_winner_is_exported_with_the_functions_of_any_cuda_file(daemon, tmp_path):
    run(daemon, "duplicate_host", samples=1)
    best = daemon.get("/best", op="duplicate", n=100, kernel="duplicate_host")
    assert best["measured_with"]["compiler"].startswith("nvcc 1")
    exported = Exported(daemon, tmp_path, op="duplicate", n=100, kernel="duplicate_host")
    assert " -gencode=arch=compute_90a,code=sm_90a" in exported.command
    assert " -DNDEBUG " in exported.command
    library = exported.build(f"-L{TOOLKIT}/lib64", "-cudart=shared", programs=TOOLKIT / "bin")
    assert symbols_of(library) == [exported.symbol, f"{exported.symbol}_work_bytes"]
    script = f"""if True:
        from ctypes import *
        cuda, ours = CDLL("libcuda.so.1"), CDLL("{library}")
        context, x, y, got, size = c_void_p(), c_void_p(), c_void_p(), (c_char * 12)(), c_size_t(12)
        cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
        cuda.cuCtxSetCurrent(context)
        cuda.cuMemAlloc_v2(byref(x), size), cuda.cuMemAlloc_v2(byref(y), size)
        cuda.cuMemcpyHtoDAsync_v2(x, b"twelve bytes", size, None)
        status = ours.{exported.symbol}(c_long(3), x, y, None, None)
        cuda.cuMemcpyDtoHAsync_v2(got, y, size, None)
        print(status, got.raw.decode(), ours.{exported.symbol}_work_bytes(c_long(3)))
    """
    printed = subprocess.check_output(["/usr/bin/python3", "-c", script], env=emulated(), text=True)
    assert printed == "0 twelve bytes 12\n"


def test_a_build_is_kept_until_a_header_that_it_read_changes(daemon):
    def builds():
        lines = daemon.request("GET", "/metrics").text.splitlines()
        return [line for line in lines if line.startswith("hone_") and "miss" in line]

    assert tried(daemon, 0)["status"] == "ok"
    before = builds()
    assert tried(daemon, 0)["status"] == "ok"
    assert builds() == before != []
    daemon.header.write_text("#error another header\n")
    assert "another header" in tried(daemon, 0)["message"]


def test_a_knob_may_have_a_name_that_cub_uses(daemon):
    source = """/* It copies. */ #include <stdint.h>
    #include <cub/block/block_load.cuh> // This has a BLOCK_THREADS of its own.
    __global__ void each(T *x, T (&y)[1]) { cub::BlockLoad<T, BLOCK_THREADS, 1>().Load(x, y); }
    void copy(long n, const T *x, T *y, cudaStream_t stream) {}"""
    fields = {"entry": "copy", "knobs": {"block_threads": [32]}, "files": {"host.cu": source}}
    body = {"name": "with_cub", "op": "duplicate", "device": "cuda", "source": "host.cu"} | fields
    reply = daemon.request("PUT", "/kernels/with_cub", body, Authorization=f"Bearer {daemon.token}")
    assert reply.status == 201, reply.text


def upload(daemon, **fields):
    body = MANIFEST | {"name": "sent", "files": {"host.cu": SOURCE, "bytes.h": "#define BYTES 4"}}
    return daemon.request(
        "PUT", "/kernels/sent", body | fields, Authorization=f"Bearer {daemon.token}"
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"entry": "each", "knobs": {"habit": [0]}}, "say how it is launched"),
        ({"flags": ["-DX=$(id)"]}, "is not allowed"),
        ({"flags": ["-ccbin=/bin/sh"]}, "is not allowed"),
        ({"launches": [{"entry": "each", "grid": [1], "block": [1]}]}, "but not both"),
    ],
)
def test_a_bad_manifest_is_refused(daemon, fields, cause):
    reply = upload(daemon, **fields)
    assert (reply.status, cause in reply.json["error"]["message"]) == (400, True), reply.text


def test_without_nvcc_its_kernels_say_what_they_need(start_daemon):
    env = emulated(devices=1) | {"CUDA_NVCC_EXECUTABLE": "/nonexistent"}
    assert "it needs nvcc" in upload(start_daemon("--kernels", KERNELS, env=env)).text


@pytest.mark.parametrize(("memory", "at_once"), [("256MiB", 2), ("1024GiB", 1)])
def test_compiles_get_larger_limits_and_as_many_run_as_fit(start_daemon, tmp_path, memory, at_once):
    """This nvcc only notes when it runs, and prints its limit in KiB."""
    nvcc, log = tmp_path / "bin" / "nvcc", tmp_path / "log"
    nvcc.parent.mkdir()
    nvcc.write_text(
        '#!/bin/bash\n[[ $1 == --version ]] && exec echo "release 13.0, V13.0.0"\n'
        f"echo -n + >>{log}; sleep 0.3; echo -n - >>{log}; ulimit -v; ulimit -t; exit 1\n"
    )
    nvcc.chmod(0o755)
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "host.cu").write_text(SOURCE)
    (tmp_path / "kernels" / "host.json").write_text(json.dumps(MANIFEST))
    flags = ["--kernels", KERNELS, "--kernels", tmp_path / "kernels", "--confine", "off"]
    env = emulated(devices=1) | {"CUDA_NVCC_EXECUTABLE": str(nvcc)}
    daemon = start_daemon(*flags, "--compile-memory-bytes", memory, env=env)
    trials = run(daemon, "duplicate_host", knobs={"copies": [1, 2]})["trials"]
    limit_kib = 4 * {"256MiB": 256 << 10, "1024GiB": 1 << 30}[memory]
    assert [trial["message"].split() for trial in trials] == [[str(limit_kib), "302"]] * 2
    cores = daemon.get("/devices")["devices"][0]["cores"]
    assert log.read_text() == ("++--" if min(at_once, cores) == 2 else "+-+-")


HOST = """cudaError_t copy(int n, const float *x, float *y, cudaStream_t stream)
{
    return cudaMemcpyAsync(y, x, 4 * n - SHORT, cudaMemcpyDeviceToDevice, stream);
}"""


def test_the_commands_and_python_take_a_host_function(daemon, tmp_path):
    (tmp_path / "old.cu").write_text(HOST.replace("SHORT", "0"))
    (tmp_path / "new.cu").write_text(HOST.replace("SHORT", "4"))
    command = Command(BUILD, tmp_path, {"HONE_URL": daemon.url, "HONE_TOKEN": daemon.token})
    flags = ("--call", "void copy(int n, const float x[n], float y[n])", "--set", "n=50")
    done = command("compare", "old.cu", "new.cu", *flags, status=1)
    assert done.stdout.startswith("wrong: new.cu: y[49]")
    command("tune", "old.cu", *flags, "--samples", 1, "-o", "tuned.cu")
    assert '__asm__("hone_copy")' in (tmp_path / "tuned.cu").read_text()

    x = numpy.arange(50, dtype="f4")
    client = hone.Client(daemon.url, token=daemon.token)
    fields = {"language": "cuda", "answer": [None, None, x], "samples": 1, "client": client}
    assert hone.tune(HOST, [50, x, 0 * x], {"SHORT": [0]}, **fields).config == {"SHORT": 0}
