"""The built-in ops, exported and then called on shapes that they were not tuned for.

Inputs are small integers, so every order of summation gives the same result.
"""

import array
import ctypes
import math
import random
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_long, c_void_p

import pytest
from harness.exported import Exported, run, symbols_of

WARNINGS = ("-Wall", "-Wextra")
TYPES = {"f32": ("f", ctypes.c_float), "f64": ("d", ctypes.c_double), "i32": ("i", ctypes.c_int)}
MARGIN = 99


class Buffer:
    """It starts one element into its memory, so it is not aligned, and has a margin each side."""

    def __init__(self, code, items):
        self.memory = array.array(code, [MARGIN, *items, MARGIN])
        self._as_parameter_ = c_void_p(self.memory.buffer_info()[0] + self.memory.itemsize)

    def items(self):
        assert self.memory[0] == self.memory[-1] == MARGIN
        return self.memory[1:-1].tolist()


def numbers(count):
    return random.Random(count).choices(range(-4, 5), k=count)


def check_gemm(gemm, m, n, k, padding=0, beta=0, trans_b=False):
    lda, ldb, ldc = k + padding, (k if trans_b else n) + 2 * padding, n + 3 * padding
    a, b, c = numbers(m * lda), numbers((n if trans_b else k) * ldb), numbers(m * ldc)
    columns = [b[j * ldb : j * ldb + k] if trans_b else b[j::ldb] for j in range(n)]
    wanted = list(c)
    for i in range(m):
        for j in range(n):
            product = sum(map(int.__mul__, a[i * lda : i * lda + k], columns[j]))
            wanted[i * ldc + j] = 2 * product + beta * c[i * ldc + j]
            c[i * ldc + j] = c[i * ldc + j] if beta else math.nan
    out, real = Buffer("f", c), ctypes.c_float
    operands = Buffer("f", a), c_long(lda), Buffer("f", b), c_long(ldb)
    gemm(c_long(m), c_long(n), c_long(k), real(2), *operands, real(beta), out, c_long(ldc))
    assert out.items() == wanted


@pytest.fixture(scope="module")
def packed(honed, win, tmp_path_factory):
    cores = honed.get("/devices")["devices"][0]["cores"]
    win(honed, "gemm_packed", {"threads": min(2, cores), "kc": 64}, op="gemm", n=48)
    return Exported(honed, tmp_path_factory.mktemp("packed"), op="gemm", n=48)


@pytest.fixture(scope="module")
def gemm(packed):
    return packed.load(*WARNINGS)


@pytest.mark.parametrize(
    "shape",
    [(48, 48, 48), (1, 1, 1), (5, 7, 0), (0, 3, 3), (3, 0, 3), (13, 31, 17), (7, 67, 131)],
    ids=str,
)
@pytest.mark.parametrize(("padding", "beta"), [(0, 0), (3, 0), (1, -3)])
def test_gemm_is_right_for_every_shape(gemm, shape, padding, beta):
    check_gemm(gemm, *shape, padding, beta)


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


def stream_case(op, code, scalar, m, n):
    n *= m
    a, b, out = numbers(n), numbers(n + 1)[1:], Buffer(code, [77] * n)
    if op == "reduce":
        out = Buffer("l" if code == "i" else code, [77])
        return [c_long(n), Buffer(code, a), out], out, [sum(a)]
    factor = [scalar(3)] if op in ("scale", "triad") else []
    inputs = [Buffer(code, each) for each in ([a, b] if op in ("add", "triad") else [a])]
    of_a, of_b = {"copy": (1, 0), "scale": (3, 0), "add": (1, 1), "triad": (1, 3)}[op]
    wanted = [of_a * x + of_b * y for x, y in zip(a, b, strict=True)]
    return [c_long(n), *factor, *inputs, out], out, wanted


def matrix_case(op, code, scalar, m, n):
    lda = n + 3
    a = numbers(m * lda)
    rows, columns = [a[i * lda :][:n] for i in range(m)], [a[j::lda] for j in range(n)]
    shape, matrix = [c_long(m), c_long(n)], [Buffer(code, a), c_long(lda)]
    if op == "transpose":
        out = Buffer(code, [77] * (n * (m + 1)))
        wanted = [item for column in columns for item in [*column, 77]]
        return [*shape, *matrix, out, c_long(m + 1)], out, wanted
    lines, x = (rows, numbers(n)) if op == "gemv" else (columns, numbers(m))
    out = Buffer(code, [5] * len(lines))
    wanted = [2 * sum(map(int.__mul__, line, x)) - 5 for line in lines]
    return [*shape, scalar(2), *matrix, Buffer(code, x), scalar(-1), out], out, wanted


@pytest.mark.parametrize(
    ("op", "dtype", "case"),
    [
        ("reduce", "i32", stream_case),
        ("copy", "f64", stream_case),
        ("scale", "f32", stream_case),
        ("add", "i32", stream_case),
        ("triad", "f64", stream_case),
        ("gemv", "f32", matrix_case),
        ("gevm", "f64", matrix_case),
        ("transpose", "f32", matrix_case),
    ],
)
def test_every_other_op_is_right_for_every_shape(honed, win, tmp_path, op, dtype, case):
    win(honed, f"{op}_simd", op=op, dtype=dtype, n=64)
    exported = Exported(honed, tmp_path, op=op, dtype=dtype, n=64)
    function = exported.load(*WARNINGS)
    assert symbols_of(exported.library) == [f"hone_{op}"]
    for shape in [(64, 64), (1, 64), (1, 1), (0, 5), (5, 0), (37, 101)]:
        arguments, out, wanted = case(op, *TYPES[dtype], *shape)
        function(*arguments)
        assert out.items() == wanted, shape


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
