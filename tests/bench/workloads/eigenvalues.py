"""LAPACK's eigenvalues, whose products have a new shape at every step."""

import numpy as np

rng = np.random.default_rng(0)
a = rng.standard_normal((1500, 1500))
print(np.linalg.eigh(a + a.T)[0][-1], abs(np.linalg.eigvals(a[:1000, :1000])).max())
