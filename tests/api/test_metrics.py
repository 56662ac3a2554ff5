"""/metrics, and /winners, which counts the same winners."""

import shutil
import subprocess

import pytest
from harness.daemon import Daemon, wait_until
from harness.motley import FLAWED, FOLDER, MOTLEY

ONE = MOTLEY | {"knobs": {"tile": 1, "lanes": 1}}


def samples(daemon):
    lines = [line for line in daemon.get("/metrics").splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}


def changes(daemon, action):
    before = samples(daemon)
    action()
    return {name: value - before.get(name, 0) for name, value in samples(daemon).items()}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Its winners at 64 and 640 are stale, and those at 8 and 100 are fresh."""
    folder = tmp_path_factory.mktemp("metrics")
    source = shutil.copytree(FOLDER, folder / "kernels") / "motley.c"
    with Daemon(folder, "--kernels", source.parent) as daemon:
        daemon.bench(n=[640, 64], **ONE)
        source.write_text(source.read_text().replace("0.25e-6", "0.26e-6"))
        daemon.restart()
        daemon.bench(n=[100, 8], **ONE)
        yield daemon


def sizes(page):
    return [winner["problem"]["n"] for winner in page["winners"]]


def test_winners_come_by_size_and_say_what_best_says(node):
    page = node.get("/winners")
    assert (sizes(page), page["total"], page["next"]) == ([8, 64, 100, 640], 4, None)
    for winner in page["winners"]:
        best = node.get("/best", **winner["problem"])
        assert winner == {name: best[name] for name in winner}


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"q": "n=64"}, [64]),
        ({"q": "64"}, [64, 640]),
        ({"q": " COPY,  motl f32 tile=1 "}, [8, 64, 100, 640]),
        ({"q": "copy f64"}, []),
        ({"q": "copy 32"}, []),
        ({"q": "copy 1"}, [100]),
        ({"q": "%' OR 1=1 --"}, []),
        ({"stale": "true"}, [64, 640]),
        ({"stale": "false", "q": "n=8"}, [8]),
        ({"offset": 9}, []),
    ],
)
def test_winners_are_filtered(node, query, wanted):
    assert sizes(node.get("/winners", **query)) == wanted


def test_the_next_page_of_winners_keeps_the_filter(node):
    first = node.get("/winners", q="copy lanes=1", stale="false", limit=1)
    second = node.get(first["next"])
    assert (sizes(first), sizes(second), second["total"], second["next"]) == ([8], [100], 2, None)
    assert node.expect(400, "GET", "/winners?q=" + "a" * 257)["error"]["code"] == "over_limit"


def test_stale_winners_are_counted(node):
    now = samples(node)
    assert (now["hone_winners"], now["hone_stale_winners"]) == (4, 2)


def test_look_ups_are_counted_by_match_and_timed(node):
    def look_up():
        for query in ["copy&n=8"] * 3 + ["copy&n=9"] * 2 + ["add&n=9"]:
            node.request("GET", f"/best?op={query}")

    added = changes(node, look_up)
    matches = [
        added[f'hone_lookups_total{{match="{each}"}}'] for each in ("exact", "nearest", "none")
    ]
    assert matches == [3, 2, 1]
    route, latency = 'method="GET",route="/best"', "hone_http_request_duration_seconds"
    assert [added[f'hone_http_requests_total{{{route},code="{code}"}}'] for code in (200, 404)] == [
        5,
        1,
    ]
    buckets = [
        value for name, value in added.items() if name.startswith(f"{latency}_bucket{{{route}")
    ]
    assert buckets == sorted(buckets)
    assert buckets[-1] == added[f"{latency}_count{{{route}}}"] == 6
    assert 0 < added[f"{latency}_sum{{{route}}}"] < 60


def test_labels_do_not_grow_with_what_clients_send(node):
    def stray(number):
        node.request(f"ODD{'ABCDEFGHIJ'[number]}", f'/no"where{number}')
        node.request("GET", f"/jobs/{900 + number}")
        node.request("GET", f"/best?op=nothing{number}")
        return set(samples(node))

    stray(0)
    known = stray(1)
    assert all(stray(number) == known for number in range(2, 10))


def test_trials_builds_restarts_and_the_queue_are_counted(start_daemon):
    node = start_daemon("--kernels", FOLDER)
    first = changes(node, lambda: node.bench(**FLAWED))
    for status in ("ok", "wrong", "crash", "compile_error", "timeout"):
        assert first[f'hone_trials_total{{status="{status}"}}'] == (status != "timeout")
    assert first['hone_worker_restarts_total{device="cpu"}'] >= 1
    assert first["hone_compile_cache_misses_total"] >= 4
    again = changes(node, lambda: node.bench(n=50, **ONE))
    assert again["hone_compile_cache_hits_total"] > again["hone_compile_cache_misses_total"] == 0

    slow = ONE | {"n": 100_000, "samples": 10_000}
    for _ in range(10):
        node.submit(**slow)
    wait_until(lambda: node.get("/jobs?state=running")["jobs"])
    now = samples(node)
    assert now['hone_jobs{state="done"}'] == 2
    assert now["hone_queue_depth"] == now['hone_jobs{state="queued"}'] >= 2


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")
def test_promtool_accepts_the_metrics(node):
    node.request("GET", "/nowhere")
    command = ["promtool", "check", "metrics"]
    checked = subprocess.run(command, input=node.get("/metrics"), capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
