"""sbatch copies its environment to every task, and Slurm stores it."""

import os
import subprocess

from harness.daemon import BUILD


def test_the_token_reaches_the_central_honed_and_not_sbatch(central, tmp_path):
    (tmp_path / "sbatch").write_text(f"#!/bin/sh\nenv > '{tmp_path}/seen'\nexit 1\n")
    (tmp_path / "sbatch").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HONE_TOKEN": central.token}
    command = [BUILD / "bin/hone-slurm", "--tasks", "2", "--no-check", "--url", central.url, "copy"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "sbatch refused" in done.stderr
    seen = (tmp_path / "seen").read_text()
    assert "PATH=" in seen
    assert central.token not in seen
