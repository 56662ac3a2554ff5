"""What the pages say of results: files, knobs, comparisons, calls and other devices."""

import csv
import io
import itertools
import json

import pytest
from harness.command import Command
from harness.daemon import BUILD, ROOT
from harness.emulator import KERNELS, emulated, needs_toolkit
from harness.motley import ONE, edit_store
from harness.winners import as_file, entry, line, send


def test_the_first_csv_has_the_page_s_results_and_the_second_its_trials(page, node, tmp_path):
    def rows(label, name):
        return list(csv.DictReader(io.StringIO(page.download(".title a", tmp_path / name, label))))

    page.open(node.url, "jobs/1")
    results = rows("CSV", "hone-job-1-results.csv")
    shown = [each for result in node.job(1)["results"] for each in result["kernels"]]
    assert sorted(float(row["time_us"]) for row in results) == sorted(
        each["time_us"] for each in shown
    )
    assert len(rows("Trials CSV", "hone-job-1-trials.csv")) == len(node.trials(1))


def test_a_knob_s_effect_is_its_factor_whatever_the_search_left_out(page, node):
    def effects(configs):
        trials = [
            {"config": {"tile": tile, "threads": threads, "idle": idle}}
            | {"time_us": 4096 / tile / threads}
            for tile, threads, idle in configs
        ]
        return page.call("knob_effects", "knobEffects", trials, ["tile", "threads", "idle"])

    page.open(node.url, "odd")
    grid = list(itertools.product([4, 8, 16, 32], [1, 2], [0]))
    assert effects(grid) == pytest.approx({"tile": 8, "threads": 2}, 1e-3)
    # Here `idle` mostly goes with two threads, as it may in a search that follows its best.
    lopsided = [(tile, threads, threads) for tile, threads, _ in grid] + [(32, 2, 1)]
    assert effects(lopsided) == pytest.approx({"tile": 8, "threads": 2, "idle": 1}, 1e-2)
    assert effects(lopsided[:-1]) == {"tile": pytest.approx(8), "threads": None, "idle": None}


def test_only_a_stored_winner_is_linked_to(page, node):
    unstored, unfinished = (node.bench(n=43, store=False, **ONE), node.bench(n=44, **ONE))
    edit_store(node, "UPDATE results SET complete = 0 WHERE job_id = ?", unfinished["id"])
    for job, text in (unstored, "n=43"), (unfinished, "n=44 unfinished"):
        page.open(node.url, f"jobs/{job['id']}")
        page.shows("#results td", text)
        assert page.texts("#results a") == []


def test_another_device_s_winner_is_listed_with_no_link(page, node):
    send(node, as_file([line(node, "copy", {"n": 7}, entry("far"), device="<b>Far</b> GPU")]))
    page.open(node.url)
    page.type("q", "far")
    page.until(lambda: len(page.texts("#winners tbody tr")) == 1)
    assert page.texts("#winners tbody tr")[0].startswith("copy f32 n=7 <b>Far</b> GPU, hot cache")
    assert page.texts("#winners tbody :is(a, .badge)") == ["no such device"]


def test_a_comparison_s_page_says_what_the_command_said(page, node, tmp_path):
    hone = Command(BUILD, tmp_path, {"HONE_URL": node.url, "HONE_TOKEN": node.token})
    for name, body in ("old", "x[0] *= 2;"), ("new", "x[0] += x[0];"), ("bad", "x[0] *= 3;"):
        (tmp_path / f"{name}.c").write_text(f"void f(float *x) {{ {body} }}")

    def compare(new):
        flags = ("--call", "void f(float x[1])", "--samples", 7, "--json")
        said = json.loads(hone.start("compare", "old.c", new, *flags).communicate()[0])
        page.open(node.url, f"jobs/{node.get('/jobs?limit=1')['jobs'][0]['id']}")
        return said

    said = compare("new.c")
    page.shows("#comparison", "results agree")
    words = page.texts("#comparison .figure")[0].split()
    shown = [float(word[:-1]) for word in words if word.endswith("\u00d7")]
    assert shown == pytest.approx([said["speedup"], *said["ci"]], abs=0.006)
    said = compare("bad.c")
    page.shows("#comparison", "The new version did not pass: wrong")
    assert f"bad.c: {page.texts('#comparison pre')[0]}" == said["message"]


def test_a_metric_is_not_shown_as_a_time(page, node, tmp_path):
    hone = Command(BUILD, tmp_path, {"HONE_URL": node.url, "HONE_TOKEN": node.token})
    flags = ("--knob", "a=250,500", "--by", "a", "--metric", r"(\d+)", "--maximize", "--samples", 6)
    lines = hone(
        "tune", *flags, "--strategy", "exhaustive", "--", "echo", "{a}"
    ).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[3:6]] == [
        "METRIC 95% INTERVAL WORSE BY VS DEFAULT CONFIG",
        "* a=500 500 500 … 500 1.00x 2.00x a=500",
        "a=250 250 250 … 250 2.00x 1.00x a=250",
    ]
    page.open(node.url, lines[0].split("#/")[1])
    page.find(".heat")
    assert page.texts(".heat td") == ["250", "500"]
    page.click("#results a")
    page.shows("#winner .figure", "Metric 500 500 to 500")


