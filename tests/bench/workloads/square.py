"""Large square products, on which a BLAS is at its best."""

import numpy as np

a, b = np.random.default_rng(0).standard_normal((2, 2000, 2000))
print(sum(abs(a @ b).mean() for _ in range(16)))
