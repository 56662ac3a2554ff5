"""Nodes that share their winners through a central honed."""

import json
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from harness.certificate import make_certificate
from harness.daemon import HONED, ROOT, wait_until
from harness.winners import as_file, cpu_key, entry, exported, line, send

QUICK = {"kernels": "cheap", "strategy": "default", "samples": 1, "calls_per_sample": 1}
LATER = "2025-06-01T00:00:00.000Z"


def plant(daemon, sizes, *entries, op="twice", **key):
    key = cpu_key(daemon) | key
    lines = (line(daemon, op, {"n": n}, *entries or [entry("cheap")], **key) for n in sizes)
    assert send(daemon, as_file(lines)).status == 200


def sizes(daemon):
    return sorted(each["shape"]["n"] for each in exported(daemon))


def health(node):
    return node.get("/healthz")["upstream"]


def counts(node):
    rows = [row.split() for row in node.get("/metrics").splitlines()]
    prefix = "hone_upstream_"
    return {row[0].removeprefix(prefix): int(row[1]) for row in rows if row[0].startswith(prefix)}


def settle(*nodes):
    wait_until(lambda: all(health(node)["up"] and not health(node)["unsent"] for node in nodes))


def miss(node, n=999_999):
    node.expect(404, "GET", f"/best?op=twice&n={n}&exact=true")


@pytest.fixture
def elsewhere(tmp_path):
    """A listener that accepts and never answers, with a token as a daemon has."""
    (tmp_path / "token").write_text("a-token-of-the-test\n")
    (tmp_path / "token").chmod(0o600)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield SimpleNamespace(url=f"127.0.0.1:{listener.getsockname()[1]}", state=tmp_path)


def test_like_nodes_tune_once_and_keep_what_they_learn(central, start_node):
    first, second = start_node(central), start_node(central)
    miss(second, 64)
    best = first.tune(op="twice", n=64, **QUICK)["best"]
    wait_until(lambda: sizes(central) == [64])
    learned = second.get("/best", op="twice", n=64)
    assert (learned["match"], learned["stale"], learned["imported"]) == ("exact", None, True)
    assert (learned["config"], learned["time_us"]) == (best["config"], best["time_us"])
    assert second.get("/jobs")["jobs"] == []
    assert 'hone_lookups_total{match="none"} 1\n' in second.get("/metrics")

    settle(first, second)
    quiet = {"up": 1, "unsent_winners": 0, "failures_total": 0}
    assert counts(second) == quiet | {"learned_winners_total": 1, "sent_winners_total": 0}
    wait_until(lambda: counts(first)["sent_winners_total"] == 1)
    assert "upstream" not in central.get("/healthz")

    central.stop()
    second.restart()
    assert second.get("/best", op="twice", n=64) == learned


def test_a_neighbour_and_source_code_are_asked_for_too(central, start_node):
    node = start_node(central)
    settle(node)
    winner = entry("cheap", config={"build": 0, "run": 0, "flaw": 0})
    plant(central, [100], winner)
    assert node.get("/best", op="twice", n=101)["tuned_for"]["n"] == 100
    plant(central, [101], winner)
    assert node.get("/best", op="twice", n=101)["match"] == "exact"
    plant(central, [7], winner, dtype="f64")
    assert "hone_twice" in node.get("/best/source", op="twice", dtype="f64", n=7, exact="true")
    plant(central, [7], winner, dtype="i32")
    assert "hone_twice" in node.get("/best/source", op="twice", dtype="i32", shapes="all")
    assert node.get("/misses")["misses"] == []


def test_a_node_learns_all_for_its_own_model_and_nothing_for_others(central, start_node):
    plant(central, range(1, 41))
    plant(central, range(1000, 2100), device="Another CPU, 96 cores")
    plant(central, [41], op="not_installed")
    plant(central, range(42, 81))
    node = start_node(central)
    assert node.get("/best", op="twice", n=80)["stale"] == "the kernel's source changed"
    assert sizes(node) == list(range(1, 81))
    assert health(node)["unsent"] == 0


