"""/jobs/ID/report, read back by each format's own reader."""

import csv
import http.client
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from harness.daemon import Daemon
from harness.motley import FLAWED, FOLDER, MOTLEY, QUICK, SWEEP, add_trials, edit_store

COMPARE = Path("/usr/share/benchmark/compare.py")
ONE = MOTLEY | {"n": 10, "knobs": {"tile": 1, "lanes": 1}}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("reports"), "--kernels", FOLDER) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def sweep(node):
    return node.bench(**SWEEP)


@pytest.fixture(scope="module")
def flawed(node):
    return node.bench(**FLAWED)


def report(node, job, name, **query):
    return node.get(f"/jobs/{job['id']}/report", format=name, **query)


def csv_rows(node, job, **query):
    text = report(node, job, "csv", **query)
    rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    assert all(None not in row and None not in row.values() for row in rows), "a ragged row"
    return rows


def test_csv_has_a_row_for_each_trial_and_a_column_for_each_dim_and_knob(node, sweep):
    rows, trials = csv_rows(node, sweep), node.trials(sweep["id"])
    assert len(rows) == len(trials) == sweep["progress"]["trials"]
    for row, trial in zip(rows, trials, strict=True):
        for name, value in (trial["problem"] | trial["config"]).items():
            assert row[name] == str(value)
        assert (row["kernel"], row["status"]) == (trial["kernel"], "ok")
        assert (row["device"], row["cache"], row["max_threads"]) == ("cpu", "hot", "1")
        assert float(row["time_us"]) == trial["time_us"]
        moved = 8 * trial["problem"]["n"]
        assert float(row["gbytes_per_s"]) == pytest.approx(moved / trial["time_us"] / 1e3, 1e-4)
        assert (row["tile"] == "") == (trial["kernel"] == "copy_plain")


def test_csv_of_results_has_the_play_offs_figures_and_marks_the_winner(node, sweep):
    rows = {(row["n"], row["kernel"]): row for row in csv_rows(node, sweep, rows="results")}
    assert len(rows) == 6
    for result in sweep["results"]:
        for each in result["kernels"]:
            row = rows[str(result["problem"]["n"]), each["kernel"]]
            times = [float(row[name]) for name in ("time_us", "low_us", "high_us")]
            assert times == [each["time_us"], *each["ci_us"]]
            assert row["best"] == json.dumps(each["kernel"] == "copy_plain")


def test_csv_keeps_a_compilers_message_in_one_cell(node, flawed):
    rows = {row["flaw"]: row for row in csv_rows(node, flawed)}
    assert [rows[flaw]["status"] for flaw in "0123"] == ["ok", "wrong", "crash", "compile_error"]
    assert rows["3"]["time_us"] == ""
    (trial,) = (each for each in node.trials(flawed["id"]) if each["config"]["flaw"] == 3)
    assert "\n" in trial["message"]
    assert rows["3"]["message"] == trial["message"].replace(";=1+2", ";'=1+2")


