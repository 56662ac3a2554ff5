"""Chains of rigid motions, and covariances carried along: stacks of 4 by 4 and 6 by 6 matrices."""

import numpy as np

rng = np.random.default_rng(0)
joints = np.linalg.qr(rng.standard_normal((5000, 4, 4)))[0]
frames = np.linalg.qr(rng.standard_normal((5000, 6, 6)))[0]
poses, covariances = joints.copy(), frames @ np.diag(np.arange(1.0, 7)) @ frames.swapaxes(1, 2)
for _ in range(2000):
    poses = poses @ joints
    covariances = frames @ covariances @ frames.swapaxes(1, 2)
print((poses**2).sum(), (covariances**2).sum())
