"""Spans of an op whose kernel takes a known time, and tells which of its configs ran."""

import ctypes
import json
import re
import shutil
import signal

import hone
import numpy
import pytest
from harness.command import Command
from harness.daemon import BUILD, wait_until
from harness.emulator import emulated, needs_toolkit
from harness.exported import Exported
from harness.winners import as_file, cpu_key, entry, exported, line, send

SPAN = {"op": "tiled", "m": [1, 8, 48], "together": True, "budget_s": 3, "seed": 1}
SIZES = range(1, 49)


def tile_run_by(function, m):
    x, y = (ctypes.c_float * m)(12345), (ctypes.c_float * m)()
    function(ctypes.c_long(m), x, y)
    return int(y[0])


def tiles_offered(daemon, sizes=SIZES):
    return [daemon.get("/best", op="tiled", m=m)["config"]["tile"] for m in sizes]


@pytest.fixture(scope="module")
def job(honed):
    return honed.bench(**SPAN)


def test_one_budget_gives_a_result_for_each_listed_shape_and_a_report(job):
    assert [result["problem"]["m"] for result in job["results"]] == [1, 8, 48]
    (report,) = job["spans"]
    assert (report["span"], report["stored"]) == ({"m": [1, 48]}, True)
    assert {each["config"]["tile"] for each in report["candidates"]} == {2, 32}
    assert report["shapes_fitted"] > 3
    timed = {each["problem"]["m"] for each in report["timings"]}
    assert report["worst_shape"]["m"] in set(SIZES) - timed
    assert 0 <= report["expected_loss"] <= report["worst_loss"] < 1


def test_best_and_the_exported_function_agree_on_every_shape(honed, job, tmp_path):
    offered = tiles_offered(honed)
    assert (offered[0], set(offered[15:])) == (2, {32})
    for query in {"m": "1..48"}, {"shapes": "all"}:
        file = Exported(honed, tmp_path / next(iter(query)), op="tiled", **query)
        assert file.text.count("ASKING = 12345") == 1
        function = file.load("-Wall", "-Wextra")
        assert [tile_run_by(function, m) for m in SIZES] == offered


def test_a_shape_in_the_span_is_no_miss_and_has_its_own_expected_time(honed, job):
    best = honed.get("/best", op="tiled", m=41)
    assert (best["match"], best["span"]) == ("nearest", {"m": [1, 48]})
    assert best["expected_us"] == pytest.approx(best["time_us"] * 41 / best["tuned_for"]["m"], 0.01)
    assert "span" not in honed.get("/best", op="tiled", m=49)
    assert {miss["problem"].get("m") for miss in honed.get("/misses")["misses"]} & {41, 49} == {49}
    assert (
        "together"
        in honed.expect(404, "GET", "/best/source?op=tiled&m=100..200")["error"]["message"]
    )


def test_a_span_moves_outlives_a_restart_and_goes_stale(
    honed, job, start_daemon, span_kernels, tmp_path
):
    kernels = shutil.copytree(span_kernels, tmp_path / "kernels")
    (moved,) = (each for each in exported(honed) if each["op"] == "tiled")
    assert moved["format"] == 2
    other = start_daemon("--kernels", kernels)
    for broken in {"nodes": [{"order": [9]}]}, {"nodes": [{"product": ["m"], "at_most": 3}]}:
        assert (
            send(other, as_file([moved | {"selector": moved["selector"] | broken}])).status == 400
        )
    assert send(other, as_file([moved])).json["added"] == 1
    other.restart()
    assert tiles_offered(other) == tiles_offered(honed)
    assert exported(other) == other.get("/changes")["spans"] == [moved]
    assert [row["span"] for row in other.get("/winners")["winners"]] == [{"m": [1, 48]}]
    assert not other.get("/best", op="tiled", m=5)["stale"]
    with (kernels / "tiled" / "tiles.c").open("a") as source:
        source.write("int changed;\n")
    other.process.send_signal(signal.SIGHUP)
    wait_until(lambda: other.get("/best", op="tiled", m=5)["stale"])


def test_a_config_that_is_wrong_on_one_remainder_serves_no_shape(start_daemon, span_kernels):
    daemon = start_daemon("--kernels", span_kernels)
    job = daemon.bench(**SPAN, knobs={"bad_rest": 6})
    assert "wrong" in {trial["status"] for trial in daemon.trials(job["id"])}
    assert set(tiles_offered(daemon)) == {2}


def test_a_selector_that_loses_its_race_is_replaced_however_new_it_is(
    honed, job, start_daemon, span_kernels
):
    (moved,) = (each for each in exported(honed) if each["op"] == "tiled")
    daemon = start_daemon("--kernels", span_kernels)
    text = re.sub(r'"tile": (\d+)', r'"tile": 5\g<1>0', json.dumps(moved))
    text = re.sub(r'"measured_at": "\d{4}', '"measured_at": "2999', text)
    daemon.tune(op="tiled", m=100, strategy="default", samples=1)
    text = text.replace(moved["measured_on"], exported(daemon)[0]["measured_on"])
    assert send(daemon, as_file([json.loads(text)])).json["added"] == 1
    assert daemon.get("/best", op="tiled", m=41)["config"]["tile"] == 5320
    assert daemon.bench(**SPAN)["spans"][0]["stored"]
    assert daemon.get("/best", op="tiled", m=41)["config"]["tile"] == 32


def test_the_few_shapes_that_have_weight_among_many_are_searched(honed):
    sizes = list(range(1, 801))
    weights = [int(m == 8) for m in sizes]
    job = honed.bench(**SPAN | {"m": sizes, "budget_s": 0.5}, weights=weights, store=False)
    assert honed.trials(job["id"])[0]["problem"]["m"] == 8


