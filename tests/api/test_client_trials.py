"""The exchange with a client that runs a job's trials, as docs/client-trials.md gives it."""

import pytest
from harness.uploads import put, send


@pytest.fixture
def job(honed, request):
    name = request.node.name[5:40]
    put(honed, f"/ops/{name}", {"dims": {"n": None}, "client": {"checked": "By eye."}})
    kernel = {"op": name, "version": "1", "knobs": {"a": [3, 1, 2], "b": [1, 2]}, "build": ["a"]}
    put(honed, f"/kernels/{name}", kernel)
    fields = {"op": name, "n": 7, "device": "cpu", "strategy": "exhaustive", "wait": False}
    return honed.expect(202, "POST", "/bench?client=true", fields)


def post(honed, job, result):
    return send(honed, "POST", f"/jobs/{job['id']}/step", result)


def test_the_daemon_searches_and_stores_what_the_client_measures(honed, job):
    result, built = {}, []
    while (step := post(honed, job, result).json)["do"] != "end":
        if step["do"] != "wait":
            assert post(honed, job, result).json == step, "a request may be repeated"
            built += [step["config"]["a"]] * (step["do"] == "build")
            assert step["config"]["a"] in built
            result = {"step": step["step"], "time_us": 1000 * sum(step["config"].values())}
    assert sorted(built) == [1, 2, 3]
    best = honed.get("/best", op=job["request"]["op"], n=7, device="cpu")
    assert (best["config"], best["time_us"]) == ({"a": 1, "b": 1}, 2000)
    assert (best["speedup_vs_default"], best["checked"]) == (2, "By eye.")


def test_a_bad_result_is_refused_and_the_step_stays_open(honed, job):
    honed.expect(401, "POST", f"/jobs/{job['id']}/step", {})
    step = {"do": "wait"}
    while step["do"] != "check":
        step = post(honed, job, {"step": step.get("step")}).json
    for fault in {}, {"time_us": 0}, {"time_us": "soon"}, {"status": "fine"}, {"time": 1}:
        assert post(honed, job, {"step": step["step"]} | fault).status == 400
    assert post(honed, job, {}).json == step
    assert honed.expect(200, "DELETE", f"/jobs/{job['id']}")["state"] == "cancelled"
    assert post(honed, job, {}).json == {"do": "end"}


def test_a_client_that_never_comes_frees_the_device(honed, job):
    ended = honed.finished(job["id"])
    assert ended["state"] == "failed"
    assert "was silent" in ended["message"]
