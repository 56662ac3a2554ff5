"""The package as pip installs it, run where neither the checkout nor any library can be seen."""

import os
import shutil
import subprocess
import sys

import pytest
from harness.daemon import ROOT

PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-build-isolation"]
USE = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
import hone
assert pathlib.Path(sys.argv[1], "hone/py.typed").is_file()
client = hone.Client()
job = client.bench("twice", n=500, strategy="default", samples=1)
print(client.best("twice", n=500).kernel)
for needs_more in (job.plot, job.to_dataframe, lambda: client.kernel("twice", n=500)):
    try:
        needs_more()
    except ImportError as error:
        print(error)
"""


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(repository):
    run(*PIP, "wheel", *OFFLINE, "-w", repository, repository / "clients/python")
    return next(repository.glob("hone_autotune-*-py3-none-any.whl"))


def as_git_url(repository):
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The package"]):
        run(*git, *command)
    return f"git+{repository.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("publish", [as_wheel, as_git_url])
def test_it_installs_and_needs_only_the_standard_library(publish, daemon, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)  # a hook's would point git at the checkout
    litter = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
    shutil.copytree(ROOT / "clients/python", tmp_path / "repository/clients/python", ignore=litter)
    run(*PIP, "install", *OFFLINE, "--target", tmp_path / "site", publish(tmp_path / "repository"))
    env = os.environ | {"HONE_URL": daemon.url}
    assert run(sys.executable, "-I", "-S", "-c", USE, tmp_path / "site", env=env).splitlines() == [
        "spin",
        "Job.plot needs matplotlib: pip install matplotlib",
        "Job.to_dataframe needs pandas: pip install pandas",
        "Client.kernel needs numpy: pip install numpy",
    ]
