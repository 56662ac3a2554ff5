"""Whatever its inputs and its rounding, a right kernel passes and a wrong one does not."""

import os

import pytest
from harness.uploads import negation, negator, put, send
from harness.variants import Variants

SEEDS = range(int(os.environ.get("HONE_SWEEP", "1")))
MAP = "in float x[n], out float y[n]"
FAST = {"flags": ["-ffast-math"], "link": ["m"]}
TOP = "float top = -INFINITY; EACH(i, n) top = fmaxf(top, x[i]);"
MEAN = "float mean = 0, spread = 0; EACH(i, n) mean += x[i]; mean /= n;"
NORMALISE = "EACH(i, n) y[i] = (x[i] - mean) / sqrtf(spread / n + 1e-5f);"
ATTEND = (
    "{0} top = {1}, sum = 0, total = 0; EACH(i, n) top = fmax(top, ({0})*q * k[i] / 16);"
    "EACH(i, n) {{ {0} e = exp(({0})*q * k[i] / 16 - top); sum += e, total += e * v[i]; }}"
    "*y = total / sum;"
)

# A way whose name starts with "right" must pass. Each op comes with the size that it is tuned at.
OPS = [
    (
        1 << 18,
        Variants(
            "softmax",
            MAP,
            TOP + "double sum = 0; EACH(i, n) sum += exp((double)x[i] - top);"
            "EACH(i, n) y[i] = exp((double)x[i] - top) / sum;",
            {
                "right_in_float": TOP + "float sum = 0; EACH(i, n) sum += y[i] = expf(x[i] - top);"
                "EACH(i, n) y[i] *= 1 / sum;",
                "overflows": "double sum = 0; EACH(i, n) sum += y[i] = expf(x[i]);"
                "EACH(i, n) y[i] /= sum;",
                "top_starts_at_0": "float top = 0; EACH(i, n) top = fmaxf(top, x[i]); "
                "double sum = 0;"
                "EACH(i, n) sum += y[i] = expf(x[i] - top); EACH(i, n) y[i] /= sum;",
            },
        ),
    ),
    (
        5000,
        Variants(
            "overflowing_softmax",
            MAP,
            "float sum = 0; EACH(i, n) sum += y[i] = expf(x[i]); EACH(i, n) y[i] /= sum;",
            {
                "right_where_the_reference_is_not": TOP + "double sum = 0;"
                "EACH(i, n) sum += y[i] = expf(x[i] - top); EACH(i, n) y[i] /= sum;"
            },
        ),
    ),
    (
        50000,
        Variants(
            "gelu",
            MAP,
            "EACH(i, n) y[i] = 0.5 * x[i] * erfc(-x[i] / sqrt(2));",
            {
                "right_though_it_cancels": "EACH(i, n) y[i] = "
                "0.5f * x[i] * (1 + erff(x[i] * 0.70710678f));",
                "by_tanh": "EACH(i, n) { float v = x[i];"
                "y[i] = 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * v * v * v))); }",
            },
            kernel=FAST,
        ),
    ),
    (
        50000,
        Variants(
            "exponential",
            MAP,
            "EACH(i, n) y[i] = exp(x[i]);",
            {
                "right_in_vectors": "EACH(i, n) y[i] = expf(x[i]);",
                "right_by_exp2": "EACH(i, n) y[i] = exp2f(x[i] * 1.442695041f);",
                "series": "EACH(i, n) { float sum = 1;"
                "for (int k = 11; k > 0; k--) sum = 1 + sum * x[i] / k; y[i] = sum; }",
            },
            kernel=FAST,
        ),
    ),
    (
        2000,
        Variants(
            "layer_norm",
            "in float x[n], out float y[n]",
            "double mean = 0, spread = 0; EACH(i, n) mean += x[i]; mean /= n;"
            "EACH(i, n) spread += (x[i] - mean) * (x[i] - mean);" + NORMALISE,
            {
                "right_in_two_passes": MEAN
                + "EACH(i, n) spread += (x[i] - mean) * (x[i] - mean);"
                + NORMALISE,
                "in_one_pass": MEAN
                + "EACH(i, n) spread += x[i] * x[i]; spread -= n * mean * mean;"
                + NORMALISE,
                "without_epsilon": MEAN + "EACH(i, n) spread += (x[i] - mean) * (x[i] - mean);"
                "EACH(i, n) y[i] = n > 1 ? (x[i] - mean) / sqrtf(spread / n) : 0;",
            },
        ),
    ),
    (
        1 << 20,
        Variants(
            "dot",
            "in float a[n], in float b[n], out float y[1]",
            "double sum = 0; EACH(i, n) sum += (double)a[i] * b[i]; *y = sum;",
            {
                "right_serially": "float sum = 0; EACH(i, n) sum += a[i] * b[i]; *y = sum;",
                "right_in_lanes": "float sums[16] = {0}; EACH(i, n) sums[i % 16] += a[i] * b[i];"
                "*y = 0; EACH(i, 16) *y += sums[i];",
                "drops_terms_of_long_sums": "double sum = 0;"
                "EACH(i, n) sum += i > 99999 && i < 100032 ? 0 : a[i] * b[i]; *y = sum;",
            },
        ),
    ),
    (
        3000,
        Variants(
            "prefix_sum",
            MAP,
            "float sum = 0; EACH(i, n) y[i] = sum += x[i];",
            {
                "right_in_blocks": "float before = 0, own = 0; EACH(i, n) {"
                "if (i % 64 == 0) before += own, own = 0; y[i] = before + (own += x[i]); }"
            },
        ),
    ),
    (
        100,
        Variants(
            "product",
            "in float a[n * n], in float b[n * n], out float c[n * n]",
            "EACH(i, n) EACH(j, n) { double sum = 0;"
            "EACH(p, n) sum += (double)a[i * n + p] * b[p * n + j]; c[i * n + j] = sum; }",
            {
                "right_backwards": "EACH(i, n) EACH(j, n) { float sum = 0; for (long p = n; p--;)"
                "sum = fmaf(a[i * n + p], b[p * n + j], sum); c[i * n + j] = sum; }",
                "in_eleven_bits": "EACH(i, n) EACH(j, n) { float sum = 0; EACH(p, n) {"
                "float big = a[i * n + p] * 8193; volatile float low = big - a[i * n + p];"
                "volatile float high = big; sum += (high - low) * b[p * n + j]; "
                "} c[i * n + j] = sum; }",
            },
        ),
    ),
    (
        1000,
        Variants(
            "one_large",
            MAP,
            "EACH(i, n) y[i] = i ? x[i] / 3 : 1e9f * x[i];",
            {
                "right_by_reciprocal": "EACH(i, n) y[i] = i ? x[i] * (1 / 3.f) : 1e9f * x[i];",
                "small_ones_off": "EACH(i, n) y[i] = i ? x[i] * 0.333f : 1e9f * x[i];",
            },
        ),
    ),
    (
        1000,
        Variants(
            "masked_by_value",
            "in float x[n], in float mask[n], out float y[n]",
            "EACH(i, n) y[i] = mask[i] > 0 ? x[i] : -1e9f;",
            {"halves": "EACH(i, n) y[i] = mask[i] > 0 ? x[i] / 2 : -1e9f;"},
        ),
    ),
    (
        200000,
        Variants(
            "quantise",
            "in float x[n], out int y[n]",
            "EACH(i, n) y[i] = (int)floor(x[i] / 0.003 + 0.5);",
            {
                "right_in_float": "EACH(i, n) y[i] = (int)floorf(fmaf(x[i], 1 / 0.003f, 0.5f));",
                "truncates": "EACH(i, n) y[i] = (int)(x[i] / 0.003 + 0.5);",
            },
        ),
    ),
    (
        1000,
        Variants(
            "float_hash",
            "in float x[n], out uint32_t y[n]",
            "EACH(i, n) { memcpy(y + i, x + i, 4); y[i] *= 2654435761u; }",
            {"other_factor": "EACH(i, n) { memcpy(y + i, x + i, 4); y[i] *= 2654435763u; }"},
        ),
    ),
    (
        1000,
        Variants(
            "greatest",
            "in float x[n], out float y[1]",
            TOP + "*y = top;",
            {
                "right_backwards": "*y = x[0]; for (long i = n; i--;) *y = x[i] > *y ? x[i] : *y;",
                "starts_at_0": "*y = n > 1 ? 0 : x[0]; EACH(i, n) *y = fmaxf(*y, x[i]);",
                "misses_the_last": "*y = x[0]; EACH(i, n - 1) *y = fmaxf(*y, x[i]);",
            },
        ),
    ),
    (
        1000,
        Variants(
            "average",
            "in uint8_t a[n], in int16_t b[n], out uint8_t y[n], out int16_t z[n]",
            "EACH(i, n) y[i] = (a[i] + a[n - 1 - i]) / 2, z[i] = (b[i] + b[n - 1 - i]) / 2;",
            {
                "right": "EACH(i, n) y[i] = (a[i] + a[n - 1 - i]) >> 1, z[i] = "
                "(b[i] + b[n - 1 - i]) / 2;",
                "bytes_wrap": "EACH(i, n) y[i] = (uint8_t)(a[i] + a[n - 1 - i]) / 2,"
                "z[i] = (b[i] + b[n - 1 - i]) / 2;",
                "shorts_wrap": "EACH(i, n) y[i] = (a[i] + a[n - 1 - i]) / 2,"
                "z[i] = (int16_t)(b[i] + b[n - 1 - i]) / 2;",
            },
        ),
    ),
    (
        1000,
        Variants(
            "logarithm",
            MAP,
            "EACH(i, n) y[i] = log(x[i]);",
            {
                "right_with_nan": "EACH(i, n) y[i] = logf(x[i]);",
                "leaves_nan_unwritten": "EACH(i, n) if (x[i] >= 0) y[i] = logf(x[i]);",
                "gives_0_for_nan": "EACH(i, n) y[i] = x[i] < 0 ? 0 : logf(x[i]);",
            },
        ),
    ),
    (
        1000,
        Variants(
            "fragile",
            MAP,
            "EACH(i, n) { if (x[i] > 50) __builtin_trap(); while (x[i] < -50) continue; "
            "y[i] = -x[i]; }",
            {
                "right_where_the_reference_ends": "EACH(i, n) y[i] = -x[i];",
                "clamps": "EACH(i, n) y[i] = -fminf(x[i], 10);",
            },
        ),
    ),
    (
        50000,
        Variants(
            "argmax",
            "in float x[n], out int y[1]",
            "*y = 0; EACH(i, n) if (x[i] > x[*y]) *y = i;",
            {
                "right_in_two_passes": TOP + "for (*y = 0; x[*y] != top;) ++*y;",
                "starts_at_0": "float top = 0; *y = 0; EACH(i, n) if (x[i] > top) top = "
                "x[i], *y = i;",
            },
        ),
    ),
    (
        500,
        Variants(
            "attention",
            "in float q[1], in float k[n], in float v[n], out float y[1]",
            ATTEND.format("double", "-INFINITY"),
            {
                "right_in_float": ATTEND.format("float", "-INFINITY"),
                "top_starts_at_0": ATTEND.format("float", "0"),
            },
        ),
    ),
    (
        100000,
        Variants(
            "histogram",
            "in float x[n], out int y[64]",
            "EACH(i, 64) y[i] = 0; EACH(i, n) y[(int)fmin(63, (x[i] + 3.0) / 6 * 64)]++;",
            {
                "right_in_float": "EACH(i, 64) y[i] = 0;"
                "EACH(i, n) y[(int)fminf(63, fmaf(x[i], 64 / 6.f, 32))]++;",
                "drops_the_greatest": "EACH(i, 64) y[i] = 0;"
                "EACH(i, n) if (x[i] < 3) y[(int)((x[i] + 3.0) / 6 * 64)]++;",
            },
            args={"x": {"range": [-3, 3]}},
        ),
    ),
]
WAYS = [(n, op, way) for n, op in OPS for way in op.ways]


