"""Calls of the built-in ops, and their results. Inputs are small integers, so every order of
summation gives the same result."""

import array
import ctypes
import math
import random
from ctypes import c_long, c_void_p

GEMM_SHAPES = [(48, 48, 48), (1, 1, 1), (5, 7, 0), (0, 3, 3), (3, 0, 3), (13, 31, 17), (7, 67, 131)]
OTHER_OPS = {
    "reduce": "i32",
    "copy": "f64",
    "scale": "f32",
    "add": "i32",
    "triad": "f64",
    "gemv": "f32",
    "gevm": "f64",
    "transpose": "f32",
}
MATRIX_OPS = ("gemv", "gevm", "transpose")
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

    a, b, c = ([math.nan] * len(a), [math.nan] * len(b), numbers(m * ldc))
    out, operands = Buffer("f", c), (Buffer("f", a), c_long(lda), Buffer("f", b), c_long(ldb))
    gemm(c_long(m), c_long(n), c_long(k), real(0), *operands, real(beta), out, c_long(ldc))
    scaled = [beta * each if i % ldc < n else each for i, each in enumerate(c)]
    assert out.items() == scaled, "with alpha = 0, A and B must not be read"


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


def check_other_op(function, op, dtype):
    case = matrix_case if op in MATRIX_OPS else stream_case
    for shape in [(64, 64), (1, 64), (1, 1), (0, 5), (5, 0), (37, 101)]:
        arguments, out, wanted = case(op, *TYPES[dtype], *shape)
        function(*arguments)
        assert out.items() == wanted, shape
    if op in ("gemv", "gevm"):
        (code, scalar), n = TYPES[dtype], c_long(64)
        nan, out = Buffer(code, [math.nan] * 64 * 64), Buffer(code, [5] * 64)
        function(n, n, scalar(0), nan, n, nan, scalar(2), out)
        assert out.items() == [10] * 64, "with alpha = 0, A and x must not be read"
