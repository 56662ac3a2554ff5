"""hone.tune on a function, hone.autotune and hone.race. Functions sleep to differ in speed."""

import ctypes
import os
import subprocess
import sys
import time
import types
from pathlib import Path

import hone
import numpy
import pytest
from harness.daemon import BUILD
from numpy.testing import assert_array_equal

QUICK = {"strategy": "exhaustive", "samples": 2}


def statuses(tuned, knob):
    return {trial.config[knob]: trial.status for trial in tuned.trials}


def test_each_kind_of_failure_costs_one_trial(client):
    def sort(x, *, how):
        if how == "raises":
            raise ValueError("no such way")
        if how == "crashes":
            ctypes.string_at(0)
        if how == "exits":
            os._exit(4)
        time.sleep({"hangs": 600, "slow": 0.03}.get(how, 0))
        if how == "spoils":
            x.sort()
        return x if how == "lies" else numpy.sort(x)

    x = numpy.array([3.0, 1, 2])
    wanted = {"slow": "ok", "raises": "crash", "crashes": "crash", "exits": "crash"}
    wanted |= {"hangs": "timeout", "spoils": "wrong", "lies": "wrong", "quick": "ok"}
    fields = {"reference": numpy.sort, "timeout_s": 0.5, "client": client} | QUICK
    tuned = hone.tune(sort, [x], {"how": wanted}, **fields)
    assert statuses(tuned, "how") == wanted
    messages = {trial.config["how"]: trial.message for trial in tuned.trials}
    assert "ValueError: no such way" in messages["raises"]
    assert "SIGSEGV" in messages["crashes"]
    assert messages["lies"].startswith("result[0] is 3.0, not 1.0")
    assert messages["spoils"].startswith("args[0][0] is 1.0, not 3.0")
    assert (tuned.config, tuned.speedup_vs_default > 2) == ({"how": "quick"}, True)
    assert_array_equal(tuned(x), [1, 2, 3])
    assert_array_equal(x, [3, 1, 2])


@pytest.mark.parametrize("isolate", [True, False])
def test_every_call_gets_the_arguments_as_they_were(client, isolate):
    def grow(x, items, box, *, by):
        assert (x.sum(), items, box.count) == (3, [{"a": 1}], 0)
        x += by
        items[0]["b"] = by
        items.append(2)
        box.count += 1

    args = [numpy.ones(6)[::2], [{"a": 1}], types.SimpleNamespace(count=0)]
    tuned = hone.tune(grow, args, {"by": [1, 2]}, isolate=isolate, client=client, **QUICK)
    assert statuses(tuned, "by") == {1: "ok", 2: "wrong"}
    grow(*args, by=1)


def test_a_first_call_is_not_timed_and_values_may_be_any_object(client):
    compiled = set()

    def pause(*, way):
        time.sleep(0.001 if way is None else 0.03 if way in compiled else 0)
        time.sleep(0 if way in compiled else 0.3 * (way is None))
        compiled.add(way)

    ways = [(1, 2), None, "16", numpy.float32, object()]
    tuned = hone.tune(pause, [], {"way": ways}, client=client, strategy="exhaustive", samples=1)
    assert tuned.config["way"] is None
    assert statuses(tuned, "way") == dict.fromkeys(ways, "ok")


def test_rounding_passes_and_a_small_error_beside_a_large_value_does_not(client):
    x = numpy.random.default_rng(1).standard_normal(100_000).astype("f4")
    x[-1] -= x.sum()

    def sums(x, *, how):
        total = x.sum() if how == "pairs" else numpy.cumsum(x)[-1]
        return numpy.array([1e9, total + (how == "drops") * x[0]])

    tuned = hone.tune(sums, [x], {"how": ["pairs", "serial", "drops"]}, client=client, **QUICK)
    assert statuses(tuned, "how") == {"pairs": "ok", "serial": "ok", "drops": "wrong"}


def test_an_argument_that_cannot_be_put_back_is_named(client):
    import pandas

    frame = pandas.DataFrame({"a": [2, 1], "b": ["x", "y"]})
    with pytest.raises(hone.JobFailed, match=r"args\[0\] is changed in place"):
        hone.tune(lambda x, k: x["a"].values.sort(), [frame], {"k": [1]}, client=client)
    assert hone.tune(lambda x, k: x.sort_values("a"), [frame], {"k": [1]}, client=client, samples=1)


def test_a_reference_that_fails_is_named(client):
    with pytest.raises(hone.ReferenceFailed, match="ZeroDivisionError"):
        hone.tune(lambda a: a, [], {"a": [1]}, reference=lambda: 1 / 0, client=client)


