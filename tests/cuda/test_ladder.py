"""The daemon tunes each CUDA gemm through the emulator. No time here is a GPU's.

A winner is also checked on a ragged shape and on 1 x 1 x 1, with padded strides, unaligned pointers
and other values of alpha and beta. A failure there shows as a failed trial.
"""

import pytest
from harness.daemon import Daemon
from harness.emulator import emulated, needs_toolkit

pytestmark = needs_toolkit

LOWER_RUNGS = [f"gemm_cuda_{rung}" for rung in ("naive", "tile", "unroll", "coarse", "vector")]
RIVALS = ["gemm_cublas", "gemm_cublaslt"]
TOP_RUNG = dict.fromkeys(["f32", "f64"], "gemm_cuda_warp") | dict.fromkeys(
    ["tf32", "f16", "bf16"], "gemm_cuda_tensor"
)

# No tile divides either. The first has whole, aligned vectors, and the second has none.
ALIGNED = {"m": 40, "n": 24, "k": 136}
RAGGED = {"m": 35, "n": 21, "k": 75}
QUICK = {"samples": 1, "calls_per_sample": 1, "cache": "hot", "seed": 1, "budget_s": 600}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("ladder"), env=emulated()) as daemon:
        yield daemon


def passing_trials(daemon, **fields):
    job = daemon.bench(**{"op": "gemm", "strategy": "default"} | QUICK | fields)
    trials = daemon.trials(job["id"])
    assert [t for t in trials if t["status"] != "ok"] == []
    assert job["results"]
    assert all(result["best"] for result in job["results"])
    return trials


def transposes(letters):
    return {"trans_a": letters[0] == "t", "trans_b": letters[1] == "t"}


def tune_briefly(daemon, kernel, dtype, letters):
    """The default config and one at random."""
    fields = {"strategy": "random", "max_trials": 2} | ALIGNED | transposes(letters)
    assert len(passing_trials(daemon, kernels=kernel, dtype=dtype, **fields)) == 2


@pytest.mark.parametrize("kernel", LOWER_RUNGS)
def test_a_lower_rung_is_right(daemon, kernel):
    tune_briefly(daemon, kernel, "f32", "nn")
    passing_trials(daemon, kernels=kernel, dtype="f64", **RAGGED, **transposes("tt"))


# Each operand is stored both ways for each size of element.
@pytest.mark.parametrize(
    "case", ["f32 nn", "f32 tt", "f64 nt", "f64 tn", "tf32 nn", "tf32 tt", "f16 tn", "bf16 nt"]
)
def test_a_top_rung_is_right(daemon, case):
    dtype, letters = case.split()
    tune_briefly(daemon, TOP_RUNG[dtype], dtype, letters)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_the_default_for_large_matrices_is_right(daemon, dtype):
    (trial,) = passing_trials(daemon, kernels=TOP_RUNG[dtype], dtype=dtype, m=376, n=264, k=8)
    assert (trial["config"]["block_m"], trial["config"]["block_n"]) == (128, 256)


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_k_may_be_split_more_ways_than_it_has_tiles_and_a_band_may_be_short(daemon, dtype):
    knobs = {"block_m": 16, "block_n": 16, "block_k": 32, "stages": 2, "min_blocks": 1}
    knobs |= {"thread_m": 2, "thread_n": 2, "lanes_n": 8} if dtype == "f32" else {}
    knobs |= {"split_k": [2, 7], "swizzle": 2}
    fields = {"strategy": "exhaustive", "knobs": knobs, "shapes": [ALIGNED, RAGGED]}
    assert len(passing_trials(daemon, kernels=TOP_RUNG[dtype], dtype=dtype, **fields)) == 4


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_the_defaults_for_skinny_shapes_are_right(daemon, dtype):
    shapes = [{"m": 1, "n": 72, "k": 520}, {"m": 72, "n": 1, "k": 40}]
    trials = passing_trials(daemon, kernels=TOP_RUNG[dtype], dtype=dtype, shapes=shapes)
    assert [t["config"]["split_k"] for t in trials] == [2, 1]


def test_more_rows_of_tiles_than_a_grid_has_in_y(daemon):
    knobs = {"block_m": 1, "block_n": 1}
    passing_trials(daemon, kernels="gemm_cuda_naive", m=66000, n=1, k=1, knobs=knobs)


@pytest.mark.parametrize("kernel", RIVALS)
@pytest.mark.parametrize(
    ("dtype", "letters"),
    [("f32", "nn"), ("f64", "tn"), ("tf32", "nt"), ("f16", "tt"), ("bf16", "nt")],
)
def test_a_rival_is_right(daemon, kernel, dtype, letters):
    passing_trials(daemon, kernels=kernel, dtype=dtype, **RAGGED, **transposes(letters))


def test_cublaslt_is_right_in_fp8_also_on_matrices_that_are_not_aligned(daemon):
    """k is long enough for the check to thin A out. A finalist's strides are odd."""
    shape = {"m": 35, "n": 48, "k": 400, "with_beta": True} | transposes("nt")
    assert len(passing_trials(daemon, dtype="e4m3", **shape)) == 1


FP8_GEMM = """void kernel(long m, long n, long k, struct hone_bf16 alpha, const T *a, long lda,
    const T *b, long ldb, struct hone_bf16 beta, struct hone_bf16 *c, long ldc, void *work)
{
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++) {
            float sum = 0, scale = hone_from_bf16(beta);
            for (long p = FLAW == 1; p < k; p++) {
                sum += FROM_T(a[i * lda + p]) * FROM_T(b[p * ldb + j]);
                sum = FLAW == 2 ? FROM_T(TO_T(sum)) : sum;
            }
            float old = scale ? scale * hone_from_bf16(c[i * ldc + j]) : 0;
            c[i * ldc + j] = hone_to_bf16(hone_from_bf16(alpha) * sum + old);
        }
}"""


def test_the_check_in_fp8_finds_a_dropped_term_and_narrow_sums(daemon):
    manifest = {"name": "narrow", "op": "gemm", "source": "x.c", "dtypes": ["fp8"]}
    manifest |= {"knobs": {"flaw": [0, 1, 2]}, "files": {"x.c": FP8_GEMM}}
    sent = daemon.request(
        "PUT", "/kernels/narrow", manifest, Authorization=f"Bearer {daemon.token}"
    )
    assert sent.status == 201, sent.text
    job = daemon.bench(op="gemm", device="cpu", dtype="fp8", m=9, n=7, k=600, **QUICK)
    statuses = {trial["config"]["flaw"]: trial["status"] for trial in daemon.trials(job["id"])}
    assert statuses == {0: "ok", 1: "wrong", 2: "wrong"}


def test_cublaslt_tries_each_algorithm_also_where_it_offers_fewer(start_daemon):
    daemon = start_daemon(env=emulated(devices=1, algorithms=2))
    trials = passing_trials(daemon, kernels="gemm_cublaslt", strategy="exhaustive", n=8)
    assert sorted(t["config"]["algorithm"] for t in trials) == list(range(8))


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_only_the_top_rung_and_the_rivals_compete_on_the_second_gpu(daemon, dtype):
    trials = passing_trials(daemon, device="cuda:1", dtype=dtype, **ALIGNED)
    assert {t["kernel"] for t in trials} == {TOP_RUNG[dtype], *RIVALS}


def test_a_gemm_of_ours_competes_below_sm_80(start_daemon):
    daemon = start_daemon(env=emulated(devices=1, capability=75))
    trials = passing_trials(daemon, **ALIGNED)
    assert {t["kernel"] for t in trials} == {"gemm_cuda_warp", *RIVALS}
