"""Hosts that share a home folder."""

import subprocess
from pathlib import Path

import pytest
from harness.daemon import BUILD
from harness.winners import as_file, cpu_key, entry, exported, line

NFS, LUSTRE, EXT4 = 0x6969, 0x0BD00BD0, 0xEF53


@pytest.fixture(scope="module")
def other_host(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "other_host.so"
    source = Path(__file__).with_name("other_host.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def start_on(start_daemon, other_host, tmp_path):
    """Starts a daemon with no --state, as on a host that sees the home on that file system."""

    def start(host, file_system):
        daemon = start_daemon()
        daemon.command = daemon.command[:3]
        daemon.env |= {"HOME": str(tmp_path), "XDG_STATE_HOME": "", "LD_PRELOAD": str(other_host)}
        daemon.env |= {"HOST_NAME": host, "FILE_SYSTEM": str(file_system)}
        daemon.restart()
        daemon.state = Path(daemon.log.partition("state in ")[2].splitlines()[0])
        return daemon

    return start


def plant(daemon, n):
    """Through the command, which must find this host's token by itself."""
    winners = as_file([line(daemon, "copy", {"n": n}, entry("cheap"), **cpu_key(daemon))])
    command = [BUILD / "bin/hone", "import", "-", "--url", daemon.url]
    subprocess.run(command, input=winners, env=daemon.env, check=True, capture_output=True)


def sizes(daemon):
    return [each["shape"]["n"] for each in exported(daemon)]


@pytest.mark.parametrize("file_system", [NFS, LUSTRE])
def test_each_host_has_a_default_state_of_its_own(start_on, file_system):
    first, second = start_on("node1", file_system), start_on("node2", file_system)
    assert (first.state.name, second.state.name) == ("hone-node1", "hone-node2")
    plant(first, 1)
    plant(second, 2)
    first.restart()
    assert (sizes(first), sizes(second)) == ([1], [2])


def test_an_existing_state_is_taken_over_by_one_host_for_good(start_on):
    former = start_on("node1", EXT4)
    assert former.state.name == "hone"
    plant(former, 7)
    former.stop()
    start_on("node2", NFS).stop()
    for host, file_system in ("node1", NFS), ("server", EXT4):
        other = start_on(host, file_system)
        assert (sizes(other), "the state of the host node2" in other.log) == ([], True)
    heir = start_on("node2", NFS)
    plant(heir, 8)
    assert sorted(sizes(heir)) == [7, 8]


def test_a_state_in_use_on_another_host_is_refused_with_its_holder(start_on):
    holder = start_on("node1", NFS)
    command = [*holder.command, "--state", holder.state]
    env = holder.env | {"HOST_NAME": "node2"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=30, check=False)
    assert done.returncode == 1
    assert f"process {holder.process.pid} on node1" in done.stderr
    holder.kill()
    holder.command, holder.env = command, env
    holder.start()
    assert holder.get("/healthz")["status"] == "ok"
