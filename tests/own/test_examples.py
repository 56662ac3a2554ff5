"""The examples are added as a reader would add them, tuned, and exported."""

import subprocess

import pytest
from harness.emulator import needs_toolkit
from harness.uploads import EXAMPLES, put, send, with_files

SHAPES = {
    "stencil": {"w": 70, "h": 33},
    "convolution": {"w": 70, "h": 33, "radius": 2},
    "sum_squares": {"n": 20_001},
    "spmv": {"rows": 300},
}


def test_every_example_is_tested_and_none_is_built_in(honed):
    assert {path.parent.name for path in EXAMPLES.glob("*/op.json")} == set(SHAPES)
    assert not {op["name"] for op in honed.get("/ops")["ops"] if op["origin"] == "built_in"} & set(
        SHAPES
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_toolkit)])
@pytest.mark.parametrize("op", SHAPES)
def test_an_example_is_tuned(node, op, device):
    problem = {"op": op, "device": device} | SHAPES[op]
    result = node.tune(strategy="random", max_trials=2, samples=1, budget_s=120, **problem)
    assert result["counts"] == {"ok": 2}, "; ".join(
        str(trial["message"]) for trial in node.trials(result["job"])
    )
    assert node.get("/best", **problem)["kernel"] == f"{op}_{device}"
    source = node.get("/best/source", **problem)
    assert f"Part 1: {op}_{device}" in source
    if device == "cpu":
        command = ["cc", "-fopenmp", "-fsyntax-only", "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)


@needs_toolkit
def test_every_type_that_the_vector_knob_names_is_right(node):
    knobs = {"block": 64, "blocks_per_sm": 2}
    fields = {"op": "sum_squares", "device": "cuda", "strategy": "exhaustive", "by": "vector"}
    result = node.tune(n=1003, knobs=knobs, samples=1, **fields)
    assert {each["config"]["vector"] for each in result["kernels"]} == {"float", "float2", "float4"}


@pytest.mark.parametrize(
    ("op", "right", "wrong", "message"),
    [
        ("stencil", "long y = 1; y < h - 1", "long y = 1; y < h - 2", "68 of 2310 elements differ"),
        ("stencil", "#pragma omp parallel\n", "next[0] = 9;\n", "next[0][0] is 9, not"),
        ("sum_squares", "for (; i < n; i++)", "for (; i < n - 1; i++)", "the sum is"),
    ],
)
def test_a_slip_in_an_example_is_caught(node, op, right, wrong, message):
    manifest = with_files(EXAMPLES / op / f"{op}_cpu.json") | {"name": "slip", "compete": False}
    source = manifest["files"][manifest["source"]]
    manifest["files"][manifest["source"]] = source.replace(right, wrong)
    put(node, "/kernels/slip", manifest | {"dtypes": ["f32"]})
    result = node.tune(op=op, device="cpu", kernels="slip", strategy="default", **SHAPES[op])
    assert result["counts"] == {"wrong": 1}
    assert message in result["message"]


@needs_toolkit
def test_a_cuda_upload_must_take_the_arguments_of_its_launches(node):
    manifest = with_files(EXAMPLES / "spmv" / "spmv_cuda.json")
    manifest |= {"name": "mine", "dtypes": ["f32"], "compete": False}
    assert put(node, "/kernels/mine", manifest)["notes"] == []
    manifest["launches"][0]["args"] = ["rows", "starts", "values", "columns", "x", "y"]
    error = send(node, "PUT", "/kernels/mine", manifest).json["error"]
    assert "the signature does not match the op spmv" in error["message"]
    assert "multiply is launched with (long rows, int *starts, float *values" in error["message"]
    manifest["launches"][0]["entry"] = "multipy"
    assert (
        "did you mean multiply?"
        in send(node, "PUT", "/kernels/mine", manifest).json["error"]["message"]
    )


@needs_toolkit
def test_a_kernel_for_another_device_is_pointed_to(node):
    request = {"op": "spmv", "rows": 8, "kernels": "spmv_cpu"}
    error = node.expect(400, "POST", "/bench", request)["error"]
    assert error["message"].endswith('on cuda:0: spmv_cpu needs "device": "cpu"')
