"""For the programs that the tests run: BLAS calls by the process's global names, as a linked
program makes them, with their results checked."""

import ctypes
import os

import numpy as np

DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
ORDERS = {"row": 101, "column": 102}
library = ctypes.CDLL(os.environ["BLAS"], ctypes.RTLD_GLOBAL)
process = ctypes.CDLL(None)


def counter(name):
    return ctypes.c_int.in_dll(library, name).value


def invoke(routine, interface, arguments, prefix="", suffix="", integer=ctypes.c_int):
    """Strings are flags, ints are sizes, other numbers are scalars, and the rest are arrays."""
    dtype, is_fortran = DTYPES[routine[0]], interface == "fortran"
    flags = {"N": 111, "T": 112, "C": 113, "U": 121, "L": 122}

    def convert(value):
        if isinstance(value, str):
            return value.encode() if is_fortran else flags.get(value, 0)
        if isinstance(value, int):
            return ctypes.byref(integer(value)) if is_fortran else integer(value)
        if isinstance(value, np.ndarray) or is_fortran or routine[0] in "cz":
            return np.asarray(value, dtype).ctypes.data_as(ctypes.c_void_p)
        return np.ctypeslib.as_ctypes_type(dtype)(value)

    name = f"{routine}_" if is_fortran else f"cblas_{routine}"
    order = [] if is_fortran else [ORDERS[interface]]
    process[prefix + name + suffix](*order, *map(convert, arguments))


def matrix(rng, routine, interface, shape, trans="N", pad=0):
    """Its storage, its leading dim, and a view of it as the product takes it."""
    turned = (trans.upper() != "N") != (interface != "row")
    lines, length = shape[::-1] if turned else shape
    parts = rng.uniform(-1, 1, (2, lines, length + pad))
    stored = (parts[0] + 1j * parts[1] if routine[0] in "cz" else parts[0]).astype(
        DTYPES[routine[0]]
    )
    return stored, length + pad, stored[:, :length].T if turned else stored[:, :length]


def gemm(routine, interface, trans, m, n, k, alpha=1.0, beta=0.0, pad=0):
    rng = np.random.default_rng(0)
    a, lda, left = matrix(rng, routine, interface, (m, k), trans[0], pad)
    b, ldb, right = matrix(rng, routine, interface, (k, n), trans[1], 2 * pad)
    c, ldc, result = matrix(rng, routine, interface, (m, n), "N", 3 * pad)
    wanted = alpha * np.einsum("ip,pj", left, right) + beta * result
    padding = c[:, ldc - 3 * pad :].copy()
    if beta == 0:
        result[:] = np.nan
    if alpha == 0:
        a[:] = np.nan
    invoke(routine, interface, [*trans, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc])
    assert np.allclose(result, wanted, rtol=0, atol=1e-12)
    assert (c[:, ldc - 3 * pad :] == padding).all()
    return c.tobytes()


def gemv(routine, interface, trans, m, n):
    rng = np.random.default_rng(0)
    a, lda, view = matrix(rng, routine, interface, (m, n), "N", 1)
    view = view if trans == "N" else view.T
    x, y = (rng.uniform(-1, 1, size).astype(a.dtype) for size in view.shape[::-1])
    wanted = np.einsum("ij,j", view, x) + y
    invoke(routine, interface, [trans, m, n, 1.0, a, lda, x, 1, 1.0, y, 1])
    assert np.allclose(y, wanted, rtol=0, atol=1e-5)
    return y.tobytes()


def syrk(routine, interface, triangle, trans, n, k, beta=0.0, pad=0):
    rng = np.random.default_rng(0)
    a, lda, view = matrix(rng, routine, interface, (n, k), trans, pad)
    c, ldc, result = matrix(rng, routine, interface, (n, n), "N", 3 * pad)
    inside = (np.triu if triangle == "U" else np.tril)(np.ones((n, n), bool))
    wanted = np.where(inside, np.einsum("ip,jp", view, view) + beta * result, result)
    invoke(routine, interface, [triangle, trans, n, k, 1.0, a, lda, beta, c, ldc])
    assert np.allclose(result, wanted, rtol=0, atol=1e-12)


def small():
    return (
        gemm("dgemm", "fortran", "Nt", 9, 7, 5, alpha=0.5, beta=2.0, pad=1)
        + gemm("zgemm", "column", "TN", 3, 5, 4, alpha=1 + 2j)
        + gemv("sgemv", "column", "N", 30, 20)
    )


def large():
    return gemm("dgemm", "row", "NN", 128, 96, 88)