def test_no_text_in_a_csv_is_a_formula_whatever_parts_the_cells(node):
    job = node.bench(**ONE | {"knobs": {"tile": 1, "lanes": -1}})
    for text in ["=1+2", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", 'a;"=1', "a\n=1", "a\t@b"]:
        edit_store(
            node, "UPDATE trials SET kernel = ?1, message = ?1 WHERE job_id = ?2", text, job["id"]
        )
        (row,) = csv_rows(node, job)
        assert row["message"].replace("'", "") == text
        assert row["lanes"] == "-1", "a number stays a number"
        for delimiter in ",;\t":
            lines = io.StringIO(report(node, job, "csv"), newline="")
            cells = [cell for line in csv.reader(lines, delimiter=delimiter) for cell in line]
            assert [cell for cell in cells if re.match(r"\s*[-=+@]", cell)] in ([], ["-1"])


def test_a_knob_with_the_name_of_another_column_gets_its_own(node):
    job = node.bench(**ONE)
    config = {"status": 7, "kernel": "wide", "n": 3}
    edit_store(node, "UPDATE trials SET config = ? WHERE job_id = ?", json.dumps(config), job["id"])
    (row,) = csv_rows(node, job)
    assert [row[name] for name in config] == ["ok", "motley", "10"]
    assert [row[f"config.{name}"] for name in config] == ["7", "wide", "3"]
    configuration = report(node, job, "t4")["results"][0]["configuration"]
    assert (configuration["kernel"], configuration["config.kernel"]) == ("motley", "wide")


def test_gbench_has_a_family_for_each_kernel_with_its_complexity(node, sweep):
    rows = {row["name"]: row for row in report(node, sweep, "gbench")["benchmarks"]}
    family = "motley/f32/cpu"
    runs = [f"{family}/n:{n}" for n in SWEEP["n"]]
    assert list(rows)[5:] == [*runs, f"{family}_BigO", f"{family}_RMS"]
    assert [row["family_index"] for row in rows.values()] == [0] * 5 + [1] * 5
    for index, (name, result) in enumerate(zip(runs, sweep["results"], strict=True)):
        row, measured = rows[name], result["kernels"][1]
        assert (row["per_family_instance_index"], row["time_unit"]) == (index, "ns")
        assert row["real_time"] == row["cpu_time"] == pytest.approx(measured["time_us"] * 1e3, 1e-5)
        assert row["bytes_per_second"] == pytest.approx(measured["gbytes_per_s"] * 1e9, 1e-4)
        assert row["label"] == "tile=1 lanes=1 flaw=0"
    big_o, fit = rows[f"{family}_BigO"], sweep["fits"][1]
    assert (big_o["big_o"], rows[f"{family}_RMS"]["rms"]) == (
        fit["big_o"].replace(" log ", "lg"),
        fit["rms"],
    )
    if fit["big_o"] == "N":
        products = sum(
            n * rows[name]["real_time"] for n, name in zip(SWEEP["n"], runs, strict=True)
        )
        assert big_o["real_coefficient"] == pytest.approx(
            products / sum(n * n for n in SWEEP["n"]), 1e-4
        )


def test_gbench_names_tell_options_and_by_values_apart(node):
    fields = {"n": 4, "trans_a": [False, True], "knobs": {"tile": [8, 16]}, "by": "tile"}
    job = node.bench(op="gemm", kernels="gemm_tiled", **fields, **QUICK)
    assert {row["name"] for row in report(node, job, "gbench")["benchmarks"]} == {
        f"gemm_tiled/f32/cpu{option}/tile:{tile}/m:4/n:4/k:4"
        for option in ("", "/trans_a:true")
        for tile in (8, 16)
    }


@pytest.mark.skipif(not COMPARE.exists(), reason="needs Debian's libbenchmark-tools")
def test_compare_py_pairs_two_jobs_though_their_configs_differ(node, sweep, tmp_path):
    slower = node.bench(**SWEEP | {"kernels": ["motley"], "knobs": {"tile": 4, "lanes": 1}})
    for name, job in (("old.json", sweep), ("new.json", slower)):
        (tmp_path / name).write_text(json.dumps(report(node, job, "gbench")))
    command = [sys.executable, COMPARE, "-d", "diff.json", "benchmarks", "old.json", "new.json"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    *rows, overall = json.loads((tmp_path / "diff.json").read_text())
    assert overall["name"] == "OVERALL_GEOMEAN"
    for row, old, new in zip(rows, sweep["results"], slower["results"], strict=True):
        change = new["best"]["time_us"] / old["kernels"][1]["time_us"] - 1
        assert row["measurements"][0]["time"] == pytest.approx(change, abs=1e-3)


def test_t4_has_an_entry_for_each_trial(node, flawed):
    document = report(node, flawed, "t4")
    assert document["schema_version"] == "1.0.0"
    verdicts = ["correct", "correctness", "runtime", "compile"]
    for entry, trial in zip(document["results"], node.trials(flawed["id"]), strict=True):
        where = {"kernel": "motley", "device": "cpu"}
        assert entry["configuration"] == where | trial["problem"] | trial["config"]
        assert entry["invalidity"] == verdicts[trial["config"]["flaw"]]
        assert entry["correctness"] == (trial["status"] == "ok")
        values = {each["name"]: each["value"] for each in entry["measurements"]}
        assert entry["objectives"] == ["time"]
        if trial["status"] == "ok":
            assert entry["times"]["runtimes"] == [values["time"]]
            assert values["time"] == pytest.approx(trial["time_us"] / 1e3)
        else:
            assert values == {"time": trial["status"], "message": trial["message"]}


@pytest.mark.skipif("HONE_T4_SCHEMA" not in os.environ, reason="HONE_T4_SCHEMA names no file")
def test_t4_is_valid_under_the_formats_own_schema(node, sweep, flawed):
    schema = json.loads(Path(os.environ["HONE_T4_SCHEMA"]).read_text())
    for job in (sweep, flawed):
        jsonschema.validate(report(node, job, "t4"), schema)


def test_a_job_with_nothing_to_show_has_empty_reports(node):
    job = node.bench(**ONE | {"knobs": {"flaw": 1}})
    edit_store(node, "DELETE FROM trials WHERE job_id = ?", job["id"])
    assert csv_rows(node, job, partial="true") == csv_rows(node, job, rows="results") == []
    assert report(node, job, "gbench")["benchmarks"] == []
    assert report(node, job, "t4", partial="true")["results"] == []


def test_a_large_report_is_streamed_and_holds_up_no_other_request(node):
    job = node.bench(**ONE)
    add_trials(node, job["id"], 30_000)
    connection = http.client.HTTPConnection("127.0.0.1", node.port, timeout=100)
    connection.request("GET", f"/jobs/{job['id']}/report?format=t4")
    response = connection.getresponse()
    assert response.headers["Transfer-Encoding"] == "chunked"
    start = response.read(1000)
    assert node.get("/healthz")["status"] == "ok"
    # This shows only if the last rows had not yet been read from the store.
    edit_store(node, "UPDATE trials SET kernel = 'late' WHERE id = (SELECT max(id) FROM trials)")
    entries = [each["configuration"] for each in json.loads(start + response.read())["results"]]
    assert [each.get("copy", 0) for each in entries] == list(range(30_001))
    assert entries[-1]["kernel"] == "late"

    connection.request("GET", f"/jobs/{job['id']}/report")
    assert connection.getresponse().read(3) == b"op,"
    connection.close()
    assert node.get("/healthz")["status"] == "ok"


@pytest.mark.parametrize(
    ("query", "name", "media_type"),
    [
        ("", "csv", "text/csv"),
        ("?format=GBench", "gbench.json", "application/json"),
        ("?format=t4", "t4.json", "application/json"),
    ],
)
def test_a_report_is_a_file_to_save(node, sweep, query, name, media_type):
    headers = node.request("GET", f"/jobs/{sweep['id']}/report{query}").headers
    assert headers.get_filename() == f"hone-job-{sweep['id']}.{name}"
    assert headers.get_content_type() == media_type


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/jobs/1/report?format=cvs", 400, "gbench"),
        ("/jobs/1/report?format=t4&rows=results", 400, "trials only"),
        ("/jobs/999/report", 404, "no job 999"),
    ],
)
def test_a_bad_request_for_a_report_says_why(node, sweep, path, status, message):
    assert message in node.expect(status, "GET", path)["error"]["message"]
