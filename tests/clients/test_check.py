"""hone check. A real daemon's times depend on the machine, so exact verdicts come from the mock."""

import json
import re
import shutil

import pytest
from harness.command import TWICE
from harness.winners import as_file, entry, export, exported, line

THEN = entry("any")["measured_with"]


def write(hone, *lines):
    (hone.folder / "old.jsonl").write_bytes(as_file(lines))
    return "old.jsonl"


def test_an_export_holds_and_no_winner_changes(hone, honed):
    before = export(honed)
    (ours,) = [each for each in before.decode().splitlines() if '"shape":{"n":100}' in each]
    saved = f"\ufeff\r\n{ours}\r\n\r\n"
    out = hone("check", "-", "--tolerance", "9000%", "--patience", 0, stdin=saved).stdout
    time = r"[\d.]+ .s +[\d.]+ … [\d.]+"
    assert re.search(rf"twice f32 n=100 on cpu.* spin +{time} +{time} +[+-][\d.]+% +holds", out)
    assert "1 of 1 winner within 9000%" in out
    assert export(honed) == before


def test_a_kernel_made_30_percent_slower_never_passes(hone, honed):
    (old,) = [each for each in exported(honed) if each["shape"] == {"n": 100}]
    write(hone, old | {"time_us": 100.2, "ci_us": [100.1, 100.3], "noisy": False})
    source = shutil.copytree(TWICE, hone.folder / "kernels") / "spin.c"
    flags = ("--local", "--load", "kernels")
    source.write_text(source.read_text().replace("US * 1e-6", "US * 1.3e-6"))
    with hone.start("check", "old.jsonl", "--json", "--patience", 0, *flags) as check:
        (winner,) = json.load(check.stdout)["winners"]
    assert (check.returncode, winner["verdict"]) in [(1, "slower"), (3, "too_noisy")]
    assert winner["changed"] == "source"
    assert winner["ratio"] > 1.29


def test_each_failure_is_reported_and_a_wrong_kernel_decides(hone, honed):
    def of(kernel, **config):
        return line(honed, "twice", {"n": 900}, entry(kernel, config=config))

    elsewhere = line(honed, "twice", {"n": 900}, entry("spin"), device="another model")
    unrunnable = [of("gone"), of("spin", lost=1), of("mischief", fault="does_not_compile")]
    out = hone("check", write(hone, *unrunnable[:2], elsewhere), status=2).stdout
    assert 'unknown kernel "gone"' in out
    assert "0 of 2 winners within 10%, 2 cannot run; 1 of other devices passed over" in out
    write(hone, unrunnable[2], of("mischief", fault="one_wrong"))
    winners = json.loads(hone("check", "old.jsonl", "--json", status=1).stdout)["winners"]
    found = [(each["line"], each["verdict"], each["message"].split(":")[0]) for each in winners]
    assert found == [(1, "cannot_run", "compile_error"), (2, "wrong", "wrong")]


def test_a_baseline_that_would_check_nothing_is_refused(hone, honed):
    good = line(honed, "twice", {"n": 900}, entry("spin"))
    for lines, cause in [
        ([], "old.jsonl has no winners"),
        ([good | {"device": "another model"}], "cannot be compared"),
        ([good, good | {"time_us": None}], 'old.jsonl: line 2: "time_us" is missing'),
        ([good | {"format": 3}], "newer hone"),
        ([good | {"config": 1}], '"config" must be an object'),
    ]:
        assert cause in hone("check", write(hone, *lines), status=2).stderr
    assert "absent.jsonl" in hone("check", "absent.jsonl", status=2).stderr
    for tolerance in ("0.1", "-5%", "nan%", "%"):
        assert (
            "such as 10%" in hone("check", "old.jsonl", f"--tolerance={tolerance}", status=2).stderr
        )


@pytest.mark.parametrize(
    ("time_us", "changed", "rival", "rival_us", "status"),
    [
        (105, True, {}, 200, 0),
        (130, True, {}, 200, 1),
        (130, False, {}, 200, 3),
        (130, False, {}, 260, 0),
        (130, True, {}, 260, 3),
        (100, True, {}, 150, 3),
        # None of these can stand for the machine.
        (130, True, {"config": {"threads": 2}}, 260, 1),
        (130, True, {"measured_at": "2025-01-31T09:31:00.000Z"}, 260, 1),
        (130, True, {"measured_with": THEN | {"compiler": "cc 0"}}, 260, 1),
        # A vague rival excuses nothing, but shows a loss that a faster machine hides.
        (130, True, {"ci_us": [160, 300]}, 260, 1),
        (100, True, {"ci_us": [160, 300]}, 160, 0),
        (100, True, {"ci_us": [160, 300]}, 120, 3),
    ],
)
def test_the_verdict_weighs_what_changed_and_a_rival(
    hone, mock, time_us, changed, rival, rival_us, status
):
    kernels = {"ours": THEN | {"source": "1"} if changed else THEN, "rival": THEN}
    mock.reply = {
        "devices": [{"name": "cuda:1", "identity": "a GPU", "kernels": kernels}],
        "state": "done",
        "results": [{"kernels": [entry("rival", rival_us), entry("ours", time_us)]}],
    }
    entries = entry("ours", config={"tile": 8}), entry("rival", 200) | rival
    key = {"device": "a GPU", "cache": "cold", "transfers": True, "options": {"flag": 1}}
    baseline = write(hone, line(None, "op", {"n": 8}, *entries, **key))
    hone("check", baseline, "--patience", 0, "--url", mock.url, status=status)
    asked = json.loads(mock.seen[-1].body)
    assert asked["configs"] == {"ours": {"tile": 8}} | (
        {} if rival.keys() - {"ci_us"} else {"rival": {}}
    )
    wanted = {"n": 8, "flag": 1, "device": "cuda:1", "cache": "cold", "transfers": True}
    assert asked.items() >= (wanted | {"store": False}).items()
    assert "max_threads" not in asked
