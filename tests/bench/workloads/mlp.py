"""scikit-learn trains a small neural network."""

import warnings

import numpy as np
from sklearn.neural_network import MLPClassifier

warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
x = rng.standard_normal((6000, 300))
y = (x @ rng.standard_normal((300, 10))).argmax(axis=1)
model = MLPClassifier((128, 64), max_iter=60, n_iter_no_change=60, random_state=0).fit(x, y)
print(model.score(x, y))
