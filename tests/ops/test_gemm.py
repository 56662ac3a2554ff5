"""The gemm kernels that compete: every value of every knob, on ragged shapes, for each kind
of CPU. They are built alone, so that buffers can end at a page that may not be touched."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest

from ops.catalog import (
    SMALL_BLOCKS,
    SWEEP,
    cpu_dtypes,
    dtype_variables,
    evaluate,
    manifest,
    seeded,
)
from ops.standalone import Target, Unit, run
from ops.test_targets import AARCH64, CPU_FLAGS, SANITIZED

X86 = {
    "avx512vl": Target("-O3 -march=x86-64-v4 -Wall -Wextra", 64, 32),
    "avx2": Target("-O3 -march=x86-64-v3 -Wall -Wextra", 32, 16),
    "sse2": Target("-O3 -march=x86-64 -Wall -Wextra", 16, 16),
}
TARGETS = [target for needs, target in X86.items() if needs in CPU_FLAGS]
TARGETS = TARGETS or [Target("-O3 -march=native", 16, 32)]
TARGETS += [AARCH64] if os.environ.get("HONE_TEST_AARCH64") else []

# Caches this small make the manifests offer, on a test's shapes, what they offer on large ones.
SMALL_CACHES = {"l2_bytes": 1024}


def is_legal(kernel, variables):
    return all(evaluate(rule, variables) for rule in kernel["constraints"])


def draw_case(rng, kernel, target):
    """A legal unit and its shape. A dim is as often a few elements as a few tiles."""
    while True:
        dtype = rng.choice(cpu_dtypes("gemm"))
        options = {"trans_a": rng.random() < 0.3, "trans_b": rng.random() < 0.3}
        shape = {dim: rng.randint(1, rng.choice([12, 40, 128, 128])) for dim in "mnk"}
        shape["n"] += 256 * (kernel["name"] == "gemm_wide")
        variables = target.facts | SMALL_CACHES | dtype_variables(dtype) | options | shape
        config = {
            knob: rng.choice(SMALL_BLOCKS.get(knob) or evaluate(values, variables))
            for knob, values in kernel["knobs"].items()
        }
        if is_legal(kernel, variables | config):
            return target, Unit("gemm", dtype, options, config), shape


def traits(case):
    """What a case exercises: each value, and the pairs that meet in one piece of code."""
    target, unit, shape = case
    config = unit.config
    found = set((config | unit.options).items()) | {unit.dtype, target}
    if "unroll" in config and config["unroll"] > 8:
        found.remove(("unroll", config["unroll"]))
    if "threads" not in config:
        found.remove(("mr", config["mr"]))
    is_complex, is_folded = unit.dtype.startswith("c"), config.get("fold", 1) > 1
    found |= {("a", unit.options["trans_a"], config.get("pack_a"), is_complex)}
    found |= {("b", unit.options["trans_b"], config.get("pack_b"), is_complex, is_folded)}
    found |= {("ragged fold", target)} if shape["k"] % config.get("fold", 1) else set()
    if "band" in config:
        found |= {("ragged band", shape["k"] % config["band"] > 0, config["split"] >= 4)}
    return found


def narrow_cases(name):
    """A few rows with a long, ragged k, so that a tile has copies. The steps of a narrow B take
    one, two, three and four vectors, whole or not."""
    kernel, options = manifest(name), {"trans_a": False, "trans_b": False}
    shapes = {
        "gemm_small": [("f32", 3, 1, 2), ("c64", 1, 3, 1)],
        "gemm_direct": [("f64", 1, 3, 8), ("i32", 2, 7, 2), ("f32", 1, 4, 16)],
    }
    for target, (dtype, m, n, fold) in zip(cycle(TARGETS), shapes.get(name, [])):
        shape = {"m": m, "n": n, "k": 32 * fold + 4 * fold - 1}
        variables = target.facts | dtype_variables(dtype) | options | shape
        width = target.simd_bytes // variables["dtype_bytes"]
        config = default_config(kernel, variables) | {"vector_bytes": target.simd_bytes}
        config |= {"fold": min(fold, width), "nv": -(-n * min(fold, width) // width), "unroll": 4}
        config |= {"pack_b": 1, "kc": 20 * fold} if name == "gemm_direct" else {}
        assert is_legal(kernel, variables | config)
        yield target, Unit("gemm", dtype, options, config), shape


def covering_cases(name):
    """Few cases that have, between them, all the traits of very many."""
    rng, kernel = seeded(name), manifest(name)
    drawn = [draw_case(rng, kernel, rng.choice(TARGETS)) for _ in range(300)]
    pool = [(case, traits(case)) for case in drawn]
    chosen = list(narrow_cases(name))
    missing = set().union(*(found for _, found in pool)).difference(*map(traits, chosen))
    while missing:
        case, found = max(pool, key=lambda entry: len(entry[1] & missing))
        missing -= found
        chosen.append(case)
    return chosen + drawn[: 30 if SWEEP else 0]


@pytest.mark.parametrize("name", ["gemm_small", "gemm_direct", "gemm_wide", "gemm_packed"])
def test_every_knob_value_is_right_and_stays_in_bounds(tmp_path, name):
    def verify(index):
        target, unit, shape = cases[index]
        unit.verify(tmp_path / str(index), target, manifest(name), [shape])

    cases = covering_cases(name)
    cases.append(draw_case(seeded(name), manifest(name), SANITIZED))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(verify, range(len(cases))))


class Scaled(Unit):
    """With an alpha and a beta also where rows have no gaps, which gemm_small has code for."""

    @property
    def args(self):
        scalars = {"alpha": {"value": -2}, "beta": {"value": 3}}
        return [arg | scalars.get(arg["name"], {}) for arg in super().args]


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.flags.split()[1])
def test_stacked_rows_are_right_with_ragged_stacks_and_any_scalars(tmp_path, target):
    rng = seeded(target.flags)
    dtype = rng.choice(["f32", "i32", "f64"])
    width = target.simd_bytes // dtype_variables(dtype)["dtype_bytes"]
    shape = {"m": 47, "n": rng.randint(1, width // 2), "k": rng.randint(width // 2 + 1, width)}
    config = {"vector_bytes": target.simd_bytes, "stack": 1, "fold": 1}
    config |= {"nv": 1, "mr": 4, "unroll": 2}
    unit = Scaled("gemm", dtype, {"trans_a": False, "trans_b": False}, config)
    unit.verify(tmp_path / "unit", target, manifest("gemm_small"), [shape])


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.flags.split()[1])
def test_a_transposed_b_is_read_where_it_lies_to_the_end_of_a_ragged_row(tmp_path, target):
    rng, kernel = seeded(target.flags), manifest("gemm_direct")
    dtype, options = rng.choice(["f32", "i32", "f64"]), {"trans_a": False, "trans_b": True}
    shape = {"m": 7, "n": 11, "k": 201}
    config = default_config(kernel, target.facts | dtype_variables(dtype) | options | shape)
    assert not config["pack_b"]
    config |= {"kc": 70, "nc": 5, "pack_a": rng.choice([0, 1])}
    Unit("gemm", dtype, options, config).verify(tmp_path / "unit", target, kernel, [shape])


@pytest.mark.parametrize("trans_a", [False, True])
def test_threads_that_share_strips_lose_no_term(tmp_path, trans_a):
    """Three tiles' width for two threads, so that they spend a long time in the same share."""
    target = TARGETS[0]
    config = {"vector_bytes": 16, "mr": 2, "nv": 2, "unroll": 4, "prefetch_a": 0, "prefetch_b": 0}
    config |= {"threads": 2, "split": 2, "steal": 1, "mc": 70, "nc": 1, "kc": 12}
    unit = Unit("gemm", "f32", {"trans_a": trans_a, "trans_b": False}, config)
    unit.verify(
        tmp_path / "unit", target, manifest("gemm_packed"), [{"m": 301, "n": 24, "k": 4001}]
    )


