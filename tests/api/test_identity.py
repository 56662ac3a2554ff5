"""Which CPUs share winners, and what becomes of the winners that have a CPU's former name."""

import os
import re
import sqlite3
from contextlib import closing

import pytest
from harness import winners
from harness.daemon import wait_until

CPUS = sorted(os.sched_getaffinity(0))
QUICK = {"op": "copy", "kernels": "copy_plain", "strategy": "default", "samples": 1}


def cpu_of(daemon):
    return daemon.get("/provenance")["devices"][0]


def topology_file(folder, *cores):
    """Each core is (its CPU's number, the KiB of its L1, the KiB of its L2)."""

    def element(kind, cpus, attributes="", inside=""):
        mask = sum(1 << cpu for cpu in cpus)
        words = ",".join(f"0x{mask >> at & 0xFFFFFFFF:08x}" for at in range(992, -1, -32))
        sets = f'cpuset="{words}" complete_cpuset="{words}" nodeset="0x1" complete_nodeset="0x1"'
        return f'<object type="{kind}" {sets} {attributes}>\n{inside}</object>\n'

    cpus = [cpu for cpu, _, _ in cores]
    body = element("NUMANode", cpus, 'os_index="0"')
    for cpu, *sizes in cores:
        text = element("Core", [cpu], inside=element("PU", [cpu], f'os_index="{cpu}"'))
        for level, kib in enumerate(sizes, 1):
            cache = f'cache_size="{kib << 10}" depth="{level}" cache_type="0"'
            text = element(f"L{level}Cache", [cpu], cache, text)
        body += text
    file = folder / "topology.xml"
    machine = element("Machine", cpus, inside=body)
    file.write_text(f'<?xml version="1.0"?>\n<topology version="2.0">\n{machine}</topology>\n')
    return str(file)


@pytest.fixture
def two_cores(honed):
    if honed.get("/devices")["devices"][0]["cores"] < 2:
        pytest.skip("needs two cores")


def test_cores_that_share_a_cache_differ_from_those_that_do_not(start_daemon, two_cores):
    def identity(machine):
        return cpu_of(start_daemon(env={"HWLOC_SYNTHETIC": machine}))["identity"]

    assert identity("l3:1(size=32MiB) core:2 pu:1").endswith(", 2 cores, L3 1x32M")
    assert identity("l3:2(size=32MiB) core:1 pu:1").endswith(", 2 cores, L3 2x32M")


def test_performance_and_efficiency_cores_differ(start_daemon, two_cores, tmp_path):
    file = topology_file(tmp_path, (CPUS[0], 48, 1280), (CPUS[1], 32, 2048))
    env = {"HWLOC_XMLFILE": file, "HWLOC_THISSYSTEM": "1"}
    for cpus, ending in [
        (CPUS[0], "1 cores, L1 1x48K, L2 1x1280K"),
        (CPUS[1], "1 cores, L1 1x32K, L2 1x2M"),
        (f"{CPUS[0]},{CPUS[1]}", "2 cores, L1 1x48K+1x32K, L2 1x2M+1x1280K"),
    ]:
        assert cpu_of(start_daemon("--cpus", cpus, env=env))["identity"].endswith(ending)


def rename_in_store(daemon, name, max_threads):
    daemon.stop()
    with closing(sqlite3.connect(daemon.state / "hone.db")) as database, database:
        database.execute("UPDATE winner_keys SET device = ?, max_threads = ?", (name, max_threads))
    daemon.start()


def test_a_topology_file_changes_neither_the_cpus_nor_the_winners(start_daemon, honed, tmp_path):
    file = topology_file(tmp_path, (0, 1, 2), (1, 1, 2))
    daemon = start_daemon("--cpus", CPUS[-1], env={"HWLOC_XMLFILE": file})
    assert cpu_of(daemon)["identity"] == cpu_of(start_daemon("--cpus", CPUS[-1]))["identity"]
    daemon.tune(n=8, **QUICK)
    assert os.sched_getaffinity(daemon.worker_pid()) == {CPUS[-1]}
    whole = honed.get("/devices")["devices"][0]
    if len(CPUS) == whole["cores"] == os.cpu_count():  # Version 0.1 then counted them all.
        rename_in_store(daemon, f"{whole['model']}, {whole['cores']} cores", whole["cores"])
        assert daemon.get("/best", op="copy", n=8)["match"] == "exact"


def test_winners_with_the_former_name_are_served(start_daemon):
    daemon = start_daemon()
    cpu = daemon.get("/devices")["devices"][0]
    former = f"{cpu['model']}, {cpu['cores']} cores"
    daemon.tune(n=8, **QUICK)
    best = daemon.get("/best", op="copy", n=8)
    file = re.sub(rb'"device": ?"[^"]*"', f'"device":"{former}"'.encode(), winners.export(daemon))
    rename_in_store(daemon, former, cpu["cores"])
    assert daemon.get("/best", op="copy", n=8) == best

    importer = start_daemon()
    assert winners.send(importer, file).json["foreign"] == 0
    assert importer.get("/best", op="copy", n=8)["time_us"] == best["time_us"]

    central = start_daemon(env={"HWLOC_SYNTHETIC": "core:1 pu:1"})
    assert winners.send(central, file).json["foreign"] == 1
    node = start_daemon("--upstream", central.url)
    wait_until(lambda: node.request("GET", "/best?op=copy&n=8").status == 200)
