"""hone-slurm on a real Slurm, as an opt-in, and its reading of flags."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness.daemon import BUILD, ROOT, wait_until
from harness.slurm import two_node_slurm
from harness.winners import as_file, entry, exported, line

HONE_SLURM = BUILD / "bin" / "hone-slurm"

# It hangs at a size while the file hang-N is there, and is wrong while wrong-N is.
FICKLE = """
#include <stdio.h>
#include <unistd.h>
#include "twice.h"

static int is_there(const char *name, long n)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%ld", FOLDER, name, n);
    return access(path, F_OK) == 0;
}

void kernel(long n, const T *x, T *y, long *total, void *work)
{
    while (is_there("hang", n))
        usleep(10000);
    twice(n, x, y, total);
    y[0] += is_there("wrong", n);
}
"""


@pytest.fixture(scope="module")
def cluster():
    if not os.environ.get("HONE_TEST_SLURM"):
        pytest.skip("set HONE_TEST_SLURM=1, with tests/cluster/slurm-packages.txt installed")
    with two_node_slurm() as slurm:
        yield slurm


class Desk:
    """A user's folder, with the suite `six`: the sizes 1000 to 6000."""

    def __init__(self, folder, slurm):
        self.folder, self.slurm = folder, slurm
        self.kernels = shutil.copytree(ROOT / "tests" / "kernels" / "twice", folder / "my kernels")
        (self.kernels / "fickle.c").write_text(FICKLE.replace("FOLDER", f'"{self.kernels}"'))
        manifest = {"name": "fickle", "op": "twice", "device": "cpu", "source": "fickle.c"}
        (self.kernels / "fickle.json").write_text(json.dumps(manifest))
        request = {"op": "twice", "n": list(range(1000, 7000, 1000)), "kernels": ["fickle"]}
        (self.kernels / "suites").mkdir()
        suite = {"name": "six", "description": "Six sizes.", "requests": [request]}
        (self.kernels / "suites" / "six.json").write_text(json.dumps(suite))
        (folder / "scratch").mkdir()
        self.work = folder / "a run's 100%a work"
        self.request = ["--work", self.work.name, "--load", "my kernels", "--suite", "six"]
        self.request += ["--strategy", "default", "--samples", "1", "--timeout", "10m"]

    def start(self, *arguments):
        return subprocess.Popen(
            [HONE_SLURM, *arguments],
            cwd=self.folder,
            env=self.slurm.env | {"TMPDIR": str(self.folder / "scratch")},
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def has_tuned(self, task):
        """Whether the task's private daemon has a winner."""
        for database in self.folder.glob("scratch/*/hone.db"):
            query = "SELECT request FROM jobs JOIN winners ON job_id = jobs.id"
            try:
                with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
                    rows = connection.execute(query).fetchall()
            except sqlite3.OperationalError:  # it is being made, or removed
                continue
            if any(json.loads(request)["shard"][0] == task for (request,) in rows):
                return True
        return False

    @property
    def job(self):
        return (self.work / "job").read_text().strip()


@pytest.fixture
def desk(cluster, tmp_path):
    yield Desk(tmp_path, cluster)
    cluster.cancel_all()


def ending(process, status):
    said = process.communicate(timeout=200)[1]
    assert process.returncode == status, said
    return said


def sizes_in(file):
    return sorted(json.loads(each)["shape"]["n"] for each in file.read_text().splitlines())


def test_a_failed_and_a_requeued_task_are_named_and_cost_no_other_work(desk, central):
    (desk.kernels / "hang-4000").touch()  # task 0 has 1000 and 4000
    (desk.kernels / "wrong-2000").touch()  # task 1 has 2000 and 5000
    file = desk.folder / "all winners.jsonl"
    file.write_bytes(as_file([line(central, "twice", {"n": 7}, entry("older"))]))
    places = ["-o", file.name, "--url", central.url, "--token-file", central.state / "token"]
    run = desk.start("--tasks", "3", *desk.request, *places)
    wait_until(lambda: desk.has_tuned(0))
    desk.slurm.run("scontrol", "requeue", f"{desk.job}_0")
    (stopped,) = wait_until(lambda: list(desk.work.glob("task-0.*.0.jsonl")))
    assert sizes_in(stopped) == [1000]
    (desk.kernels / "hang-4000").unlink()

    said = ending(run, 1)
    assert re.findall(r"^Task (\d) (failed|was requeued)", said, re.MULTILINE) == [
        ("0", "was requeued"),
        ("1", "failed"),
    ]
    assert "no candidate passed for twice f32 n=2000" in said
    assert sizes_in(file) == [7, 1000, 3000, 4000, 5000, 6000]
    assert len(exported(central)) == 5
    logs = "".join(log.read_text() for log in desk.work.glob("task-*.log"))
    assert set(re.findall(r"^Shard .* on (\w+)$", logs, re.MULTILINE)) == {"one", "two"}

    (desk.kernels / "wrong-2000").unlink()
    assert "with tasks 1." in ending(desk.start("--resume", desk.work, *places), 0)
    assert sizes_in(file) == [7, 1000, 2000, 3000, 4000, 5000, 6000]
    assert len(exported(central)) == 6
    assert list((desk.folder / "scratch").iterdir()) == []


def test_ctrl_c_cancels_the_array_and_keeps_what_was_found(desk):
    (desk.kernels / "hang-3000").touch()
    run = desk.start("--tasks", "2", "--sbatch", "--nodelist=one", *desk.request)
    wait_until(lambda: desk.has_tuned(0))
    run.send_signal(signal.SIGINT)
    said = ending(run, 1)
    assert "Task 1 failed: it did not start" in said
    assert "Failed tasks: 0-1." in said
    assert sizes_in(desk.work / "winners.jsonl") == [1000]
    assert desk.slurm.run("squeue", "--noheader") == ""


def test_a_run_outlives_its_command_and_a_damaged_file_costs_one_task(desk):
    (desk.kernels / "hang-3000").touch()
    run = desk.start("--tasks", "2", *desk.request)
    wait_until(lambda: desk.has_tuned(0))
    run.kill()
    run.communicate()
    (file,) = wait_until(lambda: list(desk.work.glob("task-1.*.jsonl")))
    file.write_text(file.read_text()[:100])
    resumed = desk.start("--resume", desk.work)
    (desk.kernels / "hang-3000").unlink()
    said = ending(resumed, 1)
    assert "Submitted" not in said
    assert "Failed tasks: 1." in said
    assert sizes_in(desk.work / "winners.jsonl") == [1000, 3000, 5000]
    ending(desk.start("--resume", desk.work), 0)
    assert len(sizes_in(desk.work / "winners.jsonl")) == 6


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--dtype", "f33"], "f33"),
        (["--sbatch", "--partition=absent"], "nvalid partition"),
        (["-o", "absent/winners.jsonl"], "cannot write absent/winners.jsonl"),
        (["-o", "my kernels/fickle.c"], "not a file of winners"),
        (["--url", "CENTRAL", "--token-file", "token"], "the token is wrong"),
    ],
)
def test_a_mistake_shows_before_anything_is_queued(desk, central, flags, cause):
    (desk.folder / "token").write_text("another-daemon's-token")
    flags = [flag.replace("CENTRAL", central.url) for flag in flags]
    assert cause in ending(desk.start("--tasks", "2", *desk.request, *flags), 2)
    assert not desk.work.exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--suite blas", "give --tasks N"),
        ("--tasks 0 --suite blas", "give --tasks N"),
        ("--suite blas --tasks", "--tasks needs a value"),
        ("--tasks 2 --suite blas --shard=0,2", "leave out --shard"),
        ("--tasks 2 --suite blas --token-file token", "goes with --url"),
        ("--resume work --budget 5", "repeats the request"),
    ],
)
def test_bad_flags_are_refused(tmp_path, flags, cause):
    ended = subprocess.run(
        [HONE_SLURM, *flags.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.returncode == 2
    assert cause in ended.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_help_and_the_man_page_have_the_same_flags():
    shown = subprocess.run(
        [HONE_SLURM, "--help"], capture_output=True, text=True, check=True
    ).stdout
    page = (ROOT / "deploy" / "slurm" / "hone-slurm.1").read_text().replace("\\-", "-")
    assert set(re.findall(r"--[a-z-]+", shown)) == set(re.findall(r"--[a-z-]+", page))
