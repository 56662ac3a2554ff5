"""scikit-learn's k-means, which calls gemm from inside its own parallel region."""

import numpy as np
from sklearn.cluster import KMeans

x = np.random.default_rng(0).standard_normal((60000, 64))
print(KMeans(40, init="random", n_init=6, max_iter=100, tol=0, random_state=0).fit(x).inertia_)
