"""Wrong results never pass, honest ones always do, and a bad candidate costs one trial."""

import time
from pathlib import Path

import pytest
from harness.daemon import ROOT, wait_until
from harness.processes import descendants, is_running, is_sanitized, modules_of, wrap_cc
from harness.uploads import negation, negator, put

HONEST = ["forwards", "backwards", "in_eight_lanes", "pairwise", "in_double"]
FLAWED = ["one_off_by_one", "drops_one_term", "drops_last_term", "rounds_a", "rounds_b"]


def verdicts(honed, knob, values, **fields):
    result = honed.tune(knobs={knob: values}, strategy="exhaustive", **fields)
    trials = honed.trials(result["job"])
    assert len(trials) == len(values)
    assert sum(result["counts"].values()) == len(values)
    return result, {trial["config"][knob]: trial for trial in trials}


def statuses(honed, habits, **fields):
    _, trials = verdicts(
        honed, "habit", habits, op="gemm", kernels="gemm_habit", samples=1, **fields
    )
    return {habit: trial["status"] for habit, trial in trials.items()}


@pytest.mark.parametrize(
    "shape",
    [
        {"m": 16, "n": 24, "k": 8192},
        {"m": 96, "n": 96, "k": 96},
        {"m": 1, "n": 1, "k": 3},
        {"m": 7, "n": 5, "k": 100, "trans_a": True, "trans_b": True},
    ],
)
def test_any_order_of_summation_is_ok_and_small_flaws_are_wrong(honed, shape):
    expected = dict.fromkeys(HONEST, "ok") | dict.fromkeys(FLAWED, "wrong")
    assert statuses(honed, HONEST + FLAWED, seed=2, **shape) == expected


def test_very_long_sums_are_still_checked_exactly(honed):
    flawed = ["one_off_by_one", "drops_last_term", "rounds_a"]
    expected = dict.fromkeys(HONEST, "ok") | dict.fromkeys(flawed, "wrong")
    assert statuses(honed, HONEST + flawed, m=2, n=1, k=3_000_000) == expected


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("m", "n", "k"), [(200_000, 2, 3), (2, 200_000, 3), (3, 2, 200_000)])
def test_a_long_side_is_checked_in_pieces_and_none_is_missed(honed, m, n, k, transposed):
    habits = ["forwards", "one_off_by_one", "drops_last_term", "swaps_two"]
    found = statuses(honed, habits, m=m, n=n, k=k, trans_a=transposed, trans_b=transposed, seed=2)
    assert [found[habit] for habit in habits] == ["ok", "wrong", "wrong", "wrong"]


