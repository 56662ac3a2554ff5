"""hone-slurm's own faults, with stand-ins for Slurm's commands that need no cluster."""

import os
import shutil
import subprocess

import pytest
from harness.daemon import BUILD

# The array is job 7 on the cluster "far". Its tasks run when squeue has seen it once, so a command
# that does not wait for it finds no results.
SBATCH = """
env >sbatch.env
echo submitted >>submissions
printf '%s\\0' "${@: -3}" >queued
echo '7;far'
"""
SQUEUE = """
[[ " $* " == *" --clusters=far "* && -z ${SQUEUE_PARTITION-} ]] || exit 0
echo "CLUSTER: far"
if [[ -e queued ]]; then
    mapfile -d '' task <queued
    rm queued
    SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 SLURMD_NODENAME=one IN_TASK=1 "${task[@]}" \\
        >work/task-0.log 2>&1
fi
echo "7 0 COMPLETED None"
"""
# While the file "failing" names its command, the real one runs with no room to write in.
HONE = """
[[ -e failing && $(<failing) == "$1${IN_TASK:+ in a task}" ]] && ulimit -f 1
exec "$REAL_HONE" "$@"
"""
REQUEST = "--tasks 1 --work work --no-check copy --n 8 --kernels copy_plain --strategy default"


@pytest.fixture
def hone_slurm(tmp_path):
    """Runs it in `tmp_path`, checks its exit status, and returns what it said."""
    for name in ("bin", "scratch", "libexec/hone"):
        (tmp_path / name).mkdir(parents=True)
    for name, text in {"sbatch": SBATCH, "squeue": SQUEUE, "hone": HONE}.items():
        (tmp_path / "bin" / name).write_text("#!/usr/bin/env bash" + text)
        (tmp_path / "bin" / name).chmod(0o755)
    for path in ("bin/hone-slurm", "libexec/hone/hone-slurm-task"):
        shutil.copy(BUILD / path, tmp_path / path)
    env = os.environ | {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "TMPDIR": str(tmp_path / "scratch"),
        "REAL_HONE": str(BUILD / "bin" / "hone"),
        "SQUEUE_PARTITION": "another",
        "HONE_TOKEN": "a-secret-of-the-user",
    }

    def run(arguments, status):
        command = [tmp_path / "bin" / "hone-slurm", *arguments.split()]
        ended = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert ended.returncode == status, ended.stderr
        return ended.stderr

    return run


def test_a_merge_that_fails_here_damages_nothing_and_repeats_no_task(hone_slurm, tmp_path):
    (tmp_path / "failing").write_text("import")
    said = hone_slurm(f"{REQUEST} --samples 1", 2)
    assert "Submitted job 7 on far" in said
    assert "the winners are still in" in said
    assert "a-secret" not in (tmp_path / "sbatch.env").read_text()
    (tmp_path / "failing").unlink()
    assert "Winners: 1," in hone_slurm("--resume work", 0)
    assert (tmp_path / "submissions").read_text() == "submitted\n"

    (file,) = tmp_path.glob("work/task-0.*.jsonl")
    file.write_text(file.read_text()[:100])
    assert "Failed tasks: 0." in hone_slurm("--resume work", 1)


def test_a_task_that_cannot_export_keeps_its_state_and_its_winners(hone_slurm, tmp_path):
    (tmp_path / "failing").write_text("export in a task")
    said = hone_slurm(f"{REQUEST} --samples 1", 1)
    (state,) = tmp_path.glob("scratch/*/hone.db")
    assert f"They are kept on one: hone export --local --state '{state.parent}'" in said
    assert "Winners: 1," in said
