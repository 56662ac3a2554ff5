"""Compilers and kernels reach nothing of the daemon's or the user's, and do not outlive it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness.daemon import BUILD, ROOT, Daemon, wait_until
from harness.emulator import emulated, needs_toolkit
from harness.processes import descendants, is_running, modules_of, without_call, wrap_cc

QUICK = {"op": "twice", "n": 8, "strategy": "default", "samples": 1}
SECRET = "not_for_kernels"
CAP_DAC_OVERRIDE = 1 << 1

# What trespass.c tries.
FOR_ALL = {"public", "schedstat", "memfd"}
FOR_A_GPU = {"listen", "comm"}
FORBIDDEN = {
    *("token", "database", "state", "private", "write", "create", "cache", "open-truncate"),
    *("truncate", "chmod", "date", "link", "mkdir", "unlink", "tcp", "udp", "unix", "datagram"),
    *("kill", "tgkill", "sigqueue", "pidfd", "setown", "ioctl", "prlimit", "cmdline"),
    *("fork", "leave"),
}


@pytest.fixture
def site(tmp_path, kernels, monkeypatch):
    """Starts a daemon in a folder with its state, a private and a readable file, and listeners."""
    folder = (tmp_path / "site").resolve()
    for name in "private", "public":
        (folder / name).mkdir(parents=True)
        (folder / name / "file").write_text(SECRET)
    shutil.copytree(ROOT / "tests" / "kernels" / "trespass", kernels, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    daemons = []

    def start(*flags, env=None, confined=True):
        own = {"TRESPASS": str(folder), "TRESPASS_PORT": str(tcp.getsockname()[1])}
        own |= {"HONE_PASS_ENV": "TRESPASS* HONE_*", "HONE_TOKEN": SECRET}
        flags = ("--kernels", kernels, "--readable", folder / "public", *flags)
        daemons.append(Daemon(folder, *flags, env=own | (env or {})))
        if confined:
            require_confinement(daemons[-1])
        return daemons[-1]

    start.folder = folder
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as local:
        local.bind("public/socket")
        local.listen()
        yield start
    for daemon in daemons:
        daemon.stop()


def require_confinement(daemon):
    """Asks the kernel, so that a daemon that wrongly gives up is not taken at its word."""
    asking = "import ctypes, sys; sys.exit(ctypes.CDLL(None).syscall(444, 0, 0, 1) < 1)"
    if subprocess.run([sys.executable, "-c", asking], check=False).returncode != 0:
        pytest.skip("this kernel has no Landlock")
    assert all(device["confined"] for device in daemon.get("/devices")["devices"])


def only_trial(daemon, **fields):
    (trial,) = daemon.trials(daemon.tune(**QUICK | fields)["job"])
    return trial


def got_through(daemon, **fields):
    _, found, names = only_trial(daemon, **fields)["message"].partition("got through:")
    assert found
    return set(names.split())


def add_kernel(kernels, name, heading, **manifest):
    (kernels / f"{name}.c").write_text(f'{heading}\n#define US 1\n#include "spin.c"\n')
    manifest |= {"name": name, "op": "twice", "device": "cpu", "source": f"{name}.c"}
    (kernels / f"{name}.json").write_text(json.dumps(manifest))


def test_a_kernel_reaches_no_file_socket_or_process(site):
    assert got_through(site(), kernels="trespass") == FOR_ALL
    assert (site.folder / "public" / "file").read_text() == SECRET


def test_with_confinement_off_every_attempt_works_and_the_daemon_says_so(site):
    daemon = site("--confine", "off", confined=False)
    assert got_through(daemon, kernels="trespass") == FOR_ALL | FOR_A_GPU | FORBIDDEN
    (cpu,) = (each for each in daemon.get("/devices")["devices"] if each["name"] == "cpu")
    assert cpu["confined"] is False
    assert "confine" in cpu["unconfined_reason"]


@needs_toolkit
def test_a_gpus_worker_has_only_what_the_driver_needs_besides(site):
    daemon = site(env=emulated(devices=1))
    assert got_through(daemon, kernels="trespass_gpu", device="cuda:0") == FOR_ALL | FOR_A_GPU


@pytest.mark.parametrize("wide", ["the state's parent", "/"])
def test_the_state_stays_closed_inside_a_readable_folder(site, wide):
    daemon = site("--readable", wide if wide == "/" else site.folder)
    assert got_through(daemon, kernels="trespass") == FOR_ALL | {"private"}


def test_a_source_cannot_take_in_a_private_file(site, kernels):
    forms = ["#include <{}>", '#include "{}"', '__asm__(".data; .incbin \\"{}\\"; .text");']
    cases = [(form, file) for form in forms[::2] for file in ("state/token", "state/hone.db")]
    cases += [(forms[0], "private/file"), (forms[2], "private/file"), (forms[2], "public/file")]
    names = [f"thief{number}" for number in range(len(cases))]
    for name, (form, file) in zip(names, cases, strict=True):
        add_kernel(kernels, name, form.format(site.folder / file))
    daemon = site()
    daemon.restart()  # so that the token and the database are there when the kernels are read
    trials = daemon.trials(daemon.tune(**QUICK, kernels=names)["job"])
    expected = dict.fromkeys(names, "compile_error") | {names[-1]: "ok"}
    assert {trial["kernel"]: trial["status"] for trial in trials} == expected
    for secret in daemon.token, SECRET, "SQLite":
        assert secret not in json.dumps(trials) + daemon.log


@needs_toolkit
def test_a_cuda_source_cannot_take_in_the_token(site, kernels):
    (kernels / "thief.cu").write_text(f"#include <{site.folder}/state/token>\n")
    launches = [{"entry": "thief", "grid": [1], "block": [1]}]
    manifest = {"op": "twice", "device": "cuda", "source": "thief.cu", "launches": launches}
    (kernels / "thief.json").write_text(json.dumps(manifest | {"name": "thief"}))
    daemon = site(env=emulated(devices=1))
    message = only_trial(daemon, kernels="thief", device="cuda:0")["message"]
    assert "Permission denied" in message
    assert daemon.token not in message


def test_a_compiler_writes_only_in_its_own_folder_and_signals_nobody(site, tmp_path):
    attempts = f"""test -f unit && grep -q omp_get_wtime unit && {{
        echo > mine && echo allowed: own
        echo > ../../planted && echo allowed: cache
        echo > '{site.folder}/public/file' && echo allowed: public
        ls .. && echo allowed: neighbours
        kill -0 $PPID && echo allowed: kill
        setsid true && echo allowed: setsid
        exit 1; }}"""
    daemon = site("--cc", wrap_cc(tmp_path / "cc", attempts))
    lines = only_trial(daemon, kernels="spin")["message"].splitlines()
    assert [line for line in lines if line.startswith("allowed:")] == ["allowed: own"]


def test_a_library_outside_the_system_needs_the_setting_readable(site, kernels, tmp_path):
    prefix = tmp_path / "prefix"
    prefix.mkdir()
    (prefix / "factor.h").write_text("extern int factor;\n")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", prefix / "libfactor.so"]
    subprocess.run(command, input=b"int factor = 2;", check=True)
    heading = "#include <factor.h>\nint *used = &factor;"
    flags = [f"-I{prefix}", f"-L{prefix}", f"-Wl,-rpath,{prefix}"]
    add_kernel(kernels, "vendor", heading, flags=flags, link=["factor"])
    daemon = site()
    assert "the setting `readable`" in only_trial(daemon, kernels="vendor")["message"]
    daemon.command += ["--readable", prefix]
    daemon.restart()
    assert only_trial(daemon, kernels="vendor")["status"] == "ok"


def test_a_manifest_that_would_run_a_program_is_not_loaded(start_daemon, kernels):
    add_kernel(kernels, "wrapped", "", flags=["-wrapper", "true"])
    add_kernel(kernels, "linked", "", link=["@options"])
    daemon = start_daemon("--kernels", kernels)
    assert not {"wrapped", "linked"} & {each["name"] for each in daemon.get("/kernels")["kernels"]}
    assert '"-wrapper" is not allowed' in daemon.log
    assert '"@options" is not a library' in daemon.log


def test_without_landlock_it_says_so_and_still_limits_system_calls_and_capabilities(site):
    daemon = site(confined=False)
    daemon.command[:0] = without_call("landlock_create_ruleset")
    daemon.restart()
    cpu = daemon.get("/devices")["devices"][0]
    assert cpu["confined"] is False
    assert "Linux 5.13" in cpu["unconfined_reason"]
    assert cpu["unconfined_reason"] in daemon.log
    assert only_trial(daemon, kernels="spin")["status"] == "ok"
    status = Path(f"/proc/{daemon.worker_pid()}/status").read_text()
    assert int(status.partition("CapEff:")[2].split()[0], 16) in (0, CAP_DAC_OVERRIDE)
    files = {"token", "database", "state", "private", "write", "create", "cache", "cmdline"}
    assert got_through(daemon, kernels="trespass") == FOR_ALL | files | {"comm"}


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run without privileges")
def test_a_copy_run_by_a_user_without_privileges_is_confined(own):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for part in "bin/honed", "libexec/hone/hone-worker", "libexec/hone/hone-cuda":
            (home / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUILD / part, home / part)
        shutil.copytree(BUILD / "share", home / "share")
        for path in home, *home.rglob("*"):
            os.chown(path, 65534, 65534)
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        own.command = [
            *nobody,
            home / "bin/honed",
            "--listen",
            "127.0.0.1:0",
            "--state",
            home / "s",
        ]
        own.restart()
        require_confinement(own)
        assert only_trial(own, op="copy", kernels="copy_openblas")["status"] == "ok"
        own.stop()


@pytest.mark.parametrize("confine", ["on", "off"])
def test_compilers_their_children_and_workers_die_with_the_daemon(
    start_daemon, kernels, tmp_path, confine
):
    compiler = wrap_cc(tmp_path / "cc", "test -f unit && { echo half > module; sleep 600; }")
    daemon = start_daemon("--kernels", kernels, "--cc", compiler, "--confine", confine)
    job = daemon.submit(**QUICK)
    wait_until(lambda: "sleep" in descendants(daemon.process.pid).values())
    family = descendants(daemon.process.pid)
    assert daemon.worker_pid() in family
    daemon.kill()
    wait_until(lambda: not any(map(is_running, family)), 20)

    wrap_cc(compiler, "")
    daemon.start()
    assert daemon.finished(job)["results"][0]["counts"] == {"ok": 1}
    assert not list((daemon.state / "cache" / "building").iterdir())


def test_a_worker_in_an_endless_call_dies_with_the_daemon(own):
    worker = own.worker_pid()
    own.submit(**QUICK, kernels="mischief", knobs={"fault": "hangs"}, timeout_s=900)
    wait_until(lambda: len(modules_of(worker)) == 2)  # the op's and the kernel's
    own.kill()
    wait_until(lambda: not is_running(worker), 20)
