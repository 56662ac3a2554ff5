"""A provenance has the libraries that a worker loads, and the headers left to the compiler."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness.daemon import Daemon, wait_until
from harness.emulator import emulated, needs_toolkit
from harness.processes import descendants
from harness.uploads import LOOP, negation, negator, put
from harness.winners import as_file, entry, line, send

QUICK = {"op": "neg", "n": 9, "dtype": "f32", "strategy": "exhaustive", "samples": 1}
BY_FACTOR = "for (long i = 0; i < n; i++) y[i] = factor() * x[i];"
BY_SIGN = "for (long i = 0; i < n; i++) y[i] = SIGN x[i];"
RIGHT, WRONG = "#define SIGN -\n", "#define SIGN +\n"
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A folder that compilers may read, with the node's CPATH and LD_LIBRARY_PATH in it."""
    folder = tmp_path_factory.mktemp("shared")
    for name in "cpath", "loader":
        (folder / name).mkdir()
    return folder


@pytest.fixture(scope="module")
def node(tmp_path_factory, shared):
    env = {"CPATH": str(shared / "cpath"), "LD_LIBRARY_PATH": str(shared / "loader")}
    with Daemon(tmp_path_factory.mktemp("node"), "--readable", shared, env=env) as daemon:
        put(daemon, "/ops/neg", negation(dtypes=["f32"]))
        yield daemon


@pytest.fixture
def folder(shared, tmp_path):
    (shared / tmp_path.name).mkdir()
    return shared / tmp_path.name


def trials(daemon, kernels, **fields):
    return daemon.trials(daemon.bench(**QUICK | fields, kernels=kernels)["id"])


def statuses(daemon, kernels, **fields):
    return [trial["status"] for trial in trials(daemon, kernels, **fields)]


def best(daemon, kernel, op="neg"):
    return daemon.get("/best", op=op, n=9, dtype="f32", kernel=kernel)


def provenance(daemon, kernel):
    return daemon.get("/provenance")["devices"][0]["kernels"][kernel]


def build_library(path, source, *flags):
    """Puts a new file there, with the date of the one that it replaces."""
    path.parent.mkdir(exist_ok=True)
    new = path.with_suffix(".new")
    command = ["cc", "-fPIC", "-xc", "-", "-xnone", "-o", new, *flags]
    command += ["-c"] if path.suffix == ".a" else ["-shared", f"-Wl,-soname,{path.name}"]
    subprocess.run(command, input=source, text=True, check=True)
    if path.suffix == ".a":
        subprocess.run(["ar", "rcD", f"{new}.a", new], check=True)
        new = Path(f"{new}.a")
    os.utime(new, (1e9, 1e9))
    new.rename(path)


def factor(value):
    return f"int factor(void) {{ return {value}; }}"


def user_of(name, folder, **fields):
    flags = ["-L", str(folder), f"-Wl,--enable-new-dtags,-rpath,{folder}"]
    fields = {"flags": flags, "link": [name], "library": True} | fields
    return negator("neg", BY_FACTOR, "int factor(void);", **fields)


@pytest.mark.parametrize("file", ["libsame.so", "libsame.a"])
def test_a_library_is_known_by_its_content_and_not_its_date_and_size(node, folder, file):
    library = folder / file
    build_library(library, factor(-1))
    put(node, "/kernels/linked", user_of("same", folder))
    assert statuses(node, "linked") == ["ok"]
    measured_with, size = best(node, "linked")["measured_with"], library.stat().st_size
    assert file in measured_with["libraries"]
    library.touch()
    assert provenance(node, "linked") == measured_with
    build_library(library, factor(-2))
    assert library.stat().st_size == size
    assert wait_until(lambda: best(node, "linked")["stale"]) == "a library changed"
    assert statuses(node, "linked") == ["wrong"]  # though the worker had the old one loaded


def slow_to_load(hold):
    wait = f'while (access("{hold}", F_OK) == 0) usleep(1000);'
    return f"#include <unistd.h>\n__attribute__((constructor)) static void load(void) {{ {wait} }}"


