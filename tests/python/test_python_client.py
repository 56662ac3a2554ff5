import json
import os
import pickle
import shutil
import signal
import subprocess
import sys

import hone
import numpy
import pytest
from harness.command import frozen
from harness.daemon import ROOT
from harness.tls import https_daemon

HALVE = {
    "name": "halve",
    "dtypes": ["f32"],
    "dims": {"n": None},
    "args": [
        {"name": "n", "type": "long", "value": "n"},
        {"name": "x", "type": "T", "count": "n", "role": "inout"},
    ],
    "reference": "reference.c",
}
LOOP = "{ for (long i = 0; i < n; i++) x[i] /= 2; }\n"


def test_a_job_and_its_winner_come_back_typed(daemon, monkeypatch, capsys):
    monkeypatch.setenv("HONE_URL", f"127.0.0.1:{daemon.port}/")
    monkeypatch.setenv("http_proxy", "http://no-proxy.invalid")
    client = hone.Client()
    sizes, knobs = numpy.arange(300, 306, 2), {"us": range(100, 300, 100)}
    job = client.bench("twice", n=sizes, dtype=numpy.float64, knobs=knobs, samples=3)
    assert [result.problem["n"] for result in job.results] == [300, 302, 304]
    assert (job.state, job.progress, job.fits[0].kernel) == ("done", hone.Progress(3, 3, 6), "spin")
    assert client.job(job.id) == client.cancel(job) == pickle.loads(pickle.dumps(job)) == job
    assert sorted(trial.config["us"] for trial in client.trials(job)) == [100] * 3 + [200] * 3
    best = client.best("twice", n=sizes[0], dtype=numpy.dtype("f8"), exact=True, kernel=None)
    assert (best.config, best.time_us) == (job.results[0].best.config, job.results[0].best.time_us)
    assert client.best("twice", n=310, dtype=float).tuned_for["n"] == 304
    assert "void doubled(" in client.source("twice", n=300, dtype="f64", name="doubled")
    assert capsys.readouterr() == ("", "")


def test_the_bar_follows_a_job(client, capsys):
    job = client.bench("twice", n=[310, 312], strategy="default", samples=3, wait=False)
    assert client.wait(job, progress=True).finished
    out, bar = capsys.readouterr()
    assert (out, bar.count("\n")) == ("", 1)
    assert f"\rjob {job.id} [{'#' * 20}] 2/2, 2 trials" in bar


def test_ctrl_c_cancels_the_job(daemon):
    code = "import hone, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    code += "hone.Client().bench('twice', n=320, min_time_s=200, budget_s=999, progress=True)"
    env = os.environ | {"HONE_URL": daemon.url, "PYTHONPATH": str(ROOT / "clients/python")}
    with subprocess.Popen([sys.executable, "-c", code], env=env, stderr=subprocess.PIPE) as user:
        assert user.stderr.read(4) == b"\rjob"
        user.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in user.stderr.read()
    assert daemon.get("/jobs")["jobs"][0]["state"] == "cancelled"


def test_errors_carry_the_daemons_message(client):
    with pytest.raises(hone.HoneError, match='did you mean "gemm"') as refusal:
        client.bench("gmem", n=8)
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (copy.status, copy.code, copy.field) == (400, "unknown_name", "op")
    with pytest.raises(hone.NotFound, match="/bench"):
        client.best("twice", n=7, exact=True)
    with pytest.raises(hone.NotFound, match="gemm c128"):
        client.best("gemm", n=7, dtype=complex)
    with pytest.raises(hone.HoneError, match="no dtype i64"):
        client.best("gemm", n=7, dtype=int)
    with pytest.raises(hone.HoneError, match="twice&n=1"):
        client.best("twice&n=1")
    with pytest.raises(hone.HoneError) as refusal:
        client.bench("twice", n=8, kernels=["x" * 2**23])
    assert refusal.value.status == 413
    for url in ("ftp://127.0.0.1", "127.0.0.1:port", "http://", "127.0.0.1/a b"):
        with pytest.raises(hone.HoneError, match="is not an address"):
            hone.Client(url)


def test_with_no_daemon_the_error_says_what_to_do(start_daemon):
    gone = start_daemon()
    with frozen(gone), pytest.raises(hone.Unreachable, match=r"did not answer within 0\.05 s"):
        hone.Client(gone.url, timeout_s=0.05).devices()
    gone.stop()
    with pytest.raises(hone.Unreachable, match="start it"):
        hone.Client(gone.url).best("gemm", n=8)


def test_an_address_as_people_write_it(daemon):
    for form in ("localhost:{}", " HTTP://127.0.0.1:{}/\n", "127.0.0.1:{}/#/jobs/1"):
        assert hone.Client(form.format(daemon.port)).devices()[0]["name"] == "cpu"
    assert hone.Client("node1/hone/").url == "http://node1:4663/hone"


