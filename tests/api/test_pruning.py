"""What is left of old jobs, and what is said of the rest."""

from harness.daemon import wait_until
from harness.trials import database_faults, read_database

SPIN = {"op": "twice", "kernels": "spin", "strategy": "exhaustive", "samples": 1}


def test_old_jobs_go_with_their_results_and_trials_but_their_winners_stay(start_daemon, kernels):
    honed = start_daemon("--kernels", kernels, "--max-stored-jobs", 2)
    endless = honed.submit(n=6, knobs={"twin": list(range(4000))}, **SPIN | {"samples": 50})
    jobs = [honed.tune(n=n, **SPIN)["job"] for n in (8, 10, 12, 14)]

    def listed():
        return sorted(job["id"] for job in honed.get("/jobs")["jobs"])

    wait_until(lambda: listed() == [endless, *jobs[2:]])
    assert "has been removed" in honed.expect(404, "GET", f"/jobs/{jobs[0]}")["error"]["message"]
    assert "there is no job" in honed.expect(404, "GET", "/jobs/99")["error"]["message"]
    assert honed.get("/best", op="twice", n=8)["match"] == "exact"

    assert honed.expect(200, "DELETE", f"/jobs/{endless}")["state"] == "cancelled"
    newest = honed.tune(n=16, **SPIN)["job"]
    wait_until(lambda: listed() == [jobs[3], newest])
    for table in ("results", "trials"):
        rows = read_database(honed.state, f"SELECT DISTINCT job_id FROM {table} ORDER BY 1")
        assert rows == [(jobs[3],), (newest,)]
    assert database_faults(honed.state) == []


def test_a_report_says_when_its_trials_have_gone(start_daemon, kernels):
    honed = start_daemon("--kernels", kernels, "--max-stored-trials", 5)
    first, second = (honed.tune(n=n, **SPIN)["job"] for n in (8, 10))
    wait_until(lambda: len(honed.trials(first)) == 1)
    path = f"/jobs/{first}/report"
    for name in ("csv", "t4"):
        refusal = honed.expect(404, "GET", f"{path}?format={name}")["error"]["message"]
        assert refusal.startswith(f"3 of job {first}'s 4 trials have been removed")
    rest = honed.get(path, format="t4", partial="true")
    assert (len(rest["results"]), rest["metadata"]["removed_trials"]) == (1, 3)
    assert len(honed.get(path, rows="results").splitlines()) == 2
    assert len(honed.get(f"/jobs/{second}/report").splitlines()) == 5
