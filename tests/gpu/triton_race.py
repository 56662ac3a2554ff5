"""hone.autotune against triton.autotune on one matrix product, if Triton and PyTorch are installed.

Run it as a module, with the package hone importable and honed on PATH. Both tuners get the same
configs. It exits with 1 if a result is wrong, and with 2 if hone's winner is clearly the slower.
"""

import itertools
import statistics
import sys
import time
from typing import Any

import hone
import torch
import triton
import triton.language as tl

KNOBS = {"BM": [64, 32, 128], "BN": [64, 128, 256], "BK": [32, 64]}
OPTIONS = {"num_warps": [4, 8], "num_stages": [3, 4]}
LEAST_SPEED = 0.97


@triton.jit
def product(
    a: Any, b: Any, c: Any, n: Any, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    sums = tl.zeros((BM, BN), tl.float32)
    for first in range(0, n, BK):
        inner = first + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * n + inner[None, :])
        sums = tl.dot(left, tl.load(b + inner[:, None] * n + columns[None, :]), sums)
    tl.store(c + rows[:, None] * n + columns[None, :], sums.to(tl.float16))


def main(n: int = 4096) -> int:
    configs = [
        triton.Config(
            dict(zip(KNOBS, values, strict=False)), num_warps=values[-2], num_stages=values[-1]
        )
        for values in itertools.product(*KNOBS.values(), *OPTIONS.values())
    ]
    tuners = {
        "hone": hone.autotune(KNOBS | OPTIONS, key=["n"], store=False)(product),
        "Triton": triton.autotune(configs, key=["n"])(product),
    }
    a, b = torch.randn(2, n, n, device="cuda", dtype=torch.float16)
    c = torch.zeros_like(a)

    def launch(kernel: Any) -> None:
        kernel[lambda meta: (n // meta["BM"], n // meta["BN"])](a, b, c, n)

    # Triton's tuner comes second, and so finds the configs that hone tried already compiled.
    for name, kernel in tuners.items():
        c.zero_()
        started_s = time.monotonic()
        launch(kernel)
        print(f"  {name} tuned in {time.monotonic() - started_s:.1f} s")
        if not torch.allclose(c.float(), a.float() @ b.float(), rtol=0.01, atol=0.5):
            return 1
    rounds = [
        [triton.testing.do_bench(lambda x=each: launch(x)) for each in tuners.values()]
        for _ in range(9)
    ]
    speed = statistics.median(theirs / ours for ours, theirs in rounds)
    print(f"  hone's winner runs at {speed:.2f} times the speed of Triton's")
    return 0 if speed >= LEAST_SPEED else 2


if __name__ == "__main__":
    sys.exit(main())