def test_no_request_waits_for_a_library_that_is_slow_to_load(node, folder):
    library, hold = folder / "libslow.so", folder / "hold"
    build_library(library, factor(-1))
    put(node, "/kernels/slow", user_of("slow", folder))
    put(node, "/kernels/prompt", negator("neg"))
    assert statuses(node, ["slow", "prompt"]) == ["ok", "ok"]
    hold.touch()
    build_library(library, slow_to_load(hold) + factor(-1))
    with ThreadPoolExecutor(12) as pool:
        asked = [
            pool.submit(node.get, "/best", op="neg", n=n, dtype="f32", kernel="slow")
            for n in [9, 10] * 5
        ]
        listed = pool.submit(node.get, "/winners", stale="true")
        time.sleep(0.3)
        try:
            # This changes the index, and with a cold cache it takes no hint from the slow kernel.
            assert statuses(node, "prompt", cache="cold") == ["ok"]
            for _ in range(20):
                assert best(node, "prompt")["kernel"] == "prompt"
            assert not any(each.done() for each in asked)
        finally:
            hold.unlink()
        assert {each.result()["stale"] for each in asked} == {"a library changed"}
        assert "winners" in listed.result()


def test_no_writer_waits_for_an_import_that_must_probe_a_library(node, folder):
    library, hold = folder / "libheld.so", folder / "hold"
    build_library(library, factor(-1))
    put(node, "/kernels/held", user_of("held", folder))
    new, stored, other = (line(node, "neg", {"n": n}, entry("held")) for n in (701, 702, 703))
    assert send(node, as_file([stored])).status == 200
    hold.touch()
    build_library(library, slow_to_load(hold) + factor(-1))
    with ThreadPoolExecutor() as pool:
        merged = pool.submit(send, node, as_file([new, stored]))
        time.sleep(0.3)
        try:
            assert pool.submit(send, node, as_file([other])).result(10).status == 200
            assert not merged.done()
        finally:
            hold.unlink()
    assert json.loads(merged.result().text) == {"added": 1, "replaced": 0, "kept": 1, "foreign": 0}


def test_the_library_that_counts_is_the_one_that_the_loader_takes(node, shared, folder):
    build_library(folder / "libtaken.so", factor(-1))
    put(node, "/kernels/taken", user_of("taken", folder))
    assert statuses(node, "taken") == ["ok"]
    build_library(shared / "loader" / "libtaken.so", factor(1))
    assert wait_until(lambda: best(node, "taken")["stale"]) == "a library changed"
    assert statuses(node, "taken") == ["wrong"]


def test_the_libraries_of_a_library_count_and_so_do_those_in_the_flags(node, folder):
    build_library(folder / "libinner.so", "int inner = -1;")
    flags = [f"-L{folder}", f"-Wl,-rpath,{folder}"]
    build_library(folder / "libouter.so", "extern int inner;" + factor("inner"), *flags, "-linner")
    put(node, "/kernels/outer", user_of("", folder, link=[], flags=[*flags, "-l", "outer"]))
    assert statuses(node, "outer") == ["ok"]
    build_library(folder / "libinner.so", "int inner = -2;")
    assert wait_until(lambda: best(node, "outer")["stale"]) == "a library changed"


def test_kernels_whose_libraries_have_one_name_each_get_their_own(node, folder):
    for name, value in ("first", -1), ("second", 1):
        build_library(folder / name / "libtwin.so", factor(value))
        put(node, f"/kernels/{name}", user_of("twin", folder / name))
    assert [statuses(node, name) for name in ("first", "second")] == [["ok"], ["wrong"]]


def test_a_library_that_hangs_as_it_loads_does_not_hold_up_a_stop(folder, tmp_path):
    hang = "int pause(void); __attribute__((constructor)) static void hang(void) { pause(); }"
    build_library(folder / "libhangs.so", factor(-1) + hang)
    with ThreadPoolExecutor() as pool, Daemon(tmp_path, "--readable", folder) as daemon:
        put(daemon, "/ops/neg", negation(dtypes=["f32"]))
        pool.submit(put, daemon, "/kernels/hangs", user_of("hangs", folder))
        wait_until(lambda: "hone-worker" in descendants(daemon.process.pid).values())
        stopped_s = time.monotonic()
    assert time.monotonic() - stopped_s < 12  # The probe's own limit is 20 s.


def test_the_built_in_rivals_say_what_they_are(node):
    accounts = {"gemm_openblas": "OpenBLAS 0.", "gemm_blis": "BLIS "}
    kernels = node.get("/provenance")["devices"][0]["kernels"]
    if not accounts.keys() <= kernels.keys():
        pytest.skip("OpenBLAS or BLIS is not installed")
    for name, start in accounts.items():
        account = kernels[name]["libraries"].split(";")[0]
        assert account.startswith(start)
        assert account.split(" kernels, ")[1] in ("OpenMP", "pthreads", "no threads")


OPENBLAS = """static int count = 64;
void openblas_set_num_threads(int threads) { count = %s; }
int openblas_get_num_threads(void) { return count; }
int factor(void) { return -1; }"""


