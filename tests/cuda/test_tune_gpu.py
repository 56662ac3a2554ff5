"""hone tune, hone compare and hone.tune on CUDA sources, in the emulator."""

import json

import hone
import numpy
from harness.command import Command
from harness.daemon import BUILD
from harness.emulator import needs_toolkit

pytestmark = needs_toolkit

SOURCE = """
__global__ void add(float *c, const float *a, int n)
{
    int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n && threadIdx.x < 64)
        c[i] += a[i];
}"""
CALL = ("--call", "void add(float c[n], const float a[n], int n)", "--set", "n=300")


def test_the_default_config_on_the_gpu_stands_in_for_a_reference(start_node, tmp_path):
    node = start_node()
    command = Command(BUILD, tmp_path, {"HONE_URL": node.url, "HONE_TOKEN": node.token})
    (tmp_path / "add.cu").write_text(SOURCE)
    launch = ("--knob", "block_size_x=32,64,128", "--grid", "ceil_div(n, block_size_x)")
    job = json.loads(command("tune", "add.cu", *CALL, *launch, "--samples", 1, "--json").stdout)
    statuses = {each["config"]["block_size_x"]: each["status"] for each in node.trials(job["id"])}
    assert statuses == {32: "ok", 64: "ok", 128: "wrong"}

    (tmp_path / "new.cu").write_text(SOURCE.replace("+=", "-="))
    launch = ("--flag=-Dblock_size_x=32", "--block", 32, "--grid", "ceil_div(n, 32)")
    done = command("compare", "add.cu", "new.cu", *CALL, *launch, status=1)
    assert done.stdout.startswith("wrong: new.cu: c[")


def test_python_takes_a_problem_size(start_node):
    node = start_node()
    a = numpy.arange(300, dtype="f4")
    tuned = hone.tune(
        SOURCE,
        [a, a, 300],
        {"block_size_x": [128, 64]},
        language="cuda",
        problem_size=300,
        answer=[2 * a, None, None],
        samples=1,
        client=hone.Client(node.url, token=node.token),
    )
    assert tuned.config == {"block_size_x": 64}
    assert "nvcc" in tuned.source
