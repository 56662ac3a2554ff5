"""A config is not offered for a shape on which its launch cannot happen."""

import json

import pytest
from harness.daemon import Daemon
from harness.emulator import KERNELS, emulated, needs_toolkit

pytestmark = needs_toolkit

SOURCE = """__global__ void copy(long n, const T *x, T *y)
{
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z == 0)
        for (long i = 0; i < n; i++)
            y[i] = x[i];
}"""
# For each kernel: its launch, and the greatest n that a GPU takes it for.
LAUNCHES = {
    "tall_grid": ({"grid": [1, "ceil_div(n, step)"]}, 2 * 65535),
    "deep_block": ({"block": [1, 1, "n"]}, 64),
    "full_block": ({"block": ["n", "step"]}, 512),
    "much_shared": ({"shared_bytes": "1024 * n"}, 227),
    "never_wanted": ({"if": "n <= 500"}, 500),
    "empty_grid": ({"grid": ["100 // n"]}, 100),
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    (folder / "kernels").mkdir()
    (folder / "kernels" / "copy.cu").write_text(SOURCE)
    for name, (launch, _) in LAUNCHES.items():
        manifest = {"name": name, "op": "duplicate", "device": "cuda", "source": "copy.cu"}
        manifest |= {"knobs": {"step": [2]}, "runtime": ["step"], "constraints": ["step > 0"]}
        manifest |= {"launches": [{"entry": "copy", "grid": [1], "block": [1]} | launch]}
        (folder / "kernels" / f"{name}.json").write_text(json.dumps(manifest))
    flags = ("--kernels", KERNELS, "--kernels", folder / "kernels")
    with Daemon(folder, *flags, env=emulated(devices=1)) as started:
        result = started.tune(op="duplicate", n=16, kernels=list(LAUNCHES), samples=1)
        assert result["counts"] == {"ok": len(LAUNCHES)}
        yield started


@pytest.mark.parametrize("kernel", LAUNCHES)
def test_the_nearest_winner_is_offered_up_to_the_limit_and_not_past_it(daemon, kernel):
    greatest = LAUNCHES[kernel][1]
    assert daemon.get("/best", op="duplicate", n=greatest, kernel=kernel)["match"] == "nearest"
    daemon.expect(404, "GET", f"/best?op=duplicate&n={greatest + 1}&kernel={kernel}")


def test_a_kernel_that_can_launch_answers_in_place_of_those_that_cannot(daemon):
    daemon.tune(op="duplicate", n=8, kernels="tall_grid", samples=1)
    best = daemon.get("/best", op="duplicate", n=1000)
    assert (best["kernel"], best["ties"]) == ("tall_grid", [])
    daemon.expect(404, "GET", "/best?op=duplicate&n=200000")
