"""Kernels in --kernels folders, and SIGHUP."""

import json
import os
import shutil
import signal

import pytest
from harness.daemon import wait_until
from harness.uploads import negation, negator, put, send


def save(path, manifest):
    path.parent.mkdir(exist_ok=True)
    for name, text in manifest.pop("files").items():
        (path.parent / name).write_text(text)
    path.write_text(json.dumps(manifest))


def hang_up(honed):
    before = honed.log.count("read the kernel folders again")
    honed.process.send_signal(signal.SIGHUP)
    wait_until(lambda: honed.log.count("read the kernel folders again") > before)


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "my ops" / "op.json", negation(name="neg"))
    return tmp_path / "my ops"


def test_sighup_takes_up_changes_and_one_broken_manifest_stops_no_other(start_daemon, folder):
    honed = start_daemon("--kernels", folder)
    put(honed, "/kernels/sent", negator("neg", compete=False))
    save(folder / "bad.json", negator("neg", name="bad", knobs={"tile": [1]}))
    hang_up(honed)
    error = honed.expect(400, "POST", "/bench", {"op": "neg", "n": 8})["error"]
    assert 'bad.json: knobs: "tile" is not used' in error["message"]
    save(folder / "good.json", negator("neg", name="good"))
    save(folder / "bad.json", negator("neg", name="bad", constraints=["n > 1", "n % tiel == 0"]))
    (folder / "torn.json").write_text('{"name": "torn",\n "op": ')
    honed.expect(404, "GET", "/kernels/good")
    hang_up(honed)
    listing = honed.get("/kernels", op="neg")
    assert [kernel["name"] for kernel in listing["kernels"]] == ["good", "sent"]
    bad, torn = listing["not_loaded"]
    assert bad.startswith(f"{folder}/bad.json: constraints[1]: column 5")
    assert bad in honed.log
    for name, fault in (("bad", bad), ("torn", torn)):
        error = honed.expect(400, "POST", "/bench", {"op": "neg", "n": 8, "kernels": name})["error"]
        assert error["message"] == f"the kernel {name} was not loaded: {fault}"
    assert honed.tune(op="neg", n=8, samples=1)["best"]["kernel"] == "good"
    assert (
        "--kernels folder"
        in send(honed, "PUT", "/kernels/good", negator("neg")).json["error"]["message"]
    )

    with (folder / "k.c").open("a") as source:
        source.write("/* changed */")
    assert honed.get("/best", op="neg", n=8)["stale"] is None
    hang_up(honed)
    assert "source changed" in honed.get("/best", op="neg", n=8)["stale"]


def test_a_folder_that_has_gone_is_reported_and_uploads_go_on(start_daemon, folder):
    honed = start_daemon("--kernels", folder)
    shutil.rmtree(folder)
    hang_up(honed)
    assert str(folder) in honed.get("/kernels")["not_loaded"][0]
    assert put(honed, "/ops/neg", negation())["origin"] == "upload"


def test_a_source_cannot_be_the_token_or_a_pipe(start_daemon, folder):
    honed = start_daemon("--kernels", folder)
    (folder / "link.h").symlink_to(honed.state / "token")
    os.mkfifo(folder / "pipe.c")
    save(folder / "nosy.json", negator("neg", head='#include "link.h"', name="nosy"))
    save(folder / "stuck.json", negator("neg", name="stuck", source="pipe.c", files={}))
    hang_up(honed)
    nosy, stuck = honed.get("/kernels")["not_loaded"]
    assert "is in the state folder" in nosy
    assert "pipe.c is not a file" in stuck
