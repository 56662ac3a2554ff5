"""linear, syrk and gemm_batched: their kernels pass their checks, the checks catch small faults,
and the exported winners agree with NumPy."""

import json
import math
import os

import hone
import numpy
import pytest
from harness.daemon import Daemon

from ops.catalog import KERNELS, OPS, SWEEP, sample, seeded

LONGEST = {
    "linear": {"m": 40, "n": 150, "k": 300},
    "syrk": {"n": 150, "k": 200},
    "gemm_batched": {"batch": 40, "m": 12, "n": 20, "k": 12},
}
SMALL_BLOCKS = {"kc": [7, 50], "nc": [1, 40]}
ONCE = {"device": "cpu", "samples": 1, "calls_per_sample": 1}


def changed(element, value):
    return f"__auto_type at = &{element}; __auto_type old = *at; *at = {value}; RIGHT(); *at = old;"


# Each is a statement, in which RIGHT() calls the reference.
FAULTS = {
    "linear": [
        changed("x[(m - 1) * k + 3]", 0),
        changed("w[(n - 1) * k + 3]", "(weight){0}"),
        changed("bias[n - 1]", 0),
        "RIGHT(); y[m * n - 1] += 0.001f;",
        "RIGHT(); for (long i = 0; i < m * n; i++) ((unsigned *)y)[i] &= ~255u;",
    ],
    "syrk": [
        changed("a[lda + 3]", 0),
        "beta = 0; RIGHT();",
        "RIGHT(); c[(n - 1) * ldc] += 1;",
        "RIGHT(); c[1] = c[ldc];",
    ],
    "gemm_batched": [
        changed("b[(batch - 1) * stride_b + 1]", 0),
        "stride_a = m * lda; RIGHT();",
        "batch -= batch > 1; RIGHT();",
        "RIGHT(); if (stride_c > m * ldc) c[m * ldc] = 0;",
    ],
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for op, faults in FAULTS.items():
        args = OPS[op]["args"]
        types = {arg["name"]: arg["type"] for arg in args} | {"w": "weight"}
        parameters = ", ".join(f"{types[a['name']]} {'*' * ('role' in a)}{a['name']}" for a in args)
        cases = " ".join(
            f"if (FAULT == {i}) {{ {code} }}" for i, code in enumerate(["RIGHT();", *faults])
        )
        (folder / f"{op}.c").write_text(f"""
            #include "{os.path.relpath(KERNELS / op / "reference.c", folder)}"
            #define RIGHT() reference({", ".join(arg["name"] for arg in args)})
            void kernel({parameters}, void *work) {{ {cases} }}""")
        kernel = {"name": f"{op}_faulty", "op": op, "source": f"{op}.c", "compete": False}
        kernel |= {"knobs": {"fault": [0]}, "runtime": ["fault"]}
        (folder / f"{op}.json").write_text(json.dumps(kernel))
    with Daemon(tmp_path_factory.mktemp("daemon"), "--kernels", folder) as started:
        yield started


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("linear", {"dtype": "f32", "gelu": True}),
        ("linear", {"dtype": "i8"}),
        ("syrk", {"dtype": "f32"}),
        ("gemm_batched", {"dtype": "f32"}),
    ],
)
def test_a_planted_fault_is_wrong_and_the_reference_is_not(daemon, op, fields):
    fields = {"op": op, "kernels": f"{op}_faulty", "seed": 3} | LONGEST[op] | ONCE | fields
    counts = [
        daemon.tune(**fields, knobs={"fault": i})["counts"] for i in range(len(FAULTS[op]) + 1)
    ]
    assert counts == [{"ok": 1}] + [{"wrong": 1}] * len(FAULTS[op])


@pytest.mark.parametrize("op", LONGEST)
def test_kernels_are_right_on_random_shapes_and_configs(daemon, op):
    kernels = daemon.get("/kernels", op=op)["kernels"]
    for kernel in kernels:
        if kernel["device"] != "cpu" or kernel["unavailable"] or not kernel["compete"]:
            continue
        rng = seeded(kernel["name"])
        for dtype in sample(rng, kernel["dtypes"]):
            fields = {
                dim: rng.randint(1, rng.choice([top // 4, top])) for dim, top in LONGEST[op].items()
            }
            fields |= {
                name: rng.random() < 0.5
                for name, usual in OPS[op]["options"].items()
                if usual is False
            }
            fields |= {"with_alpha": False} if "xsmm" in kernel["name"] else {}
            fields |= {"knobs": SMALL_BLOCKS} if "kc" in kernel["knobs"] else {}
            fields |= {"strategy": "random", "max_trials": 4 if SWEEP else 2, "budget_s": 600}
            result = daemon.tune(
                op=op,
                dtype=dtype,
                kernels=kernel["name"],
                seed=rng.randrange(1000),
                **fields | ONCE,
            )
            assert [t for t in daemon.trials(result["job"]) if t["status"] != "ok"] == []
            assert result["best"]


def winner(daemon, op, kernel, **problem):
    daemon.tune(op=op, kernels=kernel, strategy="default", **problem | ONCE)
    return hone.Client(daemon.url).kernel(op, kernel=kernel, **problem)


ACTIVATIONS = {
    "relu": lambda z: numpy.maximum(z, 0),
    "gelu": lambda z: z / 2 * (1 + numpy.vectorize(math.erf)(z / math.sqrt(2))),
    "silu": lambda z: z / 2 * (1 + numpy.tanh(z / 2)),
}


@pytest.mark.parametrize(
    ("dtype", "activation"), [("f32", "gelu"), ("bf16", "silu"), ("i8", "relu")]
)
def test_linear_is_a_model_s_layer(daemon, dtype, activation):
    linear = winner(daemon, "linear", "linear_packed", dtype=dtype, m=8, n=64, **{activation: True})
    rng = numpy.random.default_rng(1)
    for n, k in (64, 64), (1, 1), (77, 301):
        w = rng.integers(-128, 128, (n, k)).astype("f4")
        stored = {"f32": w, "bf16": (w.view("u4") >> 16).astype("u2"), "i8": w.astype("i1")}[dtype]
        scale, bias = rng.uniform(-2, 2, (2, n)).astype("f4")
        layer = linear.pack(w=stored)
        for m, size in (1, 1e-3), (8, 1e-2), (29, 10):
            x = (rng.integers(-8, 9, (m, k)) * 2.0 ** round(math.log2(size))).astype("f4")
            z = x.astype("f8") @ w.T * (scale if dtype == "i8" else 1) + bias
            found = layer(x, bias=bias, **{"scale": scale} if dtype == "i8" else {})
            numpy.testing.assert_allclose(found, ACTIVATIONS[activation](z), rtol=2e-6, atol=2e-6)


def test_syrk_and_a_batch_agree_with_numpy(daemon):
    a, b = numpy.random.default_rng(1).integers(-4, 5, (2, 9, 21, 21)).astype("f4")
    syrk = winner(daemon, "syrk", "syrk_packed", n=32, trans_a=True, upper=True)
    c = syrk(a[0, :7], c=numpy.full((21, 21), 5, "f4"))
    assert (c == numpy.triu(a[0, :7].T @ a[0, :7]) + numpy.tril(numpy.full((21, 21), 5), -1)).all()
    bmm = winner(daemon, "gemm_batched", "gemm_batched_small", batch=100, n=2)
    for size in 2, 21:
        left, right = a[:, :size, :size], b[:, :size, :size]
        assert (bmm(left, right) == left @ right).all()