def test_a_metric_is_shown_as_one_before_the_job_has_a_result(page, node, tmp_path):
    hone = Command(BUILD, tmp_path, {"HONE_URL": node.url, "HONE_TOKEN": node.token})
    flags = ("--knob", "a=250,500", "--metric", r"(\d+)", "--maximize", "--strategy", "exhaustive")
    script = "[ {a} = 250 ] || sleep 100; echo {a}"
    with hone.start("tune", *flags, "--budget", 200, "--", "sh", "-c", script) as process:
        try:
            page.open(node.url, process.stdout.readline().split("#/")[1].strip())
            page.shows(".heat td", "250")
            assert page.texts(".heat td") == ["250"]
            assert page.texts("#results a") == []
        finally:
            process.terminate()


def test_a_program_s_calls_are_read_from_its_report(page, node, tmp_path):
    def choose(name, text):
        (tmp_path / name).write_text(text)
        page.find("input[type=file]").send_keys(str(tmp_path / name))

    gemv = {"routine": "sgemv", "trans": "<i>", "m": 8, "n": 4, "k": 1, "count": 1, "seconds": 1}
    gemm = gemv | {"routine": "dgemm", "trans": "NT", "count": 1800, "seconds": 2}
    calls = [gemv | {"served": False, "speedup": None}, gemm | {"served": True, "speedup": 1.25}]
    report = {"calls": calls, "others": {"count": 9, "seconds": 1}, "elapsed_s": 5}
    page.open(node.url, "calls")
    choose("calls.json", "\ufeff" + json.dumps(report))
    page.find("#calls td")
    assert page.texts("#calls tbody tr") == [
        "dgemm NT m=8 n=4 k=1 1,800 2 s 50% 1.25\u00d7 served",
        "sgemv <i> m=8 n=4 1 1 s 25% \u2013 passed on",
    ]
    assert page.texts("#calls strong") == ["5 s", "4 s", "50%", "500 ms"]
    for text, cause in ("{", "not JSON"), ("{}", '"calls"'), ('{"calls": [null]}', "call 1 lacks"):
        choose(f"{len(text)}.json", text)
        page.shows("#calls .failure", cause)


def test_a_miss_is_tuned_from_its_row(page, node):
    for _ in range(50):
        node.request("GET", "/best?op=copy&n=45&dtype=f64")
    page.open(node.url, "calls")
    page.shows("#misses tbody tr:first-child", "copy f64 n=45")
    page.click("#misses button")
    page.shows(".title", "copy dtype=f64 n=45")
    node.expect(200, "DELETE", f"/jobs/{node.get('/jobs?limit=1')['jobs'][0]['id']}")


@needs_toolkit
def test_a_gpu_s_pages(page, start_daemon, tmp_path):
    node = start_daemon("--kernels", KERNELS / "fir", env=emulated(devices=1))
    fields = {"kernels": "fir_plain", "strategy": "default", "samples": 2, "transfers": True}
    result = node.tune(op="fir", n=100, **fields)
    gpu = node.get("/devices")["devices"][1]
    page.open(node.url)
    page.shows(".device", f"{gpu['model']} ready")
    page.shows(".device .figure", f"SMs {gpu['sms']}")
    page.click(".jobs a")
    assert page.chart("#throughput")[""][0][0] == "fir_plain"
    page.click("#results a", "fir f32 n=100")
    page.shows(".title", "cuda:0, cold cache, with transfers")
    page.shows("#winner h2", result["best"]["kernel"])
    assert "__global__" in page.download("#source a", tmp_path / "hone_fir.cu")


def test_a_span_shows_its_speed_across_its_shapes_and_has_a_page(page, start_daemon):
    daemon = start_daemon("--kernels", ROOT / "tests" / "spans" / "kernels")
    (report,) = daemon.bench(op="tiled", m=[1, 48], together=True, budget_s=2)["spans"]
    page.open(daemon.url, "jobs/1")
    drawn = sorted(round(x) for points in page.chart("#spans").values() for x, _ in points)
    assert drawn == sorted(each["problem"]["m"] for each in report["timings"])
    page.click("#spans a", "tiled f32 m=1..48")
    page.shows("h1", "tiled f32 m=1..48")
    page.find("#source a", "hone_tiled.c")
    page.open(daemon.url)
    page.find("#winners a", "tiled f32 m=1..48")