@needs_two_cores
@pytest.mark.parametrize(
    ("taken", "knobs", "expected"),
    [
        ("threads", {"threads": [1, 2]}, ["ok", "ok"]),
        ("1", {"threads": [1, 2]}, ["ok", "launch_error"]),
        ("2", {"threads": [1, 2]}, ["launch_error", "ok"]),
        ("1", {}, ["ok"]),
    ],
)
def test_a_rival_that_does_not_take_its_thread_count_is_refused(
    node, folder, taken, knobs, expected
):
    build_library(folder / "librival.so", OPENBLAS % taken)
    put(node, "/kernels/rival", user_of("rival", folder, knobs=knobs))
    found = sorted(trials(node, "rival"), key=lambda trial: json.dumps(trial["config"]))
    assert [trial["status"] for trial in found] == expected
    for trial in found:
        assert trial["status"] == "ok" or "did not take its thread count" in trial["message"]


PASTED = """#define TEXT(name) #name
#define HEADER(way) TEXT(way.h)
#include HEADER(WAY)"""


@pytest.mark.parametrize(
    ("head", "flags"),
    [
        ("#include <outer.h> // WAY", ["-isystem", "{}"]),
        ("#include NAME // WAY", ["-I{}", '-DNAME="outer.h"']),
        (PASTED, ["-I{}"]),
        ("#include <{}/outer.h> // WAY", []),
    ],
)
def test_a_header_that_is_left_to_the_compiler_is_in_the_provenance(node, folder, head, flags):
    (folder / "outer.h").write_text('#include "sign.inc"\n')
    (folder / "sign.inc").write_text(RIGHT)
    fields = {"flags": [flag.format(folder) for flag in flags], "knobs": {"way": ["outer"]}}
    put(node, "/kernels/left", negator("neg", BY_SIGN, head.format(folder), **fields))
    assert statuses(node, "left") == ["ok"]
    (folder / "sign.inc").write_text(RIGHT)
    (folder / "notes.txt").write_text("not a header")
    assert provenance(node, "left") == best(node, "left")["measured_with"]
    (folder / "sign.inc").write_text(WRONG)
    assert wait_until(lambda: best(node, "left")["stale"]) == "the kernel's source changed"
    assert statuses(node, "left") == ["wrong"]


def test_a_header_that_appears_earlier_on_the_path_takes_effect(node, shared, folder):
    (shared / "cpath" / "shadowed.h").write_text(RIGHT)
    kernel = negator("neg", BY_SIGN, "#include <shadowed.h>", flags=[f"-I{folder}"])
    put(node, "/kernels/shadowed", kernel)
    assert statuses(node, "shadowed") == ["ok"]
    (folder / "shadowed.h").write_text(WRONG)
    assert wait_until(lambda: best(node, "shadowed")["stale"])
    assert statuses(node, "shadowed") == ["wrong"]


def test_a_references_header_is_in_the_provenance(node, shared):
    header = shared / "cpath" / "of_reference.h"
    header.write_text(RIGHT)
    op = negation(BY_SIGN, dtypes=["f32"])
    op["files"]["reference.c"] = "#include <of_reference.h>\n" + op["files"]["reference.c"]
    put(node, "/ops/signed_neg", op)
    put(node, "/kernels/for_signed", negator("signed_neg", LOOP))
    assert statuses(node, "for_signed", op="signed_neg") == ["ok"]
    header.write_text(WRONG)
    assert wait_until(lambda: best(node, "for_signed", "signed_neg")["stale"])
    assert statuses(node, "for_signed", op="signed_neg") == ["wrong"]


@needs_toolkit
def test_a_cuda_kernels_header_is_in_the_provenance(start_daemon, folder):
    daemon = start_daemon("--readable", folder, env=emulated(devices=1))
    put(daemon, "/ops/neg", negation(dtypes=["f32"]))
    (folder / "sign.h").write_text(RIGHT)
    source = f'#include H\nextern "C" __global__ void neg(long n, const T *x, T *y) {{ {BY_SIGN} }}'
    launches = [{"entry": "neg", "grid": [1], "block": [1]}]
    kernel = {"op": "neg", "device": "cuda", "source": "k.cu", "files": {"k.cu": source}}
    flags = ["-I", str(folder), "-DH=<sign.h>"]
    put(daemon, "/kernels/gpu", kernel | {"launches": launches, "flags": flags})
    assert statuses(daemon, "gpu") == ["ok"]
    (folder / "sign.h").write_text(WRONG)
    assert wait_until(lambda: best(daemon, "gpu")["stale"]) == "the kernel's source changed"
    assert statuses(daemon, "gpu") == ["wrong"]
