"""The n-th write or allocation fails in a real daemon."""

import errno
import http.client
import itertools
import shutil
from datetime import datetime, timezone

import pytest
from harness.daemon import ROOT, Daemon, wait_until
from harness.trials import CHEAP, database_faults
from harness.uploads import negation, negator, put
from harness.winners import as_file, cpu_key, entry, exported, line

from faults.plan import MEMORY_FAULTS, NEVER, WRITE_FAULTS, Plan, choose

KERNELS = ROOT / "tests" / "kernels" / "twice"
fresh = itertools.count(1)


class Patient(Daemon):
    """A daemon under the shim, with a winner for n=64."""

    def __init__(self, folder):
        self.plan = Plan(folder)
        super().__init__(folder, "--kernels", KERNELS, env=self.plan.env)
        self.first_job = self.tune(n=64, knobs={"run": [0, 1]}, **CHEAP)["job"]

    def attempt(self, fault, method, path, body=None):
        """The reply if it is a success, and else None, once the error is found to be clear."""
        try:
            reply = self.request(method, path, body, Authorization=f"Bearer {self.token}")
        except (ConnectionError, http.client.HTTPException):
            assert fault.error == errno.ENOMEM, "only a lack of memory may cost the reply"
            return None
        if reply.status < 300:
            return reply.json or reply.text
        assert reply.status in ((507,) if fault.error == errno.ENOSPC else (500, 503)), reply.json
        assert fault.is_named_in(reply.json["error"]["message"]), reply.json
        return None

    def sweep(self, fault, count, scenario):
        """Calls scenario(n): unharmed, to count the calls; with faults; and unharmed again."""
        assert scenario(NEVER)
        assert scenario(NEVER)
        harmed, findings = 0, []
        for n in choose(self.plan.calls, count, fault):
            try:
                harmed += not scenario(n)
            except (AssertionError, OSError) as error:
                findings.append(f"at {n}: {str(error).splitlines()[0][:300]}")
            if self.process.poll() is not None:
                pytest.fail(f"{fault} at {n}: honed ended with status {self.process.returncode}")
        assert not findings, "\n".join(findings)
        assert harmed > 0, "the shim had no effect"
        assert scenario(NEVER)
        assert database_faults(self.state) == []


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Patient(tmp_path_factory.mktemp("faults")) as daemon:
        yield daemon


@pytest.fixture
def honed(shared):
    if shared.process.poll() is not None:
        shared.start()
    return shared


def newest_job(honed):
    return honed.get("/jobs", limit=1)["jobs"][0]["id"]


def last_job_at_its_end(honed):
    job_id = newest_job(honed)
    wait_until(lambda: honed.job(job_id)["state"] not in ("queued", "running"), 3)
    return honed.job(job_id)


@pytest.mark.parametrize("fault", WRITE_FAULTS + MEMORY_FAULTS, ids=str)
def test_job_is_done_or_fails_with_the_cause_and_blames_no_candidate(honed, fault):
    def scenario(n):
        before = newest_job(honed)
        request = CHEAP | {"n": [64, 128], "knobs": {"build": next(fresh), "run": [0, 1]}}
        with honed.plan.failing(fault, n):
            reported = honed.attempt(fault, "POST", "/bench", request)
            if fault in WRITE_FAULTS:
                assert honed.get("/best", op="twice", n=64)["match"] == "exact"
        if newest_job(honed) == before:
            assert not reported
            return False
        job = last_job_at_its_end(honed)
        assert reported in (None, job)
        assert [each for each in honed.trials(job["id"]) if each["status"] != "ok"] == []
        assert honed.get("/best", op="twice", n=64)["stale"] is None
        for result in job["results"]:
            assert result["counts"] == {"ok": 2}
            assert result["best"]["time_us"] > 0
            assert honed.get("/best", exact="true", **result["problem"])["kernel"] == "cheap"
        if job["state"] == "done":
            assert len(job["results"]) == 2
        else:
            assert job["state"] == "failed"
            assert fault.is_named_in(job["message"]), job["message"]
        return reported and job["state"] == "done"

    honed.sweep(fault, 6, scenario)