def test_a_newer_winner_arrives_unasked_but_a_stale_one_replaces_no_fresh_one(central, start_node):
    plant(central, [1])
    node = start_node(central, "--upstream-interval-s", 1)
    node.tune(op="twice", n=2, **QUICK)
    settle(node)
    plant(central, [1, 2], entry("spin", measured_at="2999-01-01T00:00:00.000Z"))
    wait_until(lambda: node.get("/best", op="twice", n=1)["kernel"] == "spin")
    assert node.get("/best", op="twice", n=2)["kernel"] == "cheap"


def test_after_an_upgrade_a_node_takes_the_winner_that_was_stale_before(
    central, start_daemon, start_node, tmp_path
):
    kernels = shutil.copytree(ROOT / "tests" / "kernels" / "twice", tmp_path / "kernels")
    source = (kernels / "cheap.c").read_text()
    (kernels / "cheap.c").write_text(source + "int older;\n")
    laggard = start_daemon(
        "--kernels", kernels, "--upstream", central.url, "--upstream-wait-ms", 60_000
    )
    upgraded = start_node(central)
    for node in (laggard, upgraded):
        node.tune(op="twice", n=8, **QUICK)
    settle(upgraded)
    miss(laggard)
    assert not laggard.get("/best", op="twice", n=8)["imported"]
    (kernels / "cheap.c").write_text(source)
    laggard.restart()
    miss(laggard)
    best = laggard.get("/best", op="twice", n=8)
    assert (best["imported"], best["stale"]) == (True, None)


def test_what_could_not_be_sent_is_sent_later_also_after_a_kill(central, start_node):
    central.stop()
    node = start_node(central)
    plant(node, range(1, 71))
    miss(node)
    wait_until(lambda: health(node)["message"])
    assert (health(node)["up"], health(node)["unsent"]) == (False, 70)
    assert "connect" in health(node)["message"]
    node.kill()
    node.start()
    central.start()
    settle(node)
    assert sizes(central) == list(range(1, 71))
    node.restart()
    settle(node)
    assert counts(node)["sent_winners_total"] == 0


def test_a_silent_upstream_holds_up_one_look_up_and_nothing_else(elsewhere, start_node):
    node = start_node(elsewhere, "--upstream-wait-ms", 250)
    plant(node, [5])
    began = time.monotonic()
    for n in range(100, 200):
        miss(node, n)
    assert time.monotonic() - began < 12  # 25 s if each waited
    node.stop()
    assert "left to send at the next start" in node.log


def test_waiting_look_ups_block_no_other_request_nor_the_end(elsewhere, start_node):
    node = start_node(elsewhere)
    plant(node, [5])
    with ThreadPoolExecutor(30) as pool:
        misses = [pool.submit(miss, node, n) for n in range(100, 130)]
        wait_until(lambda: sum(each.done() for each in misses) == 22, 15)
        assert node.get("/best", op="twice", n=5)["match"] == "exact"
        assert counts(node)["unsent_winners"] == 1
        assert sum(each.done() for each in misses) == 22
        node.stop()
    assert sum(each.exception() is None for each in misses) >= 22


def test_a_flood_of_misses_is_no_flood_upstream(central, start_node):
    node = start_node(central)
    began = time.monotonic()
    for n in range(1, 300):
        miss(node, n)
    rows = central.get("/metrics").splitlines()
    (asked,) = (row for row in rows if 'route="/changes",code="200"' in row)
    assert 10 <= int(asked.split()[-1]) <= 12 + time.monotonic() - began


def test_a_wrong_token_is_reported_and_a_new_one_needs_no_restart(central, start_node, elsewhere):
    node = start_node(central, "--upstream-token-file", elsewhere.state / "token")
    plant(node, [1])
    assert "the token is wrong" in wait_until(lambda: health(node)["message"])
    plant(central, [2])
    assert node.get("/best", op="twice", n=2)["match"] == "exact"
    (elsewhere.state / "token").write_bytes(f"\ufeff{central.token}\r\n".encode())
    settle(node)
    assert sizes(central) == [1, 2]


