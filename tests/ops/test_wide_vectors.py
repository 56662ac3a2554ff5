"""A config that was tuned with wide vectors builds for a CPU with narrower ones, and is right."""

import platform
from pathlib import Path

import pytest

from ops.catalog import SWEEP, dtype_variables, manifest, random_config, random_options, seeded
from ops.standalone import Target, Unit

CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
NEEDS = {"x86-64": "sse2", "sandybridge": "avx", "haswell": "avx2"}
SHAPES = {
    "gemm_small": {"m": 5, "n": 37, "k": 7},
    "gemm_direct": {"m": 9, "n": 37, "k": 35},
    "gemm_wide": {"m": 2, "n": 1031, "k": 517},
    "gemm_packed": {"m": 9, "n": 37, "k": 35},
    "gemv_simd": {"m": 9, "n": 137},
    "gevm_simd": {"m": 9, "n": 137},
    "transpose_simd": {"m": 41, "n": 37},
    "triad_simd": {"n": 1031},
    "reduce_simd": {"n": 1031},
}
# A small tile is quick to compile.
WIDE_AND_SMALL = {"vector_bytes": [64], "mr": range(1, 6), "nv": [1, 2], "rows": [2]}
CASES = [
    (name, march)
    for i, name in enumerate(SHAPES)
    for j, march in enumerate(NEEDS)
    if SWEEP or i % len(NEEDS) == j
]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")
@pytest.mark.parametrize(("name", "march"), CASES)
def test_vectors_of_64_bytes_are_split(tmp_path, name, march):
    if NEEDS[march] not in CPU_FLAGS:
        pytest.skip(f"the CPU lacks {NEEDS[march]}")
    kernel, rng = manifest(name), seeded(name, march)
    target = Target(f"-O2 -Wno-psabi -march={march}", 64, 32)
    dtype, options = rng.choice(kernel["dtypes"]), random_options(rng, kernel["op"])
    options = dict.fromkeys(options, False) if name == "gemm_wide" else options
    variables = target.facts | dtype_variables(dtype) | options | SHAPES[name]
    knobs = {knob: WIDE_AND_SMALL.get(knob, values) for knob, values in kernel["knobs"].items()}
    widest = kernel | {"knobs": knobs}
    unit = Unit(kernel["op"], dtype, options, random_config(rng, widest, variables))
    unit.verify(tmp_path / "build", target, kernel, [SHAPES[name]])
