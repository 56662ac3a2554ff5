"""STREAM's four loops in NumPy and in Numba, beside hone's kernels. It writes stream.png."""

from typing import Any

import hone
import numba
import numpy

SIZES = [8**power for power in range(3, 8)]


def vectors(n: int) -> tuple[Any, ...]:
    return tuple(numpy.random.default_rng(1).random((3, n)))


def in_numba(element: Any) -> Any:
    """The loop a[i] = element(b[i], c[i]), on all the cores."""
    inlined = numba.njit(element, inline="always")

    def loop(a: Any, b: Any, c: Any) -> Any:
        for i in numba.prange(a.size):
            a[i] = inlined(b[i], c[i])
        return a

    return numba.njit(loop, parallel=True)


LOOPS = {
    "copy": (lambda a, b, c: numpy.positive(b, out=a), lambda b, c: b),
    "scale": (lambda a, b, c: numpy.multiply(3, b, out=a), lambda b, c: 3 * b),
    "add": (lambda a, b, c: numpy.add(b, c, out=a), lambda b, c: b + c),
    "triad": (
        lambda a, b, c: numpy.add(b, numpy.multiply(3, c, out=a), out=a),
        lambda b, c: b + 3 * c,
    ),
}

races = [
    hone.race({"NumPy": in_numpy, "Numba": in_numba(element)}, vectors, SIZES, name=name)
    for name, (in_numpy, element) in LOOPS.items()
]
with hone.connect() as client:
    job = client.bench(suite="stream", n=SIZES, dtype="f64", device="cpu", budget_s=3)
job.beside(*races).plot("stream.png")