@pytest.mark.parametrize("side", "mn")
def test_the_check_of_a_product_takes_little_memory_beside_the_arguments(start_daemon, side):
    own = start_daemon("--kernels", ROOT / "tests/kernels/gemm")

    def peak_bytes(length):
        assert statuses(own, ["forwards"], **dict.fromkeys("mnk", 1) | {side: length}) == {
            "forwards": "ok"
        }
        status = Path(f"/proc/{own.worker_pid()}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) << 10

    before, length = peak_bytes(8), 1 << 22
    if is_sanitized(own.worker_pid()):
        pytest.skip("a sanitizer has memory of its own")
    argument_bytes = 2 * length * 4
    assert argument_bytes / 2 < peak_bytes(length) - before < 1.6 * argument_bytes


def test_the_memory_limit_counts_padded_buffers_if_a_check_will_have_them(own):
    op = negation()
    op["args"][1]["count"] = f"n + ({1 << 42} if awkward and n == 1000 else 0)"
    put(own, "/ops/padded", op)
    put(own, "/kernels/for_any_shape", negator("padded"))
    request = {"op": "padded", "n": 1000, "samples": 1}
    assert own.tune(**request)["counts"] == {"ok": 1}
    put(own, "/kernels/for_one_shape", negator("padded", specialize=True))
    assert "it needs 16 TiB" in own.expect(400, "POST", "/bench", request)["error"]["message"]


def test_f64_is_held_to_its_own_precision(honed):
    habits = ["forwards", "sums_in_float", "one_off_by_one"]
    found = statuses(honed, habits, dtype="f64", m=9, n=9, k=8192)
    assert [found[habit] for habit in habits] == ["ok", "wrong", "wrong"]


@pytest.mark.parametrize(
    ("habit", "message"),
    [
        ("one_off_by_one", "c[16][10] is "),
        ("swaps_two", "1 of 32 rows differ"),
        ("reads_c", "nan"),
        ("nudges_reals", "on real inputs"),
        ("ignores_alpha", "awkward"),
        ("ignores_beta", "awkward"),
        ("ignores_ldc", "past the"),
    ],
)
def test_a_flawed_gemm_never_wins_and_is_told_why(honed, habit, message):
    result, trials = verdicts(honed, "habit", [habit], op="gemm", kernels="gemm_habit", n=32)
    assert (result["best"], result["counts"]) == (None, {"wrong": 1})
    assert trials[habit]["time_us"] is None
    assert message in trials[habit]["message"]
    assert message in result["message"]


MISCHIEF = {
    "prints": ("ok", None),
    "changes_rounding": ("ok", None),
    "needs_nearest_rounding": ("ok", None),
    "does_not_compile": ("compile_error", "mischief.c:42"),
    "segfaults": ("crash", "SIGSEGV"),
    "aborts": ("crash", "my last words"),
    "exits": ("crash", "exited with status 0"),
    "hangs": ("timeout", "within 1 s"),
    "overflows_stack": ("crash", "SIGSEGV"),
    "closes_its_files": ("crash", "the worker"),
    "one_wrong": ("wrong", "y[32] is"),
    "one_nan": ("wrong", "y[63] is NaN"),
    "half_unwritten": ("wrong", "32 of 64 elements differ"),
    "writes_before": ("wrong", "to y[-1]"),
    "writes_after": ("wrong", "to y[64]"),
    "adds_after": ("wrong", "to y[64]"),
    "overruns_work": ("wrong", "byte 64 of work"),
    "changes_input": ("wrong", "changed the input x"),
    "counts_twice": ("wrong", "total[0]"),
    "none": ("ok", None),
}


def test_each_bad_candidate_costs_one_trial_and_the_job_goes_on(honed):
    fields = {"op": "twice", "n": 64, "kernels": "mischief", "timeout_s": 1}
    result, trials = verdicts(honed, "fault", list(MISCHIEF), samples=3, **fields)
    for fault, (status, message) in MISCHIEF.items():
        assert trials[fault]["status"] == status, trials[fault]
        assert message is None or message in trials[fault]["message"]
    assert MISCHIEF[result["best"]["config"]["fault"]][0] == "ok"
    assert honed.worker_pid()


@pytest.mark.parametrize("fault", ["wrong_when_tired", "wrong_when_ragged", "wrong_when_unaligned"])
def test_a_winner_is_checked_beyond_its_trial(honed, fault):
    result, trials = verdicts(honed, "fault", [fault], op="twice", n=68, kernels="mischief")
    assert (result["best"], trials[fault]["status"]) == (None, "wrong")
    honed.expect(404, "GET", "/best?op=twice&n=68&exact=true")


@pytest.mark.parametrize("budget_s", [1.5, 20])
def test_a_kernel_that_hangs_on_other_shapes_never_wins(own, budget_s):
    knobs = {"fault": "hangs_when_ragged", "us": 100}
    fields = {"op": "twice", "n": 8, "kernels": ["mischief", "spin"], "knobs": knobs}
    own.tune(**fields | {"n": 4, "budget_s": 60, "timeout_s": 0.1})  # builds them
    result = own.tune(budget_s=budget_s, **fields)
    assert "mischief" not in [each["kernel"] for each in result["kernels"]]
    assert budget_s < 20 or result["best"]["kernel"] == "spin"


def test_every_timed_call_starts_from_the_same_inout_values(honed):
    fault = "slow_on_fresh_input"
    result, _ = verdicts(honed, "fault", [fault], op="twice", n=76, kernels="mischief")
    assert result["best"]["time_us"] >= 200


def test_threads_are_pinned_and_a_specialized_kernel_knows_its_shape(honed):
    cores = honed.get("/devices")["devices"][0]["cores"]
    honed.tune(op="gemm", n=70, kernels="gemm_openblas", samples=1)  # a library unpins the caller
    job = honed.bench(op="twice", n=[70, 72], kernels="pinned", strategy="exhaustive", samples=1)
    assert [result["counts"] for result in job["results"]] == [{"ok": min(cores, 4)}] * 2


def test_a_missing_library_is_left_out_or_skipped_with_the_reason(honed):
    usual = honed.tune(op="twice", n=74, strategy="default", samples=1)
    assert usual["counts"] == {"ok": 1}
    named = honed.tune(op="twice", n=74, kernels="absent_library")
    assert named["counts"] == {"skipped": 1}
    assert "no_such_library is not installed" in named["message"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("__builtin_trap();", "its reference died of SIG"),
        ("oops", "does not compile"),
        ("", "y[0] was not written"),
    ],
)
def test_a_broken_reference_is_the_ops_fault(start_daemon, kernels, body, message):
    source = f"void reference(long n, const T *x, T *y, long *total) {{ {body} }}"
    (kernels / "reference.c").write_text(source)
    honed = start_daemon("--kernels", kernels)
    job = honed.bench(op="twice", n=8)
    assert job["state"] == "failed"
    assert message in job["message"]
    assert honed.trials(job["id"]) == []


