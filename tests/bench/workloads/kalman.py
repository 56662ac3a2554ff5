"""A Kalman filter with 60 states and 12 measurements, one step at a time."""

import numpy as np

rng = np.random.default_rng(0)
states, measured = 60, 12
f = 0.98 * np.linalg.qr(rng.standard_normal((states, states)))[0]
h = rng.standard_normal((measured, states))
q, r = 0.01 * np.eye(states), np.eye(measured)
x, p = np.zeros(states), np.eye(states)
for z in rng.standard_normal((40000, measured)):
    x = f @ x
    p = f @ p @ f.T + q
    cross = p @ h.T
    gain = cross @ np.linalg.inv(h @ cross + r)
    x += gain @ (z - h @ x)
    p -= gain @ (h @ p)
print(np.trace(p), x @ x)