@pytest.mark.parametrize("m", ["3..13", {"from": 3, "to": 13}, ["3..6", "12", 13]])
def test_a_range_ends_where_it_says(honed, m):
    job = honed.bench(**SPAN | {"m": m, "budget_s": 0.1}, store=False)
    assert [result["problem"]["m"] for result in job["results"]] == [3, 6, 12, 13]


def test_source_can_keep_to_the_built_in_kernels(honed, job):
    for m in 7, "1..48":
        honed.expect(404, "GET", f"/best/source?op=tiled&m={m}&built-in=true")


def test_python_takes_a_span(honed, job):
    client = hone.Client(honed.url)
    assert (
        client.best("tiled", m=41).span == client.job(job["id"]).spans[0]["span"] == {"m": [1, 48]}
    )
    function = client.kernel("tiled", m="1..48")
    assert function(numpy.arange(5, dtype="f4")).tolist() == [1, 2, 3, 4, 5]


def test_all_shapes_has_no_limit_and_can_be_narrowed(start_daemon, span_kernels, tmp_path):
    daemon = start_daemon("--kernels", span_kernels)
    tiles = {m: 2 + 30 * (m % 3 == 0) for m in range(1, 301)}
    lines = [
        line(daemon, "tiled", {"m": m}, entry("tiles", config={"tile": tile, "bad_rest": -1}))
        for m, tile in tiles.items()
    ]
    assert send(daemon, as_file(lines)).json["added"] == 300
    function = Exported(daemon, tmp_path / "all", op="tiled", shapes="all").load()
    assert {m: tile_run_by(function, m) for m in tiles} == tiles
    function = Exported(daemon, tmp_path / "few", op="tiled", shapes="all", m="4..5").load()
    assert {tile_run_by(function, m) for m in range(1, 10)} == {2}


def test_too_many_configs_for_one_file_are_refused(start_daemon, span_kernels):
    daemon = start_daemon("--kernels", span_kernels)
    key, fixed = cpu_key(daemon), entry("tiles_fixed", config={"tile": 2, "bad_rest": -1})
    send(daemon, as_file(line(daemon, "tiled", {"m": m}, fixed, **key) for m in range(1, 1026)))
    error = daemon.expect(400, "GET", "/best/source?op=tiled&shapes=all")["error"]
    assert "over 1024 configs" in error["message"]


@pytest.mark.parametrize(
    ("change", "field", "cause"),
    [
        ({"weights": [1, 2]}, "weights", "each of the 3 shapes"),
        ({"weights": [0, 0, 0]}, "weights", "all 0"),
        ({"weights": [1, -1, 1]}, "weights", "from 0"),
        ({"weights": [1, 1, 1], "together": False}, "weights", "together"),
        ({"dtype": ["f32", "f32"], "weights": [1, 1, 1]}, "together", "only once"),
        ({"by": "tile"}, "by", "one outcome"),
        ({"shard": [0, 2]}, "shard", "one outcome"),
        ({"kernels": "tiles_fixed"}, "together", "built for each shape"),
    ],
)
def test_what_is_no_workload_is_refused(honed, change, field, cause):
    error = honed.expect(400, "POST", "/bench", SPAN | change)["error"]
    assert (error["field"], cause in error["message"]) == (field, True), error


def test_an_op_may_have_a_dim_called_weights(start_daemon, span_kernels, tmp_path):
    kernels = shutil.copytree(span_kernels / "tiled", tmp_path / "kernels")
    op = json.loads((kernels / "op.json").read_text())
    (kernels / "op.json").write_text(json.dumps(op | {"dims": {"m": "weights", "weights": None}}))
    result = start_daemon("--kernels", kernels).tune(
        op="tiled", weights=3, strategy="default", samples=1
    )
    assert (result["problem"]["m"], result["counts"]) == (3, {"ok": 1})


def test_the_command_tunes_shows_and_exports_a_span(honed, job, tmp_path):
    command = Command(BUILD, tmp_path, {"HONE_URL": honed.url})
    shown = command("jobs", job["id"]).stdout
    assert "tiled f32 m=1..48: 2 configs" in shown
    assert "to a tuning of the shape alone" in shown
    listed = command("winners", "tiled").stdout
    assert ("tiled f32 m=1..48 " in listed, "µs" in listed) == (True, False)
    assert "is in the span m=1..48" in command("best", "tiled", "--m", 7).stdout
    assert "For a part of tiled f32 m=1..48" in command("source", "tiled", "--m", "1..48").stdout
    assert "--m 60..70 --together" in command("source", "tiled", "--m", "60..70", status=1).stderr
    words = "bench", "tiled", "--m", "1..3", "--together", "--weights", "1,0,2", "--no-store"
    (report,) = json.loads(command(*words, "--budget", 0.5, "--json").stdout)["spans"]
    assert (report["span"], report["stored"]) == ({"m": [1, 3]}, False)


@needs_toolkit
def test_a_gpu_has_spans_too(start_daemon, tmp_path):
    daemon = start_daemon(env=emulated(devices=1, sms=2))
    fields = {"op": "copy", "kernels": "copy_cuda", "strategy": "default", "samples": 1}
    (report,) = daemon.bench(**fields, n=[64, 256], together=True, budget_s=2)["spans"]
    assert (report["device"], report["stored"]) == ("cuda:0", True)
    assert daemon.get("/best", op="copy", n=100)["span"] == {"n": [64, 256]}
    assert (
        "For a part of copy f32 n=64..256"
        in Exported(daemon, tmp_path, op="copy", n="64..256").text
    )
