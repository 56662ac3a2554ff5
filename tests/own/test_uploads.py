"""PUT, GET and DELETE of ops and kernels."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.daemon import wait_until
from harness.uploads import ARGS, EXAMPLES, LOOP, negation, negator, put, send, with_files

QUICK = {"strategy": "default", "samples": 1}


@pytest.fixture(scope="module")
def neg(honed):
    put(honed, "/ops/neg", negation(dtypes=["f32", "f64"]))
    return honed


def refusal(honed, path, body):
    reply = send(honed, "PUT", path, body)
    assert reply.status == 400, reply.json
    return reply.json["error"]


def test_an_upload_is_tuned_outlives_a_restart_and_can_be_deleted(start_daemon):
    honed = start_daemon()
    kernel = negator("flip", LOOP + "(void)STEP;", knobs={"step": [1, 2]}, runtime=["step"])
    assert send(honed, "PUT", "/ops/flip", negation()).status == 201
    assert send(honed, "PUT", "/kernels/Flip_1", kernel).status == 201
    assert honed.tune(op="flip", n=64, samples=1)["counts"] == {"ok": 2}
    honed.kill()
    honed.start()
    best = honed.get("/best", op="flip", n=64)
    assert (best["kernel"], best["stale"]) == ("Flip_1", None)
    listed = honed.get("/kernels/flip_1")
    assert (listed["origin"], listed["manifest"]) == ("upload", kernel | {"name": "Flip_1"})
    assert honed.get("/ops/flip")["signature"] == f"void kernel({ARGS}, void *work)"
    assert "Flip_1" in send(honed, "DELETE", "/ops/flip").json["error"]["message"]
    assert send(honed, "DELETE", "/kernels/FLIP_1").status == 200
    assert honed.get("/best", op="flip", n=64)["stale"] == "the kernel is no longer installed"
    assert send(honed, "DELETE", "/ops/flip").status == 200
    assert honed.job(1)["state"] == "done"
    honed.restart()
    assert [send(honed, method, "/ops/flip").status for method in ("GET", "DELETE")] == [404, 404]


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
@pytest.mark.parametrize("path", ["/ops/neg", "/kernels/x"])
def test_the_token_is_checked_first(neg, method, path):
    assert neg.request(method, path, b"not JSON", Authorization="Bearer guess").status == 401


def test_uploads_are_neither_taken_nor_run_where_they_cannot_be_confined(start_daemon):
    honed = start_daemon()
    put(honed, "/ops/flip", negation())
    honed.command += ["--confine", "off"]
    honed.restart()
    reply = send(honed, "PUT", "/ops/other", negation())
    assert reply.status == 403
    assert "--kernels" in reply.json["error"]["message"]
    honed.expect(404, "GET", "/ops/flip")
    assert "would not be confined" in honed.log
    honed.command += ["--trust-uploads", "on"]
    honed.restart()
    put(honed, "/ops/other", negation())
    assert honed.get("/ops/flip")["origin"] == "upload"


@pytest.mark.parametrize("path", ["/ops/gemm", "/ops/MatMul", "/kernels/reduce_simd"])
def test_a_built_in_cannot_be_replaced_or_deleted(neg, path):
    body = negation() if "ops" in path else negator("neg")
    assert "is built in" in refusal(neg, path, body)["message"]
    assert "is built in" in send(neg, "DELETE", path).json["error"]["message"]
    assert neg.get(path)["origin"] == "built_in"


@pytest.mark.parametrize(
    "name", ["../x.h", "/tmp/x.h", "a/../../x.h", "", ".", "a//b", "a/", "..\\x", "a\nb", "x" * 256]
)
def test_file_names_cannot_leave_the_folder(neg, name):
    kernel = negator("neg")
    kernel["files"][name] = ""
    assert refusal(neg, "/kernels/stray", kernel)["field"] == "files"


def test_an_upload_reads_nothing_but_its_own_files_and_the_built_in_headers(neg):
    token = str(neg.state / "token")
    for name in [token, "../token", "../../token", "a/../../token", "../../../../../../.." + token]:
        errors = [
            refusal(neg, "/kernels/nosy", negator("neg", source=name)),
            refusal(neg, "/kernels/nosy", negator("neg", head=f'#include "{name}"')),
            refusal(neg, "/ops/nosy", negation(reference=name)),
            refusal(neg, "/ops/nosy", negation(check=name)),
        ]
        assert [error["field"] for error in errors] == ["source", "source", "reference", "check"]
        assert all('"files"' in error["message"] for error in errors)
        assert neg.token[:8] not in str(errors)
    assert (
        refusal(neg, "/kernels/nosy", negator("neg", files=None, source=token))["field"] == "files"
    )


def test_headers_come_from_the_files_and_from_the_built_in_folder(neg):
    kernel = negator("neg", "BODY", '#include "../inc/body.h"\n#include "common/shares.h"')
    header = f'\ufeff#pragma once\r\n#include "./body.h"\r\n#define BODY {LOOP}\r\n'
    files = {"src/k.c": kernel["files"]["k.c"], "inc/body.h": header}
    put(neg, "/kernels/nested", kernel | {"source": "src/k.c", "files": files, "compete": False})
    assert neg.tune(op="neg", n=9, kernels="nested", **QUICK)["counts"] == {"ok": 1}


def with_args(args):
    return negator("neg", files={"k.c": f"void kernel({args}) {{}}"})


WANTED = f"does not match the op neg: define void kernel({ARGS}, void *work)"


@pytest.mark.parametrize(
    ("body", "field", "message"),
    [
        (negator("neg", name="other"), "name", "make them the same"),
        (negator("nge"), "op", 'did you mean "neg"'),
        (negator("neg", source="kk.c"), "source", 'not among "files" (k.c)'),
        (negator("neg", files={"k.c": 5}), "files", "the file's text"),
        (
            negator("neg", constraints=["n <> 2"]),
            "constraints[0]",
            "/kernels/kept: constraints[0]: column 4",
        ),
        (negator("neg", knobs={"tile": [1]}), "knobs", "never mentions TILE"),
        (negator("neg", constraints=["n < 0"]), "constraints", "it needs n < 0"),
        (
            negator("neg", knobs={"threads": "usual"}, constraints=["threads > cores"]),
            "constraints",
            "threads > cores",
        ),
        (negator("neg", "oops;"), "source", "k.c:2:"),
        (negator("neg", "elsewhere();"), "source", "undefined reference to `elsewhere'"),
        (negator("neg", link=["no_such"], library=True), "link", "no_such is not installed"),
        (negator("neg", work_bytes="-n"), "work_bytes", "negative"),
        (negator("neg", tune_params={"tile": [1]}), "tune_params", 'did you mean "knobs"'),
        (negation(), "op", "must be called op.json"),
        (negator("neg", constraints=["n = 1"]), "constraints[0]", 'compare with "=="'),
        (negator("neg", knobs={"threads": "1, 2"}), "threads", "a list needs brackets"),
        (negator("neg", knobs={"threads": "[i for i in range(n)]"}), "threads", "but its own"),
        (
            negator("neg", source="k.cu", files={"k.cu": "__global__ void k() {}"}),
            "launches",
            "needs",
        ),
        (negator("neg", head="#define TILE 1", knobs={"tile": [1, 2]}), "source", "#ifndef TILE"),
        (
            negator("neg", head="#define TILE 1", knobs={"tile": [1, 2]}, runtime=["tile"]),
            "source",
            "the source defines TILE itself",
        ),
        (negator("neg", "{"), "source", "a brace or a bracket still open"),
        (with_args(ARGS), "source", WANTED),
        (with_args("long n, T x, T *y, void *work"), "source", WANTED),
        (
            with_args("long n, const float *x, float *y, void *work"),
            "source",
            'in f64 (if it is not meant to, list those that it has in "dtypes")',
        ),
        (negator("neg", files={"k.c": "void my_sum(void) {}"}), "source", WANTED),
    ],
)
def test_a_refused_kernel_is_told_why_and_the_old_one_stays(neg, body, field, message):
    old = negator("neg", name="kept", compete=False)
    put(neg, "/kernels/kept", old)
    error = refusal(neg, "/kernels/kept", body)
    assert message in error["message"]
    assert error["field"] == field
    assert neg.get("/kernels/kept")["manifest"] == old


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("void reference(long n, T *y) {}", f"define void reference({ARGS})"),
        (f"void reference({ARGS}) {{}} void init({ARGS}) {{}}", "with no const"),
        (f"void reference({ARGS}) {{ oops; }}", "reference.c:1:"),
    ],
)
def test_an_op_must_compile(honed, source, message):
    error = refusal(honed, "/ops/broken", negation(files={"reference.c": source}))
    assert message in error["message"]
    honed.expect(404, "GET", "/ops/broken")


def test_a_kernel_for_one_odd_shape_is_accepted(neg):
    rules = ["n == 777 and dtype == 'f64'"]
    kernel = negator("neg", head='_Static_assert(SHAPE_N == 777, "");', specialize=True)
    put(neg, "/kernels/odd", kernel | {"constraints": rules, "compete": False})


def test_a_cuda_kernel_with_no_gpu_is_accepted_with_a_note(honed):
    if len(honed.get("/devices")["devices"]) > 1:
        pytest.skip("there is a GPU")
    put(honed, "/ops/stencil", with_files(EXAMPLES / "stencil" / "op.json"))
    reply = put(
        honed, "/kernels/stencil_cuda", with_files(EXAMPLES / "stencil" / "stencil_cuda.json")
    )
    assert "has not been compiled" in reply["notes"][0]


def test_replacing_makes_winners_stale_and_sending_again_does_not(honed):
    def stale():
        return honed.get("/best", op="aged", n=8)["stale"]

    put(honed, "/ops/aged", negation())
    put(honed, "/kernels/aged_1", negator("aged"))
    for path, same, changed in [
        ("/kernels/aged_1", negator("aged"), negator("aged", head="/* faster */")),
        ("/ops/aged", negation(), negation("for (long i = 0; i < n; i++) y[i] = x[i];")),
    ]:
        honed.tune(op="aged", n=8, **QUICK)
        assert put(honed, path, same)["replaced"]
        assert stale() is None
        put(honed, path, changed)
        assert "changed" in stale()


def test_an_op_that_changes_says_which_kernels_it_leaves_behind(honed):
    put(honed, "/ops/grown", negation())
    put(honed, "/kernels/grown_1", negator("grown", constraints=["n > 0"]))
    honed.tune(op="grown", n=8, **QUICK)
    op = negation(dims={"m": None})
    op["args"] = [{k: "m" if v == "n" else v for k, v in arg.items()} for arg in op["args"]]
    notes = put(honed, "/ops/grown", op)["notes"]
    assert "/kernels/grown_1" in notes[0]
    assert "signature has changed" in notes[1]
    assert "was not loaded" in honed.expect(404, "GET", "/kernels/grown_1")["error"]["message"]
    honed.expect(404, "GET", "/best?op=grown&m=8")
    assert send(honed, "DELETE", "/kernels/grown_1").status == 200


def test_a_running_job_keeps_the_kernel_that_it_began_with(honed):
    knobs = {"knobs": {"step": "range(400)"}, "runtime": ["step"]}
    put(honed, "/ops/busy", negation())
    put(honed, "/kernels/busy_1", negator("busy", LOOP + "(void)STEP;", **knobs))
    job = honed.submit(op="busy", n=[8, 9, 10, 11], strategy="exhaustive", min_time_s=0.01)
    wait_until(lambda: honed.trials(job))
    put(honed, "/kernels/busy_1", negator("busy", "__builtin_trap(); (void)STEP;", **knobs))
    for path in ("/kernels/busy_1", "/ops/busy"):
        assert send(honed, "DELETE", path).status == 200
    done = len(honed.trials(job))
    wait_until(lambda: len(honed.trials(job)) > done + 3)
    honed.expect(200, "DELETE", f"/jobs/{job}")
    assert honed.finished(job)["state"] == "cancelled"
    assert {trial["status"] for trial in honed.trials(job)} <= {"ok", "skipped"}


def test_uploads_at_the_same_time_are_all_kept(neg):
    names = [f"crowd_{i}" for i in range(6)]
    with ThreadPoolExecutor(len(names)) as pool:
        kernel = negator("neg", compete=False)
        for reply in pool.map(lambda name: put(neg, f"/kernels/{name}", kernel), names):
            neg.process.send_signal(signal.SIGHUP)
            assert not reply["replaced"]
    assert set(names) <= {kernel["name"] for kernel in neg.get("/kernels", op="neg")["kernels"]}


def test_only_the_newest_generated_ops_are_kept(start_daemon):
    honed = start_daemon()
    op = {"call": "void f(float x[1])", "generated": True, "files": {}}
    put(honed, "/ops/by_hand", op | {"generated": False})
    put(honed, "/ops/first", op)
    put(
        honed,
        "/kernels/first",
        {"op": "first", "source": "f.c", "files": {"f.c": "void f(float *x) {}"}},
    )
    for index in range(128):
        put(honed, f"/ops/made_{index}", op)
    uploads = {each["name"] for each in honed.get("/ops")["ops"] if each["origin"] == "upload"}
    assert uploads == {"by_hand", *(f"made_{index}" for index in range(128))}
    honed.expect(404, "GET", "/kernels/first")
