"""gemm_cutlass, built by the real nvcc. Its host side runs against the emulator, up to the launch.

HONE_TEST_CUTLASS names a folder that has CUTLASS in include/, and cuobjdump and nvdisasm in bin/.
One config is built. With HONE_SWEEP set, so are the default and a seeded config of each dtype and
layout, at about a minute each.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.emulator import emulated, needs_toolkit

pytestmark = needs_toolkit

CUTLASS = os.environ.get("HONE_TEST_CUTLASS", "")
needs_cutlass = pytest.mark.skipif(not CUTLASS, reason="HONE_TEST_CUTLASS is not set")

# On four SMs this shape gets the default that 4096 by 4096 gets on an H100.
M, N, K = 256, 1024, 96
PROBLEM = {"op": "gemm", "m": M, "n": N, "k": K, "kernels": "gemm_cutlass", "samples": 1}


def start(folder, *flags, **settings):
    """The memory that each compile may take leaves room for few at once."""
    env = emulated(devices=1, sms=4, **settings) | {"CUTLASS_PATH": CUTLASS}
    return Daemon(folder, "--compile-memory-bytes", "4GiB", *flags, env=env)


def check_machine_code(folder, count, instruction="HGMMA"):
    modules = [path for path in folder.rglob("cache/*") if path.is_file()]
    modules = [path for path in modules if b"GemmUniversal" in path.read_bytes()]
    assert len(modules) == count
    for module in modules:
        command = [Path(CUTLASS) / "bin" / "cuobjdump", "-res-usage", "-sass", module]
        listing = subprocess.check_output(command, env={"PATH": f"{CUTLASS}/bin"}, text=True)
        assert set(re.findall(r"(?:STACK|LOCAL):(\d+)", listing)) == {"0"}
        assert instruction in listing
        assert "UTMALDG" in listing


def traced(trace):
    """The tensor maps, as (rows x columns, bytes between rows); the copies; and the launches."""
    lines = [line.split()[1:] for line in trace.read_text().splitlines()]
    return (
        {(name.removeprefix("map:"), int(size)) for name, size in lines if name.startswith("map:")},
        {int(size) for name, size in lines if name.startswith("cuMemcpy2DAsync")},
        [name.removeprefix("launch:") for name, _ in lines if name.startswith("launch:")],
    )


def test_without_the_headers_it_is_listed_with_the_reason(node):
    kernels = {each["name"]: each for each in node.get("/kernels", op="gemm")["kernels"]}
    assert "set CUTLASS_PATH" in kernels["gemm_cutlass"]["unavailable"]


@needs_cutlass
def test_the_default_builds_confined_is_kept_and_takes_our_strides(tmp_path):
    problem = PROBLEM | {"dtype": "bf16", "trans_a": True, "lda_pad": 8, "ldb_pad": 3}
    with start(tmp_path) as daemon:
        result = daemon.tune(**problem, strategy="default", budget_s=3)
        assert "too short for one" in result["advice"]
        (trial,) = daemon.trials(result["job"])
        assert (trial["config"]["tile_n"], trial["config"]["cluster_m"]) == (256, 2)
        assert trial["status"] == "launch_error", trial["message"]
    check_machine_code(tmp_path, 1)

    trace = tmp_path / "trace"
    with start(tmp_path, "--confine", "off", trace=str(trace)) as daemon:
        assert "advice" not in daemon.tune(**problem, strategy="default", budget_s=3)
    maps, copies, launches = traced(trace)
    # A is aligned, and is read where it lies. B is not, and is read from a copy with no padding.
    assert maps == {(f"{K}x{M}", 2 * (M + 8)), (f"{K}x{N}", 2 * N), (f"{M}x{N}", 2 * N)}
    assert copies == {2 * (N + 3)}
    assert set(launches) == {"4x384"}


LAYOUTS = [(False, False), (False, True), (True, False), (True, True)]
SWEEP = [(dtype, *layout) for dtype in ("tf32", "bf16") for layout in LAYOUTS]
SWEEP += [("f16", False, False), ("fp8", False, True)]


@needs_cutlass
@pytest.mark.skipif(not os.environ.get("HONE_SWEEP"), reason="HONE_SWEEP is not set")
@pytest.mark.parametrize(("dtype", "trans_a", "trans_b"), SWEEP)
def test_the_default_and_a_seeded_config_build_and_map_each_layout(
    tmp_path, dtype, trans_a, trans_b
):
    trace, size = tmp_path / "trace", {"tf32": 4, "fp8": 1}.get(dtype, 2)
    problem = PROBLEM | {"dtype": dtype, "trans_a": trans_a, "trans_b": trans_b, "ldc_pad": 16}
    seed = SWEEP.index((dtype, trans_a, trans_b)) + 1
    with start(tmp_path, "--confine", "off", trace=str(trace)) as daemon:
        result = daemon.tune(**problem, strategy="random", seed=seed, max_trials=2, budget_s=900)
        trials = daemon.trials(result["job"])
    print(*(trial["config"] for trial in trials), sep="\n")
    assert [trial["status"] for trial in trials] == ["launch_error"] * 2, trials[-1]["message"]
    builds = {str(trial["config"] | {"raster": 0, "swizzle": 0}) for trial in trials}
    check_machine_code(tmp_path, len(builds), "QGMMA" if dtype == "fp8" else "HGMMA")
    a, b = (K, M) if trans_a else (M, K), (N, K) if trans_b else (K, N)
    wanted = {(f"{rows}x{columns}", size * columns) for rows, columns in (a, b)}
    maps, copies, launches = traced(trace)
    assert (maps, copies) == (wanted | {(f"{M}x{N}", max(2, size) * (N + 16))}, set())
    assert len(launches) == 2
