"""Exported CUDA, whose winners come from the emulator: built with nvcc, and run on the emulator."""

from ctypes import c_float, c_long

import pytest
from export.cases import GEMM_SHAPES, MATRIX_OPS, OTHER_OPS, Buffer, check_gemm, check_other_op
from export.emulated import Emulated
from harness.daemon import Daemon
from harness.emulator import KERNELS, TOOLKIT, emulated, needs_toolkit
from harness.exported import Exported, symbols_of

pytestmark = needs_toolkit
needs_nvcc = pytest.mark.skipif(not (TOOLKIT / "bin" / "nvcc").exists(), reason="no nvcc")


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    with Daemon(folder, "--kernels", KERNELS, env=emulated(devices=1)) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def fir(node, win, tmp_path_factory):
    win(node, "fir_constant", op="fir", n=40)
    win(node, "fir_staged", {"passes": 2}, op="fir", n=400)
    return Exported(node, tmp_path_factory.mktemp("fir"), op="fir", shapes="all")


def build(exported):
    library = exported.build(f"-L{TOOLKIT}/lib64", programs=TOOLKIT / "bin")
    assert symbols_of(library) == [exported.symbol, f"{exported.symbol}_work_bytes"]


@needs_nvcc
def test_a_users_kernels_build_with_nvcc(fir):
    assert " -arch=sm_90 " in fir.command
    build(fir)


def test_the_host_function_launches_the_nearest_winner(fir):
    function, taps = Emulated(fir, 1), [1, -2, 3, 5]
    direct, staged = ["from_constants"], ["to_work", "from_work"]
    for n, entries in (0, []), (1, direct), (101, direct), (163, staged), (400, staged):
        x, y = [i * i % 7 for i in range(n + 3)], Buffer("f", [1] * n)
        function(c_long(n), c_float(3), Buffer("f", taps), Buffer("f", x), y)
        assert y.items() == [1 + 3 * sum(map(int.__mul__, taps, x[i:])) for i in range(n)]
        assert function.launched == entries
        assert function.work_bytes(c_long(n)) == (4 * n if entries is staged else 0)
    beyond_any_grid = c_long(1 << 40)
    assert function.function(beyond_any_grid, c_float(3), None, None, None, None, None) != 0
    assert function.launched == staged


@pytest.fixture(scope="module")
def gemm(node, win, tmp_path_factory):
    win(node, "gemm_cuda_tile", op="gemm", n=16)
    return Exported(node, tmp_path_factory.mktemp("gemm"), op="gemm", n=16, name="product")


@needs_nvcc
def test_gemm_builds_with_nvcc(gemm):
    assert "For shapes that none of those can take: gemm_cuda_" in gemm.heading
    build(gemm)


def test_gemm_is_right_for_every_shape(gemm):
    function = Emulated(gemm, 3)
    for shape in GEMM_SHAPES:
        check_gemm(function, *shape)
        check_gemm(function, *shape, padding=1, beta=-3)


@pytest.mark.parametrize(("op", "dtype"), OTHER_OPS.items())
def test_every_other_op_is_right_for_every_shape(node, win, tmp_path, op, dtype):
    win(node, f"{op}_cuda", op=op, dtype=dtype, n=64)
    exported = Exported(node, tmp_path, op=op, dtype=dtype, n=64)
    check_other_op(Emulated(exported, 2 if op in MATRIX_OPS else 1), op, dtype)


@pytest.mark.parametrize(
    "kernel", ["gemv_cuda", "gevm_cuda", "gemm_cuda_naive", "gemm_cuda_vector", "gemm_cuda_warp"]
)
def test_a_product_with_alpha_0_reads_no_operand(node, win, tmp_path, kernel):
    op, n = kernel.split("_")[0], c_long(8)
    win(node, kernel, op=op, dtype="f32", n=8)
    function = Emulated(Exported(node, tmp_path, op=op, n=8, kernel=kernel), 2 + (op == "gemm"))
    out = Buffer("f", range(64 if op == "gemm" else 8))
    if op == "gemm":
        function(n, n, n, c_float(0), None, n, None, n, c_float(2), out, n)
    else:
        function(n, n, c_float(0), None, n, None, c_float(2), out)
    assert out.items() == [2 * i for i in range(len(out.items()))]