def test_https_is_trusted_only_with_its_certificate(tmp_path, monkeypatch):
    with https_daemon(tmp_path) as (url, certificate):
        with pytest.raises(hone.Unreachable, match=r"cannot trust .*ca_file"):
            hone.Client(url).devices()
        with pytest.raises(hone.HoneError, match=r"certificates from no\.pem"):
            hone.Client(url, ca_file="no.pem")
        assert hone.Client(url, ca_file=certificate).devices()
        monkeypatch.setenv("HONE_CACERT", str(certificate))
        assert hone.Client(url).devices()


def test_shards_and_configs_are_fields_like_any_other(client):
    fields = {"configs": {"spin": {"us": numpy.int64(100)}}, "store": False, "samples": 1}
    job = client.bench("twice", n=range(340, 344), shard=(1, 2), **fields)
    found = [(result.problem["n"], result.best.config["us"]) for result in job.results]
    assert found == [(341, 100), (343, 100)]
    assert client.bench("twice", n=340, shard=[1, 2]).results == []


def test_winners_move_with_a_token_from_any_of_its_places(daemon, client, tmp_path, monkeypatch):
    client.bench("twice", n=330, strategy="default", samples=1)
    client.export_winners(file := tmp_path / "my winners.jsonl")
    kept = hone.Imported(0, 0, len(file.read_text().splitlines()), 0)
    with pytest.raises(hone.Unauthorized, match="HONE_TOKEN"):
        hone.Client(daemon.url).import_winners(file)
    (tmp_path / "xdg/hone").mkdir(parents=True)
    own_token = shutil.copy(daemon.state / "token", tmp_path / "xdg/hone")
    assert hone.Client(daemon.url).import_winners(file) == kept
    os.remove(own_token)
    monkeypatch.setenv("HONE_TOKEN", daemon.token + "\n")
    assert hone.Client(daemon.url).import_winners(file) == kept

    monkeypatch.setattr("hone.client.PART_BYTES", 1)
    text = file.read_text()
    file.write_text(text * 3)
    assert client.import_winners(file) == hone.Imported(0, 0, 3 * kept.kept, 0)
    unseen = json.loads(text.splitlines()[0]) | {"device": "another model"}
    file.write_text(f"{json.dumps(unseen)}\n{text}{{oops}}\n")
    with pytest.raises(hone.HoneError, match=f"nothing was imported: line {kept.kept + 2}: "):
        client.import_winners(file)
    client.export_winners(file)
    assert file.read_text() == text


def test_a_folder_is_uploaded_with_the_headers_that_it_includes(client, tmp_path):
    manifest = {"name": "halve_plain", "op": "halve", "device": "cpu", "source": "plain.c"}
    manifest["constraints"] = ["n // 2 >= 0"]
    files = {
        "my op/op.json": "\ufeff" + json.dumps(HALVE, indent=1).replace("\n", "\r\n"),
        "my op/reference.c": "void reference(long n, T *x)" + LOOP,
        "my op/a kernel/plain.json": f'// My "kernel.\r\n{json.dumps(manifest)} // End',
        "my op/a kernel/plain.c": '#include "../../body.h"\n',
        "my op/notes.json": "[]",
        "my op/.editor/settings.json": "// not JSON",
        "body.h": "void kernel(long n, T *x, void *work)" + LOOP,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    added = client.add(tmp_path / "my op")
    assert [(each.name, each.replaced) for each in added] == [
        ("halve", False),
        ("halve_plain", False),
    ]
    assert client.bench("halve", n=8, samples=1).results[0].best.kernel == "halve_plain"
    with pytest.raises(hone.HoneError, match="undeclared"):
        client.add_kernel(manifest, {"plain.c": "void kernel(long n, T *x, void *w) { y; }"})
    (tmp_path / "my op/a kernel/plain.c").unlink()
    with pytest.raises(hone.HoneError, match=r"plain\.c, is not there"):
        client.add(tmp_path / "my op")
    with pytest.raises(hone.HoneError, match="not a folder with"):
        client.add(tmp_path / "nothing")


def test_a_failed_job_raises(client):
    crash = "void reference(long n, T *x) { __builtin_trap(); }"
    client.add_op(HALVE | {"name": "doomed"}, {"reference.c": crash})
    manifest = {"name": "doomed_plain", "op": "doomed", "device": "cpu", "source": "a.c"}
    client.add_kernel(manifest, {"a.c": "void kernel(long n, T *x, void *work)" + LOOP})
    with pytest.raises(hone.JobFailed, match="its reference died") as failure:
        client.bench("doomed", n=8)
    assert failure.value.job.state == "failed"
