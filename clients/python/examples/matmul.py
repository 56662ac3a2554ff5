"""A product of square matrices in NumPy, beside hone's kernels. It writes matmul.png."""

import hone
import numpy

SIZES = [8, 16, 32, 64, 128, 256, 512]

functions = {"numpy.matmul": numpy.matmul, "numpy.einsum": lambda a, b: numpy.einsum("ik,kj", a, b)}
random = numpy.random.default_rng(1)
raced = hone.race(functions, lambda n: tuple(random.random((2, n, n), numpy.float32)), SIZES)
with hone.connect() as client:
    client.bench("gemm", n=SIZES, device="cpu", budget_s=4).beside(raced).plot("matmul.png")