def test_autotune_tunes_once_for_each_key(client, daemon):
    @hone.autotune({"pause": [0.03, 0]}, key=lambda x: x.shape, client=client, **QUICK)
    def double(x, *, pause):
        time.sleep(pause)
        x *= 2
        return pause * 0

    before = len(daemon.get("/jobs", limit=1000)["jobs"])
    for size in 3, 3, 4, 3:
        x = numpy.ones(size)
        double(x)
        assert_array_equal(x, 2)
    assert len(daemon.get("/jobs", limit=1000)["jobs"]) == before + 2
    assert double.configs == {(3,): {"pause": 0}, (4,): {"pause": 0}}


SCRIPT = """
import time, hone
def helper():
    return RESULT
@hone.autotune({"pause": [0.03, 0]}, samples=2)
def f(n, *, pause):
    time.sleep(pause)
    return helper()
print(f(1), f(2), f(1), f.configs[(1,)])
"""


def run_script(folder, text, **variables):
    (folder / "script.py").write_text(text)
    env = {"PYTHONPATH": str(Path(hone.__file__).parents[1]), "HOME": str(folder)} | variables
    argv = [sys.executable, "-B", folder / "script.py"]
    return subprocess.run(argv, env=env, capture_output=True, text=True, check=True)


def test_the_next_process_has_the_winner_until_the_source_changes(daemon, tmp_path):
    counts = []
    for result in "5", "5", "6":
        text = SCRIPT.replace("RESULT", result)
        done = run_script(tmp_path, text, HONE_URL=daemon.url, HONE_TOKEN=daemon.token)
        assert done.stdout == f"{result} {result} {result} {{'pause': 0}}\n"
        counts.append(daemon.get("/jobs")["jobs"][0]["id"])
    assert [each - counts[0] for each in counts] == [0, 0, 2]


def test_with_no_daemon_it_runs_the_default_and_warns_once(tmp_path):
    done = run_script(tmp_path, SCRIPT.replace("RESULT", "5"), HONE_URL="127.0.0.1:0")
    assert done.stdout == "5 5 5 {'pause': 0.03}\n"
    assert done.stderr.count("RuntimeWarning") == 1


def test_blocks_that_nest_or_overlap_share_one_private_daemon(tmp_path):
    script = """
import concurrent.futures, hone
hone.private._has_daemon = lambda: False
def address():
    with hone.connect() as client:
        return client.devices() and client.url
with hone.connect() as outer, concurrent.futures.ThreadPoolExecutor() as pool:
    assert address() == pool.submit(address).result(60) == outer.url
    assert outer.devices()
print(address().startswith("http"))
"""
    assert run_script(tmp_path, script, PATH=f"{BUILD / 'bin'}:{os.defpath}").stdout == "True\n"


def test_a_race_is_checked_and_joins_a_job_of_hones(client, tmp_path):
    functions = {"numpy": numpy.sum, "python": sum, "first": lambda x: x[0]}
    with pytest.warns(RuntimeWarning, match="first at n=8: wrong"):
        raced = hone.race(functions, numpy.ones, [8, 16], client=client, samples=2)
    assert [{each.kernel for each in x.kernels} for x in raced.results] == [{"numpy", "python"}] * 2
    raced.plot(tmp_path / "race.png")
    job = client.bench("twice", n=[16, 18], kernels="spin", strategy="default", samples=1)
    first, second = job.beside(raced).results
    assert len({round(each.gflops * each.time_us, 4) for each in first.kernels}) == 1
    assert (len(first.kernels), len(second.kernels)) == (3, 1)


def test_work_on_a_gpu_is_timed_by_events(client, monkeypatch):
    """This CuPy has a stream whose clock only its kernels move."""
    stream = types.SimpleNamespace(now_ms=0.0)

    class Array:
        device, dtype = types.SimpleNamespace(id=0), "float64"

        def __init__(self):
            self.get = lambda: numpy.zeros(1)
            self.copy = lambda order: self

    class Event:
        def record(self):
            self.at_ms = stream.now_ms

        def synchronize(self):
            pass

    runtime = types.SimpleNamespace(deviceSynchronize=lambda: None)
    elapsed = lambda start, end: end.at_ms - start.at_ms  # noqa: E731
    cuda = types.SimpleNamespace(Event=Event, get_elapsed_time=elapsed, runtime=runtime)
    cupy = types.SimpleNamespace(ndarray=Array, cuda=cuda, zeros=None)
    monkeypatch.setitem(sys.modules, "cupy", cupy)

    def launch(_, *, ms):
        stream.now_ms += ms

    tuned = hone.tune(launch, [Array()], {"ms": [90, 40]}, device="cpu", client=client, **QUICK)
    assert (tuned.config, tuned.time_us) == ({"ms": 40}, pytest.approx(40_000, rel=0.25))
