"""honed.service, as far as systemd's tools can judge it without booting. See also booted/."""

import functools
import re
import shutil
import subprocess

import pytest
from harness.daemon import HONED, ROOT

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="there is no systemd")

UNIT = (ROOT / "deploy" / "systemd" / "honed.service").read_text()


def analyze(*words):
    argv = ["systemd-analyze", "--no-pager", *words]
    return subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@functools.cache
def calls_in(name):
    if not name.startswith("@"):
        return {name}
    members = re.findall(r"^ +(@?[\w-]+)$", analyze("syscall-filter", name).stdout, re.M)
    return set().union(*map(calls_in, members))


def test_systemd_accepts_every_line_and_finds_it_little_exposed(tmp_path):
    unit = tmp_path / "honed.service"
    unit.write_text(UNIT.replace("ExecStart=honed", f'ExecStart="{HONED}"'))
    verified = analyze("verify", "--man=no", "--recursive-errors=no", unit)
    assert verified.returncode == 0, verified.stdout
    assert "honed.service" not in verified.stdout
    judged = analyze("security", "--offline=true", "--threshold=25", unit)
    assert judged.returncode == 0, judged.stdout


def test_it_allows_every_call_that_confinement_makes_or_allows():
    allowed = set(calls_in("@default"))
    for denies, names in re.findall(r"^SystemCallFilter=(~?)(.*)$", UNIT, re.M):
        calls = set().union(*map(calls_in, names.split()))
        allowed = allowed - calls if denies else allowed | calls

    confine = ROOT / "tuner" / "confine"
    sources = "".join(path.read_text() for path in sorted(confine.glob("*.c")))
    rules = re.search(r"rules\[\] = \{(.*?)^\};", sources, re.S | re.M)[1]
    wanted = {*" ".join(re.findall(r'"(.*?)"', rules)).split(), *re.findall(r"SYS_(\w+)", sources)}
    assert {"sched_setaffinity", "memfd_create", "landlock_add_rule", "capset"} <= wanted
    assert wanted & calls_in("@known") - allowed == set()
    assert not {"mount", "ptrace", "setuid", "clock_settime"} & allowed