@pytest.fixture(scope="module")
def uploaded(honed):
    for _, op in OPS:
        op.upload(honed)
    return honed


@pytest.mark.parametrize(("n", "op", "way"), WAYS, ids=[f"{op.name}-{way}" for _, op, way in WAYS])
def test_right_ways_pass_and_the_others_are_wrong(uploaded, n, op, way):
    for seed in SEEDS:
        status, message = op.verdict(uploaded, way, n, seed=seed)
        assert status == ("ok" if way.startswith("right") else "wrong"), (seed, message)


SINE = {
    "series": "EACH(i, n) { float v = x[i] * x[i]; y[i] = "
    "x[i] * (1 - v / 6 * (1 - v / 20 * (1 - v / 42))); }"
}


def test_a_failure_names_the_values_and_a_range_narrows_them(honed):
    op = Variants("sine", MAP, "EACH(i, n) y[i] = sin(x[i]);", SINE)
    op.upload(honed)
    status, message = op.verdict(honed, "series", 1000)
    assert status == "wrong"
    assert "with x from -100 to 100" in message
    assert '"range"' in message
    op.args = {"x": {"range": [-0.7, 0.7]}}
    op.upload(honed)
    assert op.verdict(honed, "series", 1000, store=True) == ("ok", "")
    assert "x from -0.7 to 0.7" in honed.get("/best", op="sine", n=1000)["checked"]


