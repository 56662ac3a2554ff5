import ctypes
import json
import re
import subprocess

import pytest
from harness.command import Command, install
from harness.daemon import Daemon


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def honed(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as daemon:
        yield daemon


@pytest.fixture
def hone(prefix, honed, tmp_path):
    return Command(prefix, tmp_path, {"HONE_URL": honed.url, "HONE_TOKEN": honed.token})


@pytest.fixture
def tune(hone, honed, tmp_path):
    """Writes the files, and tunes the first over all its configs. It gives the job's result with
    its `trials`, or for the status 2 the message."""

    def run(files, call, *flags, status=0):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        quick = ("--strategy", "exhaustive", "--samples", 3, "--json")
        done = hone("tune", next(iter(files)), "--call", call, *flags, *quick, status=status)
        if status == 2:
            return done.stderr
        job = json.loads(done.stdout)
        return job["results"][0] | {"trials": honed.trials(job["id"])}

    return run


@pytest.fixture
def built(tmp_path):
    """Builds a tuned file with the command at its top, and gives its function."""

    def build(name):
        text = (tmp_path / name).read_text()
        command = re.search(r"^(?: \*|!) {3}(\S.*)$", text, re.M)[1]
        subprocess.run(command, shell=True, cwd=tmp_path, check=True)
        library = ctypes.CDLL(str(tmp_path / re.findall(r"-o (\S+\.so)", command)[-1]))
        return library[re.search(r"(\w+):", text)[1]]

    return build
