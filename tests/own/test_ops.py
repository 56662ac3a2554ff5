"""What an op of one's own can be, and what happens when it is at fault."""

import pytest
from harness.uploads import LOOP, negation, negator, put

QUICK = {"strategy": "default", "samples": 1}
TYPES = ["int", "long", "float", "double", "T"]
TYPES += [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def test_every_type_passes_as_a_scalar_and_as_a_buffer(honed):
    args, parameters, body = [], [], ""
    for i, name in enumerate(TYPES):
        args += [{"name": f"s{i}", "type": name, "value": f"depth + {i}"}]
        args += [{"name": f"b{i}", "type": name, "count": "rows * depth", "role": "inout"}]
        parameters += [f"{name} s{i}", f"{name} *b{i}"]
        body += f"b{i}[5] += SCALAR({i});"
    head = "#include <stdint.h>\n#define SCALAR(i) %s\nvoid %s(" + ", ".join(parameters)
    files = {"reference.c": head % ("(2 + i)", "reference") + f") {{ {body} }}"}
    dims = {"rows": None, "depth": "rows - 1"}
    put(honed, "/ops/typed", negation(dims=dims, args=args, files=files))
    source = head % ("s##i", "kernel") + f", void *work) {{ {body} }}"
    put(
        honed,
        "/kernels/typed_1",
        negator("typed", files={"k.c": source}, constraints=["depth == 2", "rows >= 3"]),
    )
    assert honed.tune(op="typed", rows=3, **QUICK)["counts"] == {"ok": 1}
    assert honed.get("/best", op="typed", rows=3, depth=2)["match"] == "exact"


def test_the_tolerance_is_a_share_of_an_output_s_size(honed):
    knobs = {"knobs": {"ppm": [500, 2000]}, "runtime": ["ppm"], "constraints": ["n >= 64"]}
    put(honed, "/ops/loose", negation(tolerance=1e-3))
    put(honed, "/kernels/loose_1", negator("loose", LOOP + "y[7] += PPM * 1e-6F;", **knobs))
    result = honed.tune(op="loose", n=64, strategy="exhaustive", samples=1, seed=2)
    near, far = sorted(honed.trials(result["job"]), key=lambda trial: trial["config"]["ppm"])
    assert (near["status"], far["status"]) == ("ok", "wrong")
    assert far["message"].startswith("y[7] is ")
    assert far["message"].endswith("1 of 64 elements differ")


def test_a_lone_output_that_is_near_0_by_chance_does_not_fail_a_right_kernel(honed):
    """An error of 1e-4 is a tenth of the tolerance for a value of 1, and past it under 0.1."""
    knobs = {"knobs": {"ppm": [100, 2000]}, "runtime": ["ppm"]}
    put(honed, "/ops/lone", negation(tolerance=1e-3))
    put(honed, "/kernels/lone_1", negator("lone", LOOP + "y[0] += PPM * 1e-6F;", **knobs))
    for seed in range(30):
        result = honed.tune(op="lone", n=1, strategy="exhaustive", samples=1, seed=seed)
        statuses = {t["config"]["ppm"]: t["status"] for t in honed.trials(result["job"])}
        assert statuses == {100: "ok", 2000: "wrong"}, seed


def test_a_kernel_in_a_folder_is_told_the_signature_too(start_daemon, tmp_path):
    (tmp_path / "k").mkdir()
    (tmp_path / "k" / "k.c").write_text("void kernel(long n, int alpha, T *a, T *b, void *w) {}")
    (tmp_path / "k" / "k.json").write_text('{"name": "k", "op": "scale", "source": "k.c"}')
    result = start_daemon("--kernels", tmp_path / "k").tune(op="scale", n=8, kernels="k")
    assert result["counts"] == {"compile_error": 1}
    assert "void kernel(long n, T alpha, const T *a, T *b, void *work)" in result["message"]


@pytest.mark.parametrize(
    ("body", "limit", "message"),
    [
        ("*(volatile int *)0 = 0;", {}, "its reference died of SIGSEGV"),
        ("sleep(600);", {"timeout_s": 0.1}, "its reference did not return"),
    ],
)
def test_a_reference_that_crashes_or_hangs_is_the_ops_fault(honed, body, limit, message):
    put(honed, "/ops/faulty", negation(body))
    put(honed, "/kernels/faulty_1", negator("faulty"))
    job = honed.bench(op="faulty", n=8, **QUICK, **limit)
    assert job["state"] == "failed"
    assert "the op faulty is at fault" in job["message"]
    assert message in job["message"]
    assert honed.trials(job["id"]) == []


def test_a_reference_that_outlasts_the_budget_is_named(honed):
    put(honed, "/ops/sleepy", negation("sleep(600);"))
    put(honed, "/kernels/sleepy_1", negator("sleepy"))
    result = honed.tune(op="sleepy", n=8, budget_s=2)
    assert "the op sleepy is at fault: its reference did not return" in result["message"]


def test_a_check_that_crashes_is_the_ops_fault(honed):
    op = negation(check="check.c")
    op["files"]["check.c"] = """enum { EXACT_ROUNDS = 0 };
        void prepare(long n, T *x, T *y, int round, unsigned long seed) {}
        int check(long n, T *x, T *y, int round, unsigned long seed, char *message)
        { __builtin_trap(); }"""
    put(honed, "/ops/checked", op)
    put(honed, "/kernels/checked_1", negator("checked"))
    assert "its check died of SIG" in honed.bench(op="checked", n=8, **QUICK)["message"]


def test_the_memory_limit_counts_the_copies_that_checking_needs(honed):
    def needed(role):
        op = negation()
        op["args"][1:] = [{"name": "y", "type": "T", "count": "n * 2 ** 20", "role": role}]
        op["files"]["reference.c"] = "void reference(long n, T *y) {}"
        put(honed, "/ops/vast", op)
        source = "void kernel(long n, T *y, void *work) {}"
        put(honed, "/kernels/vast_1", negator("vast", files={"k.c": source}))
        return honed.expect(400, "POST", "/bench", {"op": "vast", "n": 2**20})["error"]["message"]

    assert "it needs 8 TiB" in needed("out")
    assert "it needs 12 TiB" in needed("inout")