def test_inputs_keep_to_their_range_and_reach_both_ends(honed):
    keeps = "EACH(i, n) if (x[i] < 0.1 || x[i] > 0.3 || at[i] < 0 || at[i] >= n) __builtin_trap();"
    gather = "EACH(i, n) y[i] = x[at[i]];"
    ways = {
        "right": keeps + gather,
        "least": gather + "EACH(i, n) y[0] += n == 9999 && x[i] < 0.10000001;",
        "greatest": gather + "EACH(i, n) y[0] += n == 9999 && x[i] > 0.29999997;",
        "last_index": gather + "EACH(i, n) y[0] += n == 9999 && at[i] == n - 1;",
    }
    ranges = {"x": {"range": [0.1, 0.3]}, "at": {"range": [0, "n - 1"]}}
    op = Variants(
        "gather", "in float x[n], in int at[n], out float y[n]", gather, ways, args=ranges
    )
    op.upload(honed)
    statuses = [op.verdict(honed, way, 9999)[0] for way in ways]
    assert statuses == ["ok", "wrong", "wrong", "wrong"]


def test_a_reference_that_gives_only_nan_asks_for_a_range(honed):
    body = "*y = 0; EACH(i, n) *y += logf(x[i]);"
    op = Variants("logs", "in float x[n], out float y[1]", body, {"right": body})
    op.upload(honed)
    job = honed.bench(op="logs", n=100)
    assert job["state"] == "failed"
    assert 'give the inputs a "range"' in job["message"]
    op.args = {"x": {"range": [1e-3, 1e3]}}
    op.upload(honed)
    assert op.verdict(honed, "right", 100) == ("ok", "")


