"""A real Slurm with two nodes on loopback, apart from any that the machine may have."""

import getpass
import ipaddress
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.daemon import wait_until

CONFIG = """
ClusterName=hone
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/controller
SlurmctldPidFile={folder}/controller.pid
SlurmdSpoolDir={folder}/spool-%n
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=main Nodes=one,two Default=YES
"""


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


class Slurm:
    """`env` leads Slurm's commands to it."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.stack = folder, stack
        config = folder / "slurm.conf"
        config.write_text(CONFIG.format(folder=folder, user=getpass.getuser(), ports=free_ports(3)))
        others = ("SLURM", "SBATCH_", "SQUEUE_", "SCANCEL_", "SINFO_")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(others)}
        self.env |= {"SLURM_CONF": str(config), "PATH": os.environ["PATH"] + ":/usr/sbin"}

    def start(self, name: str, *command: str) -> None:
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)

    def start_munge(self) -> None:
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.start(
            "munge", "munged", "--foreground", f"--socket={self.folder}/munge.socket", *files
        )
        wait_until((self.folder / "munge.socket").exists, 20)

    def run(self, *command: str) -> str:
        return subprocess.run(
            command, env=self.env, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def cancel_all(self) -> None:
        self.run("scancel", "--partition=main")
        wait_until(lambda: not self.run("squeue", "--noheader"))


@contextmanager
def two_node_slurm() -> Iterator[Slurm]:
    # NoInAddrAny makes the daemons listen on the address of the machine's name.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        raise RuntimeError("this machine's name must resolve to a loopback address in /etc/hosts")
    # A socket's path is short, and munged wants every user able to reach it.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as name, ExitStack() as stack:
        os.chmod(name, 0o711)
        slurm = Slurm(Path(name), stack)
        slurm.start_munge()
        slurm.start("controller", "slurmctld", "-D")
        for node in ("one", "two"):
            slurm.start(node, "slurmd", "-D", "-N", node)
        wait_until(lambda: slurm.run("sinfo", "--noheader", "--format=%D %T") == "2 idle\n")
        stack.callback(slurm.cancel_all)
        yield slurm