def test_failed_allocation_lets_no_unchecked_candidate_win(honed):
    fault = MEMORY_FAULTS[0]

    def scenario(n):
        with honed.plan.failing(fault, n):
            job = honed.attempt(fault, "POST", "/bench", CHEAP | {"n": 500, "knobs": {"flaw": 1}})
        last_job_at_its_end(honed)
        honed.expect(404, "GET", "/best?op=twice&n=500&exact=true")
        return job and job["state"] == "done"

    honed.sweep(fault, 40, scenario)


@pytest.mark.parametrize("fault", MEMORY_FAULTS, ids=str)
@pytest.mark.parametrize(
    "path",
    [
        "/best?op=twice&n=64",
        "/best?op=twice&n=50",
        "/best/source?op=twice&n=64",
        "/best/history?op=twice&n=64",
        "/jobs/1",
        "/jobs/1/trials",
        "/jobs/1/report?format=csv",
        "/jobs/1/report?format=t4",
        "/export",
    ],
)
def test_reply_is_whole_or_says_that_memory_ran_out(honed, path, fault):
    expected = honed.get(path)

    def scenario(n):
        with honed.plan.failing(fault, n):
            reply = honed.attempt(fault, "GET", path)
        assert reply in (None, expected)
        assert honed.get(path) == expected
        return reply

    honed.sweep(fault, 15, scenario)


@pytest.mark.parametrize("fault", WRITE_FAULTS + MEMORY_FAULTS, ids=str)
def test_import_is_all_or_nothing(honed, fault):
    key = cpu_key(honed)

    def imported():
        return [each for each in exported(honed) if each["op"] == "copy"]

    def scenario(n):
        before, moment = imported(), datetime.fromtimestamp(next(fresh), timezone.utc)
        newer = {"measured_at": moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")}
        entries = [entry(name, config={"v": moment.second}, **newer) for name in ("one", "other")]
        lines = [line(honed, "copy", {"n": size}, *entries, **key) for size in (1, 2)]
        with honed.plan.failing(fault, n):
            reply = honed.attempt(fault, "POST", "/import", as_file(lines))
        # Memory may run out after the import, for its reply.
        possible = [lines] if reply else [before] if fault in WRITE_FAULTS else [before, lines]
        assert imported() in possible
        assert honed.get("/best", op="copy", n=2)["config"] == imported()[1]["config"]
        return reply

    honed.sweep(fault, 15, scenario)


@pytest.mark.parametrize("fault", WRITE_FAULTS + MEMORY_FAULTS, ids=str)
def test_upload_is_whole_or_absent_and_costs_no_other_kernel(honed, fault):
    if not honed.get("/devices")["devices"][0]["confined"]:
        pytest.skip("this machine cannot confine code, so it refuses uploads")
    put(honed, "/ops/negate", negation(dtypes=["f32"]))
    put(honed, "/kernels/minus", negator("negate", description="0"))

    def names():
        listed = honed.get("/kernels") | honed.get("/ops") | honed.get("/suites")
        return [each["name"] for kind in ("kernels", "ops", "suites") for each in listed[kind]]

    def stored():
        """What is in use, and what a restart would load."""
        kernel = honed.get("/kernels/minus")
        return kernel["description"], kernel["manifest"]["description"]

    expected = sorted(names())

    def scenario(n):
        before, new = stored(), str(next(fresh))
        with honed.plan.failing(fault, n):
            reply = honed.attempt(
                fault, "PUT", "/kernels/minus", negator("negate", description=new)
            )
        assert stored() in ([(new, new)] if reply else [(new, new), before])
        assert sorted(names()) == expected
        return reply

    honed.sweep(fault, 5, scenario)


@pytest.mark.parametrize("fault", WRITE_FAULTS, ids=str)
def test_first_start_that_cannot_write_says_why_and_the_next_one_works(tmp_path, fault):
    plan = Plan(tmp_path)
    with plan.failing(fault, NEVER):
        honed = Daemon(tmp_path, env=plan.env)
    honed.stop()
    refusals = 0
    for n in choose(plan.calls, 4, fault):
        shutil.rmtree(honed.state)
        try:
            with plan.failing(fault, n):
                honed.start()
        except RuntimeError:
            assert honed.process.returncode == 1
            assert fault.is_named_in(honed.log), f"at {n}: {honed.log}"
            refusals += 1
            honed.start()
        honed.expect(200, "GET", "/jobs")
        honed.stop()
        assert database_faults(honed.state) == []
    assert refusals > 0