def test_threads_with_no_band_of_their_own_add_nothing(tmp_path):
    """Five threads for two bands of k, of which the second is ragged."""
    config = {"vector_bytes": 16, "mr": 2, "nv": 2, "band": 16, "prefetch_b": 0}
    config |= {"threads": 5, "split": 4, "nc": 40}
    unit = Unit("gemm", "f32", {"trans_a": False, "trans_b": False}, config)
    unit.verify(tmp_path / "unit", TARGETS[0], manifest("gemm_wide"), [{"m": 3, "n": 99, "k": 19}])


def default_config(kernel, variables):
    """As the daemon finds it: each knob takes the listed value nearest to its default."""
    config = {}
    for knob, values in kernel["knobs"].items():
        wanted = evaluate(kernel["default"][knob], variables | config)
        config[knob] = min(evaluate(values, variables), key=lambda value: abs(value - wanted))
    return config


@pytest.mark.parametrize("target", [*X86.values(), AARCH64], ids=["AVX-512", "AVX2", "SSE", "NEON"])
def test_defaults_are_legal_as_they_stand_on_every_cpu_and_shape(target):
    rng = seeded(target.flags)
    kernels = [manifest(f"gemm_{name}") for name in ("small", "direct", "wide", "packed")]
    for _ in range(200):
        variables = target.facts | dtype_variables(rng.choice(cpu_dtypes("gemm")))
        variables |= {dim: round(2 ** rng.uniform(0, rng.choice([6, 13]))) for dim in "mnk"}
        variables |= {"trans_a": rng.random() < 0.3, "trans_b": rng.random() < 0.3}
        variables |= {"cores": rng.choice([1, 2, 64])}
        *specialized, packed = kernels
        takers = [each for each in specialized if evaluate(each["constraints"][0], variables)]
        assert takers or max(variables[dim] for dim in "mnk") > 2048, variables
        for kernel in [*takers, packed]:
            config = default_config(kernel, variables)
            assert is_legal(kernel, variables | config), (kernel["name"], variables, config)


def test_many_threads_are_laid_out_to_suit_the_shape(tmp_path):
    grids = {
        (4096, 4096, 4096): "8 8 1",
        (65536, 16, 256): "64 1 1",
        (4, 65536, 256): "1 64 1",
        (4, 16, 65536): "1 1 64",
    }
    config = {"vector_bytes": 16, "mr": 4, "nv": 4, "unroll": 4, "threads": 64, "split": 7}
    config |= {"prefetch_a": 0, "prefetch_b": 0, "mc": 96, "nc": 96, "kc": 96, "steal": 1}
    unit = Unit("gemm", "f32", {"trans_a": False, "trans_b": False}, config)
    shows = "".join(f"show((struct product){{{m}, {n}, {k}}});" for m, n, k in grids)
    main = f"""static void show(struct product x) {{
            struct grid grid = choose_grid(&x);
            __builtin_printf("%ld %ld %ld\\n", grid.rows, grid.columns, grid.layers);
        }}
        int main(void) {{ {shows} }}"""
    (tmp_path / "main.c").write_text(unit.text("gemm_packed.c") + main)
    run("cc", "-O1", "-fopenmp", tmp_path / "main.c", "-o", tmp_path / "main")
    shown = subprocess.check_output([tmp_path / "main"], text=True)
    assert shown.splitlines() == list(grids.values())
