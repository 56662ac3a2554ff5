"""Every CPU kernel passes its op's check, in random legal configs on random shapes."""

import pytest

from ops.catalog import (
    OP_NAMES,
    OPS,
    SMALL_BLOCKS,
    SWEEP,
    covered_dtypes,
    cpu_dtypes,
    dtype_variables,
    random_config,
    random_options,
    random_shapes,
    sample,
    seeded,
)


def failures(honed, kernel, dtype, rng):
    """One random build of the kernel, with a few values of its run-time knobs on each shape."""
    op, facts = kernel["op"], honed.get("/devices")["devices"][0]
    config = random_config(rng, kernel, facts | dtype_variables(dtype))
    if config is None:
        assert "avx" in kernel["name"], "no config is legal"
        return []
    knobs = {knob: value for knob, value in config.items() if knob not in kernel["runtime"]}
    knobs |= {knob: values for knob, values in SMALL_BLOCKS.items() if knob in config}
    fields = {"op": op, "dtype": dtype, "device": "cpu", "kernels": [kernel["name"]]}
    fields |= {"shapes": random_shapes(rng, op, 4), "knobs": knobs or None}
    fields |= {"strategy": "random", "max_trials": 3, "samples": 1, "calls_per_sample": 1}
    # Other options need another build of the check, so the kernels of a dtype share theirs.
    options = random_options(rng if SWEEP else seeded(dtype), op)
    job = honed.bench(**fields, **options, seed=rng.randrange(1000))
    assert [bool(result["counts"]) for result in job["results"]] == [True] * 4, job
    return [trial for trial in honed.trials(job["id"]) if trial["status"] != "ok"]


@pytest.mark.parametrize("op", OP_NAMES)
def test_kernels_are_right_on_random_shapes_and_configs(honed, op):
    listing = honed.get("/kernels", op=op)
    assert listing["not_loaded"] == []
    kernels = {each["name"]: each for each in listing["kernels"] if each["device"] == "cpu"}
    del kernels[f"{op}_faulty"]
    general = kernels[OPS[op]["general"]]
    assert set(general["dtypes"]) == set(cpu_dtypes(op))
    for name, kernel in kernels.items():
        if kernel["library"] and kernel["unavailable"]:
            continue
        # The rules of these read the shape: see test_gemm.py and test_targets.py.
        if name in ("gemm_small", "gemm_direct", "gemm_wide", "gemm_xsmm") or "span" in name:
            continue
        rng = seeded(name)
        dtypes = [dtype for dtype in covered_dtypes(op) if dtype in kernel["dtypes"]]
        for dtype in dtypes if kernel is general else sample(rng, dtypes):
            assert failures(honed, kernel, dtype, rng) == []


@pytest.mark.parametrize(
    ("op", "dtype", "flops", "elements"),
    [
        ("gemv", "c128", 8 * 36, 36 + 12),
        ("gevm", "f64", 2 * 36, 36 + 12),
        ("sum", "f32", 6, 6),
        ("copy", "f64", 0, 12),
        ("triad", "f64", 12, 18),
        ("transpose", "f32", 0, 72),
    ],
)
def test_default_configs_run_and_work_is_counted_as_usual(honed, op, dtype, flops, elements):
    result = honed.tune(op=op, dtype=dtype, n=6, device="cpu", strategy="default", samples=1)
    assert list(result["counts"]) == ["ok"]
    best = result["best"]
    size = elements * dtype_variables(dtype)["dtype_bytes"]
    assert (best["gflops"] or 0) * best["time_us"] * 1e3 == pytest.approx(flops, rel=0.01)
    assert best["gbytes_per_s"] * best["time_us"] * 1e3 == pytest.approx(size, rel=0.01)
