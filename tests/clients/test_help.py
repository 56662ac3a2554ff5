"""--help, the man page, completion and docs/command.md tell of the same command."""

import re
import shlex
import subprocess

import pytest
from harness.daemon import ROOT


def section(text, title):
    return text.split(f"\n{title}\n")[1].split("\n\n")[0].splitlines()


def commands_of(hone):
    return [line.split()[0] for line in section(hone("--help").stdout, "Commands")]


def man_page(path):
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", path]
    result = subprocess.run(groff, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def test_each_command_and_flag_is_in_the_man_page_and_completes(hone, prefix):
    manual = man_page(prefix / "share/man/man1/hone.1")
    docs = (ROOT / "docs" / "command.md").read_text()
    assert hone("__complete", "").stdout.split() == commands_of(hone)
    for name in commands_of(hone):
        text = hone(name, "--help").stdout
        flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)(?: \S+)?  ", text, re.M)
        assert hone("__complete", name, "--").stdout.split() == [*flags, "--help"]
        assert all(flag in manual for flag in flags)
        assert f"   hone {name}" in manual
        assert f"| `hone {name}" in docs
        assert max(len(line) for line in text.split("\nExamples")[0].splitlines()) <= 80


def test_each_example_is_a_command_line_that_hone_reads(hone, dead_url):
    (hone.folder / "baseline.jsonl").touch()
    for name in commands_of(hone):
        for line in section(hone("help", name).stdout, "Examples"):
            own = re.search(rf"hone ({name}(?:'[^']*'|[^>|)])*)", line)[1]
            words = shlex.split(re.sub(r"--local|--(url|load|state)[ =]\S+", "", own))
            process = hone.with_env(HONE_URL=dead_url).start(*words, stdin=subprocess.DEVNULL)
            error = process.communicate()[1]
            known = "^$|no daemon answers|cannot read|is empty|no winners|cannot run|no call of"
            assert re.search(known, error), line


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("hone be", ["bench", "best"]),
        ("hone bench tw", ["twice"]),
        ("hone bench gemm --bu", ["--budget"]),
        ("hone bench gemm --cache ", ["hot", "cold"]),
        ("hone bench gemm --cache=c", ["cold"]),
        ("hone bench twice --kernels spin,mis", ["spin,mischief"]),
        ("hone bench --suite str", ["stream"]),
        ("hone bench gemm --n ", []),
        ("hone report 1 -f g", ["gbench"]),
        ("hone import ", ["compopt", "-o", "default"]),
        ("hone bench gemm --local --state ", ["compopt", "-o", "dirnames"]),
    ],
)
def test_bash_completes(hone, prefix, line, offers):
    script = """source "$1"; compopt() { echo compopt "$@"; }
                COMP_LINE=$2 COMP_POINT=${#2}; _hone hone; echo "${COMPREPLY[@]}" """
    argv = ["bash", "-c", script, "-", prefix / "share/bash-completion/completions/hone", line]
    assert subprocess.check_output(argv, env=hone.env, text=True).split() == offers


def test_libhone_s_header_man_page_and_docs_name_the_same_functions(prefix):
    functions = set(re.findall(r"\b(hone_\w+)\(", (prefix / "include/hone/hone.h").read_text()))
    manual = man_page(prefix / "share/man/man3/libhone.3")
    assert set(re.findall(r"\b(hone_\w+)\(", manual)) == functions
    assert functions <= set(re.findall(r"hone_\w+", (ROOT / "docs" / "libhone.md").read_text()))
