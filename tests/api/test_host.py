"""What compilers and workers get of honed's environment, and hosts that lack something."""

import json
import subprocess
from pathlib import Path

import pytest
from harness.daemon import BUILD, HONED
from harness.processes import without_call, wrap_cc

QUICK = {"op": "twice", "n": 8, "kernels": "spin", "strategy": "default", "samples": 1}
HONE = BUILD / "bin" / "hone"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_compilers_and_workers_get_the_toolchains_variables_and_no_secret(
    start_daemon, kernels, tmp_path
):
    wanted = ["CPATH", "LIBRARY_PATH", "CUDA_CACHE_PATH", "MKLROOT", "NIX_LDFLAGS", "SITE_LICENCE"]
    secrets = ["AWS_SECRET_ACCESS_KEY", "DATABASE_URL", "NVIDIA_API_KEY", "SLURM_JWT", "HONE_TOKEN"]
    env = dict.fromkeys(wanted + secrets, "/marked") | {"HONE_PASS_ENV": "SITE_*,HONE_TOKEN"}
    shows = "test -f unit && grep -q omp_get_wtime unit && { env | grep =/marked; exit 1; }"
    daemon = start_daemon("--kernels", kernels, "--cc", wrap_cc(tmp_path / "cc", shows), env=env)
    (trial,) = daemon.trials(daemon.tune(**QUICK)["job"])
    of_worker = Path(f"/proc/{daemon.worker_pid()}/environ").read_text()
    for seen in trial["message"], of_worker:
        assert [name for name in env if f"{name}=/marked" in seen] == wanted


def test_local_shows_that_kernels_are_not_confined():
    done = run(*without_call("landlock_create_ruleset"), HONE, "devices", "--local", "--json")
    assert json.loads(done.stdout)["devices"][0]["confined"] is False
    assert "warning: compilers and workers are not confined: Landlock" in done.stderr
    assert "Still in force: seccomp and dropping capabilities" in done.stderr


def test_a_missing_pidfd_open_is_named_and_the_compiler_is_not_blamed(tmp_path):
    for command in (HONED, "--listen", "127.0.0.1:0"), (HONE, "devices", "--local"):
        done = run(*without_call("pidfd_open"), *command, "--state", tmp_path)
        assert done.returncode != 0
        assert "pidfd_open, which fails here" in done.stderr
        assert "GCC" not in done.stderr


def test_a_noexec_state_folder_is_named_and_still_serves_winners(tmp_path):
    mount = 'mount -t tmpfs -o noexec none "$0" && exec "$@"'
    on_noexec = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if run(*on_noexec, "true").returncode != 0:
        pytest.skip("this user cannot mount a file system")
    done = run(*on_noexec, HONE, "bench", "copy", "--n", "8", "--local", "--state", tmp_path)
    assert done.returncode == 2
    assert f"{tmp_path}/cache, as its file system is mounted noexec" in done.stderr
    assert run(*on_noexec, HONE, "export", "--local", "--state", tmp_path).returncode == 0
