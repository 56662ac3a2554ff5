"""honed(8), the commented settings file and docs/operations.md, against what honed takes."""

import re
import subprocess

import pytest
from harness.daemon import BUILD, HONED, ROOT

MADE = BUILD / "deploy"
FLAGS_ONLY = {"config", "backup", "restore"}


@pytest.fixture(scope="module")
def defaults():
    """By name; empty for a setting that has none."""
    usage = subprocess.check_output([HONED, "--help"], text=True)
    found = dict(re.findall(r"^  --([\w-]+) .*?(?: \[(\S+)\])?$", usage, re.M))
    assert found["listen"] == "127.0.0.1:4663"
    return found


def test_the_man_page_is_sound_and_has_every_flag(defaults):
    argv = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", MADE / "honed.8"]
    page = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    assert set(re.findall(r"^ {7}--([\w-]+) [A-Zo]", page.stdout, re.M)) == defaults.keys()


def test_the_settings_file_has_every_setting_and_its_defaults_work(
    defaults, start_daemon, tmp_path
):
    text = (MADE / "honed.conf").read_text()
    assert set(re.findall(r"^#([\w-]+) = ", text, re.M)) == defaults.keys() - FLAGS_ONLY
    for name, value in defaults.items():
        text = text.replace(f"#{name} = {value}\n", f"{name} = {value}\n")
    assert "\nmax-problems = 4096\n" in text
    (tmp_path / "honed.conf").write_text(text)
    assert start_daemon("--config", tmp_path / "honed.conf").get("/healthz")["status"] == "ok"


def test_the_docs_give_every_setting_with_its_default(defaults):
    page = (ROOT / "docs" / "operations.md").read_text()
    table = page.partition("\n## Settings\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", table, re.M)
    given = {name: cell for names, cell in rows for name in re.findall(r"`(.*?)`", names)}
    assert given.keys() == defaults.keys() - FLAGS_ONLY
    assert [name for name, cell in given.items() if defaults[name] not in cell] == []
