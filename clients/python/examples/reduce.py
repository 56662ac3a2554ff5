"""The sum of a vector in NumPy and in plain Python, beside hone's kernels. It writes reduce.png."""

import hone
import numpy

SIZES = [4**power for power in range(4, 11)]

functions = {
    "numpy.sum": numpy.sum,
    "numpy.einsum": lambda x: numpy.einsum("i->", x),
    "sum": lambda x: sum(x.tolist()),
}
raced = hone.race(functions, lambda n: numpy.random.default_rng(1).random(n, numpy.float32), SIZES)
with hone.connect() as client:
    client.bench("reduce", n=SIZES, device="cpu", budget_s=2).beside(raced).plot("reduce.png")
