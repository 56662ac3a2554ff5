"""The dense layers of a language model of GPT-2's width, on four tokens at a time."""

import numpy as np

rng = np.random.default_rng(0)
width, tokens = 768, 4


def weights(outputs: int, inputs: int) -> np.ndarray:
    return (rng.random((outputs, inputs), dtype=np.float32) - 0.5) * np.float32(inputs**-0.5)


def normalised(x: np.ndarray) -> np.ndarray:
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True))


shapes = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
blocks = [[weights(*shape) for shape in shapes] for _ in range(6)]
total = 0.0
for _ in range(200):
    x = rng.standard_normal((tokens, width), dtype=np.float32)
    for mix, merge, up, down in blocks:
        query, key, value = np.split(normalised(x) @ mix.T, 3, axis=1)
        scores = np.exp(query @ key.T / width)
        x = x + scores / scores.sum(axis=1, keepdims=True) @ value @ merge.T
        x = x + np.maximum(normalised(x) @ up.T, 0) @ down.T
    total += float(np.abs(x).mean())
print(total)