def test_an_op_can_make_its_own_inputs(start_daemon, kernels):
    with (kernels / "reference.c").open("a") as source:
        source.write("void init(long n, T *x, T *y, long *total) { while (n--) x[n] = 21; }\n")
    (kernels / "spin.c").write_text(
        "void kernel(long n, const T *x, T *y, long *total, void *work)"
        "{ while (n--) y[n] = 42; ++*total; (void)TWIN; }"
    )
    job = start_daemon("--kernels", kernels).bench(
        op="twice", n=8, dtype=["f32", "f64", "i32"], strategy="default", samples=1
    )
    assert [result["counts"] for result in job["results"]] == [{"ok": 1}] * 3


def test_a_hung_compiler_fails_one_build(start_daemon, kernels, tmp_path):
    compiler = wrap_cc(tmp_path / "slow cc", 'grep -qs "FAULT hangs" unit && sleep 600')
    honed = start_daemon("--kernels", kernels, "--cc", compiler, "--compile-timeout-s", 4)
    _, trials = verdicts(honed, "fault", ["hangs", "none"], op="twice", n=8, kernels="mischief")
    assert (trials["hangs"]["status"], trials["none"]["status"]) == ("compile_error", "ok")
    assert "limit of 4 s" in trials["hangs"]["message"]


def test_a_compiler_that_eats_memory_fails_one_build(start_daemon, kernels):
    with (kernels / "spin.c").open("a") as source:
        source.write("#if GREEDY\n#include </dev/zero>\n#endif\n")
    (kernels / "spin.json").write_text(
        '{"name": "spin", "op": "twice", "source": "spin.c", "knobs": {"greedy": [0], "us": [1]}}'
    )
    honed = start_daemon("--kernels", kernels, "--compile-memory-bytes", "256MiB")
    result, trials = verdicts(honed, "greedy", [1, 0], op="twice", n=8, kernels="spin")
    assert (trials[1]["status"], result["best"]["config"]["greedy"]) == ("compile_error", 0)
    assert "256 MiB: compile-memory-bytes" in trials[1]["message"]


def test_runaway_allocation_costs_one_trial_and_large_arguments_are_not_counted(
    start_daemon, kernels
):
    honed = start_daemon("--kernels", kernels, "--kernel-memory-bytes", "64MiB")
    fields = {"op": "twice", "kernels": "mischief", "samples": 200, "calls_per_sample": 2}
    result, trials = verdicts(honed, "fault", ["eats_memory", "leaks", "none"], n=8, **fields)
    for fault in "eats_memory", "leaks":
        assert trials[fault]["status"] == "crash"
        assert "ran out of memory" in trials[fault]["message"]
    assert result["best"]["config"] == {"fault": "none"}
    large = honed.tune(op="twice", n=10_000_000, strategy="default", samples=1)
    assert large["counts"] == {"ok": 1}


def test_when_all_fail_the_reply_gives_the_commonest_cause(honed):
    faults = ["one_wrong", "exits", "segfaults", "overflows_stack", "aborts", "does_not_compile"]
    result, _ = verdicts(honed, "fault", faults, op="twice", n=64, kernels="mischief")
    assert (result["best"], result["kernels"]) == (None, [])
    assert "4 of 6 ended as crash, 2 of them with: the worker died of SIGSEGV" in result["message"]


def cancel(honed, job):
    """With slack for a loaded machine. tests/bench/kills holds it to 2 s."""
    started = time.monotonic()
    assert honed.expect(200, "DELETE", f"/jobs/{job}")["state"] == "cancelled"
    assert time.monotonic() - started < 15


def test_a_job_is_cancelled_in_the_middle_of_a_call(own):
    worker = own.worker_pid()
    job = own.submit(op="twice", n=8, kernels="mischief", knobs={"fault": "hangs"}, timeout_s=900)
    wait_until(lambda: len(modules_of(worker)) == 2)  # the op's and the kernel's
    cancel(own, job)
    assert not is_running(worker)
    assert {trial["status"] for trial in own.trials(job)} <= {"skipped"}


def test_a_job_is_cancelled_in_the_middle_of_a_compile(start_daemon, kernels, tmp_path):
    compiler = wrap_cc(tmp_path / "cc", "test -f unit && sleep 600")
    honed = start_daemon("--kernels", kernels, "--cc", compiler)
    job = honed.submit(op="twice", n=8)
    wait_until(lambda: "sleep" in descendants(honed.process.pid).values())
    compilers = descendants(honed.process.pid).keys() - {honed.worker_pid()}
    cancel(honed, job)
    wait_until(lambda: not any(map(is_running, compilers)), 20)
    assert {path.name for path in (honed.state / "cache").rglob("*")} == {"building", "data"}
