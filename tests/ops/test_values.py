"""The references and the sums, held against values that Python computes."""

import ctypes
import itertools
import math
from array import array

import pytest

from ops.catalog import OP_NAMES, OPS, cpu_dtypes, dtype_variables, evaluate, manifest, seeded
from ops.standalone import Unit

PARTS = {"f32": "f", "f64": "d", "c64": "f", "c128": "d", "i32": "i"}


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=False))


# The output's elements by their offset, from the arguments. gemm's B is stored transposed.
DEFINITIONS = {
    "gemm": lambda m, n, k, alpha, a, lda, b, ldb, beta, c, ldc: {
        i * ldc + j: alpha * dot(a[i * lda :][:k], b[j * ldb :]) + beta * c[i * ldc + j]
        for i in range(m)
        for j in range(n)
    },
    "gemv": lambda m, n, alpha, a, lda, x, beta, y: {
        i: alpha * dot(a[i * lda :], x) + beta * y[i] for i in range(m)
    },
    "gevm": lambda m, n, alpha, a, lda, x, beta, y: {
        j: alpha * dot(a[j::lda], x) + beta * y[j] for j in range(n)
    },
    "reduce": lambda n, x, _: {0: sum(x)},
    "copy": lambda n, a, b: dict(enumerate(a)),
    "scale": lambda n, alpha, a, b: {i: alpha * a[i] for i in range(n)},
    "add": lambda n, a, b, c: {i: a[i] + b[i] for i in range(n)},
    "triad": lambda n, alpha, a, b, c: {i: a[i] + alpha * b[i] for i in range(n)},
    "transpose": lambda m, n, a, lda, b, ldb: {
        j * ldb + i: a[i * lda + j] for i in range(m) for j in range(n)
    },
}


def c_array(values):
    return (ctypes.c_char * (len(values) * values.itemsize)).from_buffer(values)


def packed(kind, dtype, values):
    """As C stores them. An i32 wraps."""
    if kind == "long" or (kind, dtype) == ("SUM", "i32"):
        return array("l", values)
    if dtype == "i32":
        values = [(value + 2**31) % 2**32 - 2**31 for value in values]
    if dtype.startswith("c"):
        values = [part for value in values for part in (value.real, value.imag)]
    return array(PARTS[dtype], values)


def random_number(rng, dtype):
    if dtype == "i32":
        return rng.randrange(-(2**31), 2**31)
    return rng.randint(-20, 20) + (1j * rng.randint(1, 20) if dtype.startswith("c") else 0)


@pytest.mark.parametrize(
    ("op", "dtype"), [(op, each) for op in OP_NAMES for each in cpu_dtypes(op)]
)
def test_a_reference_computes_its_definition(tmp_path, op, dtype):
    rng = seeded(op, dtype)
    options = {option: option == "trans_b" for option in OPS[op].get("options", {})}
    unit = Unit(op, dtype, options)
    variables = dtype_variables(dtype) | options | {"m": 3, "n": 5, "k": 4, "awkward": 1}
    values = []
    for arg in unit.args:
        amount = evaluate(arg.get("count", arg.get("value")), variables)
        numbers = [random_number(rng, dtype) for _ in range(amount if "role" in arg else 1)]
        values.append([amount] if arg["type"] == "long" else numbers)
    arrays = [packed(arg["type"], dtype, v) for arg, v in zip(unit.args, values, strict=True)]
    unit.function(tmp_path / "build", "reference.c", "reference")(*map(c_array, arrays))

    given = [v if "role" in arg else v[0] for arg, v in zip(unit.args, values, strict=True)]
    out = next(i for i, arg in enumerate(unit.args) if arg.get("role") == "out")
    wanted = dict(enumerate(values[out])) | DEFINITIONS[op](*given)
    assert arrays[out] == packed(unit.args[out]["type"], dtype, list(wanted.values()))


def summer(folder, dtype, **config):
    """reduce_simd, as a function of an array."""
    unit = Unit("reduce", dtype, config=config | {"prefetch": 0})
    kernel = unit.function(folder, "reduce_simd.c", "kernel", "0")

    def total(values):
        result = packed("SUM", dtype, [0])
        kernel(c_array(array("l", [len(values)])), c_array(values), c_array(result))
        return result[0]

    return total


def test_an_f32_sum_of_2_to_the_24_values_is_within_a_millionth_in_every_config(tmp_path):
    rng = seeded("sums")
    periods = [
        array("f", [rng.uniform(0, 100) for _ in range(4096)]),
        array("f", [rng.randint(0, 100) for _ in range(4096)]),
        array("f", [99.9]),  # equal terms round the same way, so their errors add up
        array("f", [0.1]),
    ]
    inputs = [(x * (2**24 // len(x)), math.fsum(x) * (2**24 // len(x))) for x in periods]
    counts = manifest("reduce_simd")["knobs"]["accumulators"]
    for i, (width, count) in enumerate(itertools.product([16, 32, 64], counts)):
        config = {"vector_bytes": width, "accumulators": count, "threads": 1 + i % 2}
        total = summer(tmp_path / str(i), "f32", **config)
        for values, truth in inputs:
            assert total(values) == pytest.approx(truth, rel=1e-6), config


def test_an_i32_sum_is_exact_in_64_bits(tmp_path):
    total = summer(tmp_path / "build", "i32", vector_bytes=64, accumulators=16, threads=1)
    for value in (2**31 - 1, -(2**31), -1, 0xFFFF):
        assert total(array("i", [value]) * (2**22 + 3)) == value * (2**22 + 3)


@pytest.mark.parametrize(
    ("op", "knobs"),
    [
        ("gemv", {"unroll": 2}),
        ("gevm", {"block_bytes": 2048, "split_rows": 0}),
        ("gevm", {"block_bytes": 2048, "split_rows": 1}),
    ],
)
def test_the_reverse_pass_and_realigned_rows_give_the_same_bits(tmp_path, op, knobs):
    rng, m, n = seeded("back"), 403, 601  # several slabs for each thread
    taken, given = (n, m) if op == "gemv" else (m, n)
    a, x = (array("f", [rng.uniform(-1, 1) for _ in range(size)]) for size in (m * n, taken))
    config = {"vector_bytes": 16, "rows": 6, "prefetch": 0, "threads": 2, "alternate": 1} | knobs
    variables = config | dtype_variables("f32") | {"m": m, "n": n}
    work_bytes = evaluate(manifest(f"{op}_simd").get("work_bytes", 0), variables)
    work = array("B", [0xFF] * 2 * (work_bytes + 4))
    units = [Unit(op, "f32", config=config | {"realign": realign}) for realign in (0, 1)]
    plain, realigned = (
        unit.function(tmp_path / str(i), f"{op}_simd.c", "kernel", "values[8]")
        for i, unit in enumerate(units)
    )
    outputs = [array("f", [math.nan] * given) for _ in range(3)]
    for kernel, y in zip((plain, plain, realigned), outputs, strict=True):
        dims, scalars = [array("l", [d]) for d in (m, n)], [array("f", [s]) for s in (1, 0)]
        kernel(*map(c_array, [*dims, scalars[0], a, dims[1], x, scalars[1], y, work]))
    wanted = DEFINITIONS[op](m, n, 1, memoryview(a), n, x, 0, [0] * given)
    assert outputs[0] == outputs[1] == outputs[2]
    assert list(outputs[0]) == pytest.approx(list(wanted.values()), abs=1e-3)
    assert set(work[work_bytes:]) == {0xFF}
