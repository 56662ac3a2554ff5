"""hone doctor on the CPU. tests/cuda/test_doctor_gpu.py has its checks of a GPU."""

import json
import re

import pytest


def examine(hone, *flags, status=0):
    out = hone("doctor", "--json", "--setting", "gpus=none", *flags, status=status).stdout
    report = json.loads(out)
    assert report["can_tune"] == (status == 0)
    return {check["check"]: check for check in report["checks"]}


def test_a_sound_machine_can_tune_and_nothing_is_left_behind(hone):
    out = hone("doctor", "--setting", "gpus=none").stdout
    for check in "compiler", "right kernel", "wrong kernel", "stray read", "recovery":
        assert re.search(rf"^cpu +{check} +ok ", out, re.M)
    assert re.search(r"^cpu +timer .* reads [\d.]+ .s, and the tick is [\d.]+ .s", out, re.M)
    assert "\ncpu: hone can tune here" in out
    assert list(hone.folder.iterdir()) == []


def test_a_state_folder_that_cannot_be_used_fails_and_the_rest_is_still_checked(hone):
    (hone.folder / "file").touch()
    checks = examine(hone, "--state", "file/state", "--setting", "confine=off", status=1)
    assert checks["state folder"]["status"] == "failed"
    assert "--state" in checks["state folder"]["fix"]
    assert checks["confinement"]["status"] == "warning"
    assert checks["right kernel"]["status"] == "ok"


def test_a_missing_compiler_is_named(hone):
    checks = examine(hone, "--setting", "cc=no-such-cc", status=1)
    assert checks["daemon"]["status"] == "failed"
    assert "no-such-cc" in checks["daemon"]["message"]


def test_a_compiler_that_makes_wrong_code_fails(hone):
    compiler = hone.folder / "cc"
    compiler.write_text('#!/bin/sh\nexec cc "-Dif(condition)=if(1)" "$@"\n')
    compiler.chmod(0o755)
    checks = examine(hone, "--setting", f"cc={compiler}", status=1)
    assert (checks["compiler"]["status"], checks["kernels"]["status"]) == ("ok", "failed")


@pytest.mark.parametrize("setting", ["cc", "listen=127.0.0.1:0"])
def test_only_settings_that_bear_on_tuning_are_taken(hone, setting):
    assert "NAME=VALUE" in hone("doctor", "--setting", setting, status=2).stderr
