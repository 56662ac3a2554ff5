"""Sources written for a compiler, or for Kernel Tuner, are tuned and exported as they are."""

import json
import subprocess

import pytest
from harness.daemon import Daemon
from harness.emulator import TOOLKIT, emulated, needs_toolkit, only
from harness.uploads import LOOP, negation, negator, put, send

QUICK = {"strategy": "default", "samples": 1}
CUDA_SOURCE = """#include <stdio.h> /* for printf */
#include <cstdint>
#include <math.h>
#include <float.h>
#include <limits.h>
#include <cuda_runtime.h>
#ifndef block_size_x
#define block_size_x 7
#define unroll 7
#endif
static_assert(block_size_x == 32 && unroll == 2 && sizeof(uint16_t) == 2 && INT_MIN < 0, "");
__global__ void negate(int64_t n, const float *x, float *y)
{
#pragma unroll unroll // a knob
    for (int64_t i = threadIdx.x; i < n; i += block_size_x)
        y[i] = x[i] < FLT_MAX ? -x[i] : INFINITY + NAN;
}
"""
CUDA_KERNEL = {
    "op": "neg",
    "device": "cuda",
    "source": "k.cu",
    "files": {"k.cu": CUDA_SOURCE},
    "macros": "as_spelt",
    "knobs": {"block_size_x": [32], "unroll": [2]},
    "launches": [{"entry": "negate", "grid": [1], "block": ["block_size_x"]}],
}


def test_a_knob_is_the_count_of_an_unroll_pragma_and_overrules_a_fallback(honed, tmp_path):
    head = "#ifndef UNROLL\n#define UNROLL 1\n#endif"
    body = f"\n#pragma GCC unroll 2 * UNROLL /* a knob */\n{LOOP}"
    put(honed, "/ops/unrolled", negation())
    put(honed, "/kernels/unrolled_1", negator("unrolled", body, head, knobs={"unroll": [3]}))
    assert honed.tune(op="unrolled", n=64, **QUICK)["counts"] == {"ok": 1}
    (tmp_path / "k.c").write_text(honed.get("/best/source", op="unrolled", n=64))
    subprocess.run(["cc", "-fopenmp", "-c", "-save-temps", "k.c"], cwd=tmp_path, check=True)
    assert "#pragma GCC unroll (2 * 3)" in (tmp_path / "k.i").read_text()
    broken = negator("unrolled", body + "oops;", head, knobs={"unroll": [3]})
    assert "k.c:6:" in send(honed, "PUT", "/kernels/unrolled_1", broken).json["error"]["message"]


def test_an_op_and_a_kernel_are_uploaded_with_comments_and_named_expressions(honed):
    op = negation(let={"count": "n", "twice": "2 * count"}, flops="twice")
    op["args"][1]["count"] = op["args"][2]["count"] = "count"
    kernel = negator("named", head="// STEP", let={"half": "n // 2"}, knobs={"step": [4, 32]})
    kernel |= {"default": {"step": "half"}, "constraints": ["step <= half"]}
    for path, body in ("/ops/named", op), ("/kernels/named_1", kernel):
        text = json.dumps(body, indent=1).replace("\n", ' // a "remark", {\r\n')
        reply = put(honed, path, text.encode())
    assert reply["constraints"] == ["step <= (n // 2)"]
    assert honed.tune(op="named", n=64, **QUICK)["best"]["config"] == {"step": 32}


def test_an_op_with_no_kernel_asks_for_one(honed):
    put(honed, "/ops/lonely", negation())
    error = honed.expect(400, "POST", "/bench", {"op": "lonely", "n": 8})["error"]
    assert "add a kernel for this op" in error["message"]


@pytest.mark.parametrize(
    ("name", "message"), [("const T *", 'leave "*" and "const" out'), ("unit8_t", '"uint8_t"')]
)
def test_a_type_written_as_in_a_signature_is_put_right(honed, name, message):
    op = negation()
    op["args"][1]["type"] = name
    assert message in send(honed, "PUT", "/ops/mistyped", op).json["error"]["message"]


@needs_toolkit
def test_a_source_for_nvcc_is_tuned_and_its_export_builds_with_nvcc(node, tmp_path):
    put(node, "/ops/neg", negation())
    put(node, "/kernels/neg_1", CUDA_KERNEL)
    assert node.tune(op="neg", n=70, **QUICK)["counts"] == {"ok": 1}
    (tmp_path / "k.cu").write_text(node.get("/best/source", op="neg", n=70))
    subprocess.run([TOOLKIT / "bin" / "nvcc", "-ptx", "k.cu"], cwd=tmp_path, check=True)


@needs_toolkit
def test_the_real_nvrtc_takes_that_source_but_not_a_knob_that_it_overrules(tmp_path):
    with Daemon(tmp_path, env=emulated(only(tmp_path / "lib", "libcuda.so.1"), devices=1)) as node:
        put(node, "/ops/neg", negation())
        assert put(node, "/kernels/neg_1", CUDA_KERNEL)["notes"] == []
        files = {"k.cu": CUDA_SOURCE + "#define unroll 4\n"}
        error = send(node, "PUT", "/kernels/neg_1", CUDA_KERNEL | {"files": files}).json["error"]
    assert "the source defines unroll itself" in error["message"]