def test_a_kernel_cannot_read_the_token_even_in_a_readable_folder(elsewhere, start_node, tmp_path):
    folder = tmp_path / "readable"
    folder.mkdir()
    shutil.copy(tmp_path / "token", folder / "token")
    (folder / "public").write_text("for all")
    for name in ("token", "public"):
        (folder / f"read_{name}.c").write_text(f"""#include <fcntl.h>
            void kernel(long n, const T *x, T *y, long *total, void *work) {{
                y[0] = 2 * x[0];
                *total += open("{folder / name}", O_RDONLY) >= 0;
            }}""")
        manifest = {
            "name": f"read_{name}",
            "op": "twice",
            "device": "cpu",
            "source": f"read_{name}.c",
        }
        (folder / f"read_{name}.json").write_text(
            json.dumps(manifest | {"constraints": ["n == 1"]})
        )
    node = start_node(elsewhere, "--kernels", folder, "--upstream-token-file", folder / "token")
    if not node.get("/devices")["devices"][0]["confined"]:
        pytest.skip("this kernel cannot confine")
    job = node.tune(op="twice", n=1, **QUICK | {"kernels": ["read_token", "read_public"]})["job"]
    statuses = {trial["kernel"]: trial["status"] for trial in node.trials(job)}
    assert statuses == {"read_public": "ok", "read_token": "wrong"}


def test_with_no_token_a_node_only_learns(central, start_daemon):
    plant(central, [1])
    node = start_daemon("--upstream", f"http://me:secret@127.0.0.1:{central.port}/")
    plant(node, [2])
    wait_until(lambda: sizes(node) == [1, 2] and health(node)["up"])
    assert health(node) == {"url": central.url, "up": True, "message": None, "unsent": 1}
    node.stop()
    assert "nothing is sent" in node.log
    assert "secret" not in node.log
    assert sizes(central) == [1]


def test_a_winner_that_is_refused_holds_up_no_other_and_is_not_lost(central, start_node):
    central.command += ["--max-import-bytes", "2KiB"]
    central.restart()
    node = start_node(central)
    plant(node, [1], *(entry(f"kernel_{i}") for i in range(20)))
    plant(node, range(2, 12))
    wait_until(lambda: sizes(central) == list(range(2, 12)) and health(node)["unsent"] == 1)
    assert "max-import-bytes" in wait_until(lambda: health(node)["message"])
    del central.command[-2:]
    central.restart()
    node.stop()  # which sends at once
    node.start()
    wait_until(lambda: sizes(central) == list(range(1, 12)))


@pytest.mark.parametrize("fate", ["lost", "restored"])
def test_an_upstream_that_lost_its_winners_gets_them_back(central, start_node, tmp_path, fate):
    central.stop()
    backup = shutil.copytree(central.state, tmp_path / "backup")
    central.start()
    plant(central, [1])
    node = start_node(central)
    plant(node, [2])
    settle(node)
    miss(node)
    central.stop()
    shutil.rmtree(central.state)
    shutil.copytree(
        backup, central.state, ignore=shutil.ignore_patterns("hone.db*" * (fate == "lost"))
    )
    central.start()
    miss(node)
    wait_until(lambda: sizes(central) == [1, 2])
    plant(central, [3])
    assert node.get("/best", op="twice", n=3)["match"] == "exact"


def test_a_loop_of_upstreams_comes_to_rest(central, start_node):
    second = start_node(central)
    third = start_node(second)
    central.command += [*third.command[5:7], "--upstream", third.url]
    central.command += ["--upstream-token-file", third.state / "token"]
    central.restart()
    ring = [central, second, third]
    for i, node in enumerate(ring):
        plant(node, [i + 1, 9], entry(f"kernel_{i}", measured_at=f"202{i}-01-01T00:00:00.000Z"))

    def serials():
        for node in ring:
            miss(node)
        settle(*ring)
        return [node.get("/changes")["latest"] for node in ring]

    wait_until(lambda: serials() == serials(), 20)
    for node in ring:
        assert sizes(node) == [1, 2, 3, 9]
        assert node.get("/best", op="twice", n=9)["kernel"] == "kernel_2"


