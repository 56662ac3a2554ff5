"""The built-in ops, exported and then called on shapes that they were not tuned for."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_long

import pytest
from export.cases import GEMM_SHAPES, OTHER_OPS, Buffer, check_gemm, check_other_op
from harness.exported import Exported, run, symbols_of

WARNINGS = ("-Wall", "-Wextra")


@pytest.fixture(scope="module")
def packed(honed, win, tmp_path_factory):
    cores = honed.get("/devices")["devices"][0]["cores"]
    win(honed, "gemm_packed", {"threads": min(2, cores), "kc": 64}, op="gemm", n=48)
    return Exported(honed, tmp_path_factory.mktemp("packed"), op="gemm", n=48)


@pytest.fixture(scope="module")
def gemm(packed):
    return packed.load(*WARNINGS)


@pytest.mark.parametrize("shape", GEMM_SHAPES, ids=str)
@pytest.mark.parametrize(("padding", "beta"), [(0, 0), (3, 0), (1, -3)])
def test_gemm_is_right_for_every_shape(gemm, shape, padding, beta):
    check_gemm(gemm, *shape, padding, beta)


@pytest.mark.parametrize(
    ("kernel", "knobs", "shape", "trans_b"),
    [
        ("gemm_small", None, (13, 13, 13), False),
        ("gemm_small", None, (5, 7, 19), True),
        ("gemm_direct", {"threads": [1, 2], "split": [1, 4]}, (9, 21, 135), False),
        ("gemm_direct", {"fold": 2, "pack_a": 1, "pack_b": 1}, (37, 6, 35), True),
        ("gemm_wide", {"threads": [1, 2], "split": [2, 4]}, (2, 1031, 517), False),
    ],
)
def test_a_build_for_one_shape_takes_any_strides_and_leaves_other_shapes_to_the_general_kernel(
    honed, win, tmp_path, kernel, knobs, shape, trans_b
):
    problem = {"op": "gemm", **dict(zip("mnk", shape, strict=True)), "trans_b": trans_b}
    win(honed, kernel, knobs, **problem)
    exported = Exported(honed, tmp_path, **problem)
    assert f": {kernel} " in exported.heading
    gemm = exported.load(*WARNINGS)
    for each in shape, (shape[0], shape[1], shape[2] + 1), (2, 3, 0):
        for padding, beta in (0, 0), (0, 1), (2, -3):
            check_gemm(gemm, *each, padding, beta, trans_b)


def test_several_threads_may_call_at_once(gemm):
    def multiply(size):
        """Long enough to overlap, with a result that tells whose operands were used."""
        a, c = Buffer("f", [size] * size**2), Buffer("f", [0] * size**2)
        n, real = c_long(size), ctypes.c_float
        for _ in range(10):
            gemm(n, n, n, real(1), a, n, a, n, real(1), c, n)
        return set(c.items())

    sizes = [96, 100, 64, 110]
    with ThreadPoolExecutor(len(sizes)) as pool:
        assert list(pool.map(multiply, sizes)) == [{10 * size**3} for size in sizes]


def test_the_file_says_what_it_is_and_exports_only_its_symbol(honed, packed, gemm):
    assert packed.content_type.startswith("text/plain")
    assert packed.command.startswith("cc -O3 -march=native -fopenmp -shared -fPIC ")
    assert honed.get("/devices")["devices"][0]["model"] in packed.heading
    assert "gemm f32 m=48 n=48 k=48: gemm_packed " in packed.heading
    assert "not stale" in packed.heading
    assert '#include "' not in packed.text
    assert symbols_of(packed.library) == ["hone_gemm"]


def test_an_option_is_built_in_and_a_neighbours_winner_serves(honed, win, tmp_path):
    win(honed, "gemm_tiled", op="gemm", n=20, trans_b=True)
    exported = Exported(honed, tmp_path, op="gemm", n=30, trans_b="true", name="abt")
    assert "on the nearest tuned problem, gemm f32 m=20" in exported.heading
    check_gemm(exported.load(*WARNINGS), 9, 11, 5, 2, 1, trans_b=True)
    reply = honed.request("GET", "/best/source?op=gemm&n=30&trans_b=true&exact=true")
    assert reply.status == 404
    assert "POST /bench" in reply.json["error"]["message"]


def test_libraries_are_left_out(honed, win, tmp_path):
    kernels = honed.get("/kernels", op="gemm")["kernels"]
    if any(each["name"] == "gemm_openblas" and each.get("unavailable") for each in kernels):
        pytest.skip("OpenBLAS is not installed")
    win(honed, "gemm_openblas", op="gemm", dtype="f64", n=16)
    assert honed.request("GET", "/best/source?op=gemm&dtype=f64&n=16").status == 404
    named = honed.request("GET", "/best/source?op=gemm&dtype=f64&n=16&kernel=gemm_openblas")
    assert (named.status, named.json["error"]["field"]) == (400, "kernel")


@pytest.mark.parametrize(("op", "dtype"), OTHER_OPS.items())
def test_every_other_op_is_right_for_every_shape(honed, win, tmp_path, op, dtype):
    win(honed, f"{op}_simd", op=op, dtype=dtype, n=64)
    exported = Exported(honed, tmp_path, op=op, dtype=dtype, n=64)
    function = exported.load(*WARNINGS)
    assert symbols_of(exported.library) == [f"hone_{op}"]
    check_other_op(function, op, dtype)


def test_two_files_of_complex_numbers_link_into_one_program(honed, win, tmp_path):
    win(honed, "gemm_naive", op="gemm", dtype="c64", n=4)
    for name in "first", "second":
        Exported(honed, tmp_path, op="gemm", dtype="c64", n=4, name=name)
    (tmp_path / "main.c").write_text("""
        #include <complex.h>
        #include <stdio.h>
        typedef float complex T;
        void first(long, long, long, T, const T *, long, const T *, long, T, T *, long);
        __typeof__(first) second;
        int main(void)
        {
            T a = 1 + 2 * I, b = 3 - I, c;
            first(1, 1, 1, I, &a, 1, &b, 1, 0, &c, 1);
            second(1, 1, 1, 1, &a, 1, &a, 1, 2, &c, 1);
            printf("%g %g", crealf(c), cimagf(c));
        }""")
    run("cc -O1 -march=native -fopenmp main.c first.c second.c -o program", tmp_path)
    assert run("./program", tmp_path) == "-13 14"
