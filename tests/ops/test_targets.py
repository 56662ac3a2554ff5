"""The portable kernels on other CPUs, with empty shapes and with complex alpha and beta."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ops.catalog import (
    OP_NAMES,
    OPS,
    SWEEP,
    cpu_dtypes,
    dtype_variables,
    evaluate,
    manifest,
    random_config,
    random_options,
    random_shapes,
    sample,
    seeded,
)
from ops.standalone import Target, Unit

GENERAL = [OPS[op]["general"] for op in OP_NAMES]
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
SANITIZED = Target("-O1 -fsanitize=address,undefined -fno-sanitize-recover=all", 16, 16)
AARCH64 = Target("-O3 -static", 16, 32, "aarch64-linux-gnu-gcc", ("qemu-aarch64",))

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")


def verify(folder, target, cases, **fixed):
    """Each case is a kernel's name and a dtype."""

    def verify_one(case):
        name, dtype = case
        kernel, rng = manifest(name), seeded(target.flags, case)
        op = kernel["op"]
        config = random_config(rng, kernel, target.facts | dtype_variables(dtype))
        config |= {knob: value for knob, value in fixed.items() if knob in config}
        shapes = random_shapes(rng, op, 4)
        shapes += [shapes[1] | {dim: 0} for dim in OPS[op]["dims"] if not kernel.get("library")]
        unit = Unit(op, dtype, random_options(rng, op), config)
        unit.verify(folder / f"{name} {dtype}", target, kernel, shapes)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(verify_one, cases))


@pytest.mark.parametrize(
    "name", ["gemm_span", "gemm_span_small", "gemm_span_wide", "syrk_packed", "gemm_batched_any"]
)
def test_one_build_takes_every_remainder(tmp_path, name):
    """With no dim fixed, as in a span. HONE_SWEEP takes every width of vector."""
    kernel = manifest(name) | {"specialize": False}
    op, rng = kernel["op"], seeded(name)
    for width in (16, 32, 64) if SWEEP else (32,):
        level = {"avx2": "-march=x86-64-v3", "avx512vl": "-march=x86-64-v4"}
        needs = {32: "avx2", 64: "avx512vl"}.get(width)
        target = Target(
            f"-O1 -Wno-psabi {level[needs] if needs in CPU_FLAGS else ''}",
            width,
            16 if width < 64 else 32,
        )
        for dtype in sample(rng, kernel["dtypes"]):
            options = random_options(rng, op) | ({"trans_b": False} if "wide" in name else {})
            shapes = random_shapes(rng, op, 16)
            if "wide" in name:
                shapes = [
                    {"m": m, "n": rng.randint(260, 300), "k": rng.randint(16, 40)}
                    for m in range(1, 17)
                ]
            facts = target.facts | ({"l2_bytes": 1024} if "wide" in name else {})
            variables = facts | dtype_variables(dtype) | options
            config = next(filter(None, (random_config(rng, kernel, variables | s) for s in shapes)))
            rules = kernel["constraints"]
            legal = [s for s in shapes if all(evaluate(r, variables | s | config) for r in rules)]
            assert len(legal) > 4
            Unit(op, dtype, options, config).verify(
                tmp_path / f"{width} {dtype}", target, kernel, legal
            )


def sampled(names, target):
    rng = seeded(target.flags)
    return [(name, dtype) for name in names for dtype in sample(rng, manifest(name)["dtypes"])]


@on_x86
@pytest.mark.parametrize(
    ("target", "needs"),
    [
        (Target("-O3 -march=x86-64", 16, 16), "sse2"),
        (Target("-O3 -march=x86-64-v3", 32, 16), "avx2"),
        (Target("-O3 -march=x86-64-v4", 64, 32), "avx512vl"),
    ],
    ids=["x86-64", "AVX2", "AVX-512"],
)
def test_kernels_are_right_on_each_x86(tmp_path, target, needs):
    if needs not in CPU_FLAGS:
        pytest.skip(f"the CPU lacks {needs}")
    verify(tmp_path, target, sampled(GENERAL, target), vector_bytes=target.simd_bytes)


@pytest.mark.skipif("avx512vl" in CPU_FLAGS, reason="the CPU runs such vectors itself")
def test_vectors_of_64_bytes_are_right_when_the_compiler_emulates_them(tmp_path):
    target = Target("-O1 -Wno-psabi", 64, 8)
    names = ["gemv_simd", "gevm_simd", "reduce_simd", "transpose_simd", "gemm_avx512"]
    verify(tmp_path, target, sampled(names, target), vector_bytes=64, nontemporal=0)


def test_realigned_rows_are_right_and_read_nothing_beyond_their_ends(tmp_path):
    cases = [
        ("gemv_simd", "c64"),
        ("gemv_simd", "i32"),
        ("gevm_simd", "f32"),
        ("gevm_simd", "c128"),
    ]
    verify(tmp_path, SANITIZED, cases, realign=1, rows=2)


def test_complex_alpha_and_beta_may_have_an_imaginary_part(tmp_path):
    cases = [("gemm_packed", "c64"), ("gemm_openmp", "c128")]
    cases += [("gemv_simd", "c128"), ("gevm_simd", "c64")]
    verify(tmp_path, Target("-O2", 16, 16), cases)


def test_i32_wraps_with_no_undefined_behaviour_and_reads_stay_in_bounds(tmp_path):
    names = ["gemm_packed", "gemm_tiled", "gemv_simd", "gevm_simd", "reduce_simd", "triad_simd"]
    verify(tmp_path, SANITIZED, [(name, "i32") for name in names])


@pytest.mark.skipif(
    not os.environ.get("HONE_TEST_AARCH64"),
    reason="set HONE_TEST_AARCH64=1, with gcc-aarch64-linux-gnu and qemu-user installed",
)
def test_kernels_are_right_on_aarch64(tmp_path):
    cases = [(OPS[op]["general"], dtype) for op in OP_NAMES for dtype in cpu_dtypes(op)]
    verify(tmp_path, AARCH64, [*cases, ("gemm_sse", "f32")])