def test_the_central_one_may_have_the_settings_of_the_nodes(central):
    central.command += ["--upstream", central.url, "--upstream-token-file", central.state / "token"]
    central.restart()
    plant(central, [1])
    settle(central)
    assert "it is this honed" in central.log
    assert counts(central)["learned_winners_total"] == 0


def test_an_https_upstream_needs_its_certificate_trusted(start_node, start_daemon, tmp_path):
    certificate, key = make_certificate(tmp_path)
    state, log = tmp_path / "central", tmp_path / "central.log"
    flags = ["--listen", "127.0.0.1:0", "--tls-certificate", certificate, "--tls-key", key]
    with log.open("w") as out:
        process = subprocess.Popen([HONED, "--state", state, *flags], stderr=out)
    try:
        url = wait_until(lambda: log.read_text().partition("listening on ")[2].partition("\n")[0])
        secure = SimpleNamespace(url=url, state=state)
        wary = start_node(secure)
        assert "upstream-cacert" in wait_until(lambda: health(wary)["message"])
        first, second = (start_node(secure, "--upstream-cacert", certificate) for _ in range(2))
        plant(first, [1])
        settle(first)
        assert second.get("/best", op="twice", n=1)["match"] == "exact"
    finally:
        process.terminate()
        process.wait()


PAGE = {"winners": [], "node": "abc", "through": 1, "latest": 1}


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, "<html>Welcome</html>", "not as honed does"),
        (502, "", "status 502"),
        (200, json.dumps(PAGE | {"through": 0}), "through"),
        (200, json.dumps(PAGE | {"winners": [{"format": 99}]}), "format"),
    ],
)
def test_a_strange_reply_is_reported_and_loses_nothing(start_node, elsewhere, status, body, cause):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        node = start_node(
            SimpleNamespace(url=f"127.0.0.1:{server.server_port}", state=elsewhere.state)
        )
        plant(node, [1])
        miss(node)
        assert cause in health(node)["message"]
        node.stop()
        server.shutdown()
    assert "left to send at the next start" in node.log


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--upstream ftp://127.0.0.1", "no address of a daemon"),
        ("--upstream URL --upstream-token-file absent", "absent: No such file"),
        ("--upstream URL --upstream-token-file public", "chmod 600"),
        ("--upstream URL --upstream-cacert absent", "upstream-cacert: cannot read"),
        ("--upstream-token-file token", "give its URL"),
    ],
)
def test_bad_settings_stop_honed_at_the_start(elsewhere, tmp_path, flags, cause):
    shutil.copy(tmp_path / "token", tmp_path / "public")
    (tmp_path / "public").chmod(0o644)
    command = [HONED, "--listen", "127.0.0.1:0", "--state", "state"]
    command += flags.replace("URL", elsewhere.url).split()
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    assert cause in ended.stderr


def test_changes_come_in_pages_and_a_key_moves_to_the_end_when_it_changes(central):
    plant(central, range(1, 41))
    plant(central, [3], entry("spin", measured_at=LATER))
    first = central.get("/changes")
    last = central.get("/changes", after=first["through"])
    assert first["through"] < first["latest"] == last["through"]
    order = [each["shape"]["n"] for each in first["winners"] + last["winners"]]
    assert order == [1, 2, *range(4, 41), 3]
    assert central.get("/changes", after=last["through"])["winners"] == []
    assert central.get("/changes", devices='["Another CPU"]')["winners"] == []
    for query in ("devices=cpu", "devices=[1]", "devices=", "after=-1"):
        refusal = central.expect(400, "GET", f"/changes?{query}")["error"]
        assert refusal["field"] == query.partition("=")[0]
