"""The built-in ops, and random problems and configs for them."""

import os
import random

from harness.daemon import ROOT
from harness.manifests import read_manifest, read_op, without_let

KERNELS = ROOT / "kernels"
OP_NAMES = ["gemm", "gemv", "gevm", "reduce", "copy", "scale", "add", "triad", "transpose"]
LATER_OPS = ["linear", "syrk", "gemm_batched"]  # these have tests of their own
OPS = {name: read_op(KERNELS / name / "op.json") for name in OP_NAMES + LATER_OPS}
DTYPE_BYTES = {"f32": 4, "f64": 8, "c64": 8, "c128": 16, "i32": 4}

# With HONE_SWEEP=SEED the tests draw other cases, and take every dtype where they would sample one.
SWEEP = os.environ.get("HONE_SWEEP", "")

# The ops of a line share their check, so they can share out the dtypes.
SAMPLED_DTYPES = {"gemm": ["f32", "c64", "i32"], "gemv": ["f32", "c128"], "gevm": ["f64", "i32"]}
SAMPLED_DTYPES |= {"copy": ["f64"], "scale": ["f32"], "add": ["i32"], "triad": ["f64"]}

# Cache blocks this small make a test's shapes span several of each.
SMALL_BLOCKS = {
    "mc": [1, 20],
    "nc": [1, 40],
    "kc": [1, 7, 50],
    "block_bytes": [64, 200, 4096],
    "tile_rows": [1, 40],
    "tile_columns": [1, 40],
}


def seeded(*case):
    return random.Random(f"{SWEEP} {case}")


def cpu_dtypes(op):
    return [dtype for dtype in OPS[op]["dtypes"] if dtype in DTYPE_BYTES]


def covered_dtypes(op):
    return cpu_dtypes(op) if SWEEP else SAMPLED_DTYPES.get(op, cpu_dtypes(op))


def sample(rng, dtypes):
    return dtypes if SWEEP else [rng.choice(dtypes)]


def manifest(name):
    return without_let(read_manifest(next(KERNELS.glob(f"*/{name}.json"))))


def evaluate(expression, variables):
    """A manifest's expressions are Python's."""
    functions = {"range": lambda *bounds: list(range(*bounds)), "ceil_div": lambda a, b: -(-a // b)}
    if expression == "usual":
        return list(range(1, variables["cores"] + 1))
    return eval(expression, functions | variables) if isinstance(expression, str) else expression


def dtype_variables(dtype):
    return {"dtype": dtype, "dtype_bytes": DTYPE_BYTES[dtype]}


def random_options(rng, op):
    def draw(default):
        return rng.random() < 0.5 if isinstance(default, bool) else rng.choice([0, 0, 1, 6])

    return {option: draw(default) for option, default in OPS[op].get("options", {}).items()}


def random_shapes(rng, op, count):
    """Half are long enough for every loop of a kernel; the others may be shorter than a vector."""
    dims = OPS[op]["dims"]
    longest = {1: 40_000, 2: 300, 3: 130, 4: 24}[len(dims)]
    shapes = []
    while len(shapes) < count:
        tops = [longest] if len(shapes) % 2 else [3, 20, 70, longest]
        shape = {dim: rng.randint(top // 3, top) for dim in dims for top in [rng.choice(tops)]}
        shapes += [shape] * (shape not in shapes)
    return shapes


def random_config(rng, kernel, variables):
    """A legal one, or None if there seems to be none."""
    for _ in range(1000):
        config = {
            knob: rng.choice(SMALL_BLOCKS.get(knob) or evaluate(values, variables))
            for knob, values in kernel.get("knobs", {}).items()
        }
        if all(evaluate(rule, variables | config) for rule in kernel.get("constraints", [])):
            return config
    return None
