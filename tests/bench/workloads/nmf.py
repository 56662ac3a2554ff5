"""scikit-learn factorises a matrix into two of low rank, with no negative entries."""

import numpy as np
from sklearn.decomposition import NMF

x = np.random.default_rng(0).random((3000, 800))
model = NMF(12, init="random", solver="mu", max_iter=600, tol=0, random_state=0).fit(x)
print(model.reconstruction_err_)