@pytest.mark.parametrize(
    ("index", "fields", "message"),
    [
        (1, {"range": [2, 1]}, "2 is more than 1"),
        (1, {"range": [1]}, "[least, greatest]"),
        (2, {"range": [0, 1]}, 'only an "in" or "inout" buffer'),
        (1, {"align": 48}, "power of two"),
        (0, {"align": 64}, "only a buffer"),
        (1, {"also": [0]}, "only a scalar"),
    ],
)
def test_a_bad_range_or_alignment_is_refused(honed, index, fields, message):
    op = negation()
    op["args"][index] |= fields
    reply = send(honed, "PUT", "/ops/refused", op)
    assert reply.status == 400
    assert message in reply.json["error"]["message"]


@pytest.mark.parametrize(
    ("kind", "value", "fits", "too_large"),
    [("int", "n * n", 46340, 46341), ("uint8_t", "n", 255, 256), ("uint32_t", "9 - n", 9, 10)],
)
def test_a_scalar_that_does_not_fit_its_type_is_refused(honed, kind, value, fits, too_large):
    op = negation()
    op["args"].append({"name": "extra", "type": kind, "value": value})
    signature = f"long n, const T *x, T *y, {kind} extra"
    loop = "for (long i = 0; i < n; i++) y[i] = -x[i];"
    op["files"]["reference.c"] = f"#include <stdint.h>\nvoid reference({signature}) {{ {loop} }}"
    source = f"#include <stdint.h>\nvoid kernel({signature}, void *work) {{ {loop} }}"
    put(honed, "/ops/narrow", op)
    put(honed, "/kernels/narrow_1", negator("narrow", files={"k.c": source}))
    assert honed.tune(op="narrow", n=fits, samples=1)["counts"] == {"ok": 1}
    error = honed.expect(400, "POST", "/bench", {"op": "narrow", "n": too_large})["error"]
    assert 'argument "extra"' in error["message"]
    assert "does not fit its type" in error["message"]


def test_a_long_scalar_keeps_all_its_bits(honed):
    op = negation()
    op["args"].append({"name": "key", "type": "long", "value": "2 ** 62 + 1"})
    signature = "long n, const T *x, T *y, long key"
    op["files"]["reference.c"] = f"void reference({signature}) {{ while (n--) y[n] = 1; }}"
    source = f"void kernel({signature}, void *work) {{ while (n--) y[n] = key & 1; }}"
    put(honed, "/ops/keyed", op)
    put(honed, "/kernels/keyed_1", negator("keyed", files={"k.c": source}))
    assert honed.tune(op="keyed", n=4, samples=1)["counts"] == {"ok": 1}


def test_values_that_crash_a_reference_excuse_no_others_under_another_seed(honed):
    reference = "EACH(i, n) { if (fabsf(x[i]) > 50) __builtin_trap(); y[i] = -x[i]; }"
    ways = {"right": "EACH(i, n) y[i] = -x[i];", "clamps": "EACH(i, n) y[i] = -fminf(x[i], 10);"}
    op = Variants("trapping", MAP, reference, ways)
    op.upload(honed)
    assert op.verdict(honed, "right", 1000, seed=1) == ("ok", "")
    assert op.verdict(honed, "clamps", 1000, seed=0)[0] == "wrong"
