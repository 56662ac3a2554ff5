"""On a machine with a GPU, an op that has only kernels for the CPU needs no --device."""

from harness.command import TWICE
from harness.emulator import emulated, needs_toolkit


@needs_toolkit
def test_an_op_with_no_kernel_for_the_gpu_goes_to_the_cpu(hone, start_daemon):
    daemon = start_daemon("--kernels", TWICE, env=emulated(devices=1))
    hone = hone.with_env(HONE_URL=daemon.url)
    hone("best", "twice", "--n", 8, status=1)
    hone("best", "copy", "--n", 8, status=1)
    misses = {miss["problem"]["op"]: miss for miss in daemon.get("/misses")["misses"]}
    assert (misses["twice"]["request"]["device"], misses["copy"]["device"]) == ("cpu", "cuda:0")
    quick = ("--kernels", "spin", "--strategy", "default", "--samples", 1)
    assert "n=8 on cpu" in hone("bench", "twice", "--n", 8, *quick).stdout
    assert "n=8 on cpu" in hone("best", "twice", "--n", 8).stdout
