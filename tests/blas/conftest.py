import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from harness.command import Command
from harness.daemon import BUILD, Daemon

HERE = Path(__file__).parent


@pytest.fixture(scope="package")
def netlib():
    return next(Path("/usr/lib").glob("*/blas/libblas.so.3"), None) or pytest.skip("no libblas3")


@pytest.fixture(scope="package")
def honed(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as daemon:
        yield daemon


@pytest.fixture
def hone(honed, tmp_path):
    return Command(BUILD, tmp_path, {"HONE_URL": honed.url})


@pytest.fixture(scope="package")
def build_library():
    def build(path, source, *flags):
        command = ["gcc", "-shared", "-fPIC", "-w", "-o", path, "-xc", "-", "-xnone", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    return build


@pytest.fixture(scope="package")
def python():
    """The command line of a program that has caller.py's names."""

    def words(code):
        start = f"import sys; sys.path.insert(0, {str(HERE)!r}); from caller import *\n"
        return [sys.executable, "-B", "-c", start + textwrap.dedent(code)]

    return words


@pytest.fixture(scope="package")
def run():
    """Gives the finished `hone run`, with the rows of its report as `calls`."""

    def finished(hone, program, *flags, status=0):
        done = hone("run", "--report", "calls.json", *flags, "--", *program, status=status)
        done.report = json.loads((hone.folder / "calls.json").read_text())
        done.calls = done.report["calls"]
        return done

    return finished
