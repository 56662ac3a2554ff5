import hone
import pytest


def test_a_job_and_its_winner_come_back_typed(honed, monkeypatch):
    monkeypatch.setenv("HONE_URL", f"127.0.0.1:{honed.port}/")
    client = hone.Client()
    job = client.bench("twice", n=[300, 302], samples=3)
    assert [result.problem["n"] for result in job.results] == [300, 302]
    assert client.job(job.id) == client.cancel(job.id) == job
    best = client.best("twice", n=300, exact=True, kernel=None)
    assert (best.config, best.time_us) == (job.results[0].best.config, job.results[0].best.time_us)


def test_errors_carry_the_daemons_message(honed):
    with pytest.raises(hone.HoneError, match='did you mean "gemm"') as refusal:
        hone.Client(honed.url).bench("gmem", n=8)
    assert (refusal.value.status, refusal.value.field) == (400, "op")


def test_with_no_daemon_the_error_says_what_to_do(own):
    own.stop()
    with pytest.raises(hone.HoneError, match="start it") as refusal:
        hone.Client(own.url).best("gemm", n=8)
    assert refusal.value.status is None
