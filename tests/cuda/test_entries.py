"""Launches of templates, in clusters and with tensor maps: tuned, judged and exported."""

import json
from ctypes import c_long

import hone
import numpy
import pytest
from export.cases import Buffer
from export.emulated import Emulated
from harness.command import Command
from harness.daemon import BUILD, Daemon
from harness.emulator import KERNELS, TOOLKIT, emulated, needs_toolkit, only
from harness.exported import Exported

pytestmark = needs_toolkit

FOLDER = KERNELS / "twice_2d"
MANIFEST = json.loads((FOLDER / "twice_tma.json").read_text())
SOURCE = (FOLDER / "twice_tma.cu").read_text()
PROBLEM = {"op": "twice_2d", "m": 11, "n": 100}


def trial(daemon, n=100, **knobs):
    fields = {"kernels": "twice_tma", "knobs": knobs, "samples": 1, "store": False}
    return daemon.trials(daemon.bench(**PROBLEM | {"n": n}, **fields)["id"])[0]


def upload(daemon, source=SOURCE, launch=None, **fields):
    launches = [MANIFEST["launches"][0] | (launch or {})]
    body = MANIFEST | {"name": "sent", "launches": launches, "files": {"twice_tma.cu": source}}
    return daemon.request(
        "PUT", "/kernels/sent", body | fields, Authorization=f"Bearer {daemon.token}"
    )


@pytest.fixture(scope="module")
def exported(node, tmp_path_factory):
    knobs = {"rows": [8, 16], "swizzle": [0, 128]}
    result = node.tune(**PROBLEM, kernels="twice_tma", knobs=knobs, samples=1)
    assert result["counts"] == {"ok": 4}
    return Exported(node, tmp_path_factory.mktemp("exported"), **PROBLEM)


def test_a_winner_is_offered_only_where_tma_can_take_the_rows(node, exported):
    assert node.get("/best", op="twice_2d", n=64)["match"] == "nearest"
    node.expect(404, "GET", "/best?op=twice_2d&n=65")


def test_the_exported_function_maps_the_stride_that_it_is_given(exported):
    function, (m, n, ldx) = Emulated(exported, 2), (19, 36, 48)
    x, y = numpy.arange(m * ldx, dtype="f4"), numpy.zeros(m * n, dtype="f4")
    function(c_long(m), c_long(n), x, c_long(ldx), y)
    assert (y.reshape(m, n) == 2 * x.reshape(m, ldx)[:, :n]).all()
    assert function.launched == ["tiles::twice<T, ROWS>"]
    with pytest.raises(AssertionError):
        function(c_long(m), c_long(n), Buffer("f", x), c_long(ldx), y)  # It is not aligned.
    assert function.launched == []


@pytest.mark.skipif(not (TOOLKIT / "bin" / "nvcc").exists(), reason="no nvcc")
def test_the_exported_file_builds_with_nvcc(exported):
    assert exported.build(f"-L{TOOLKIT}/lib64", programs=TOOLKIT / "bin").exists()


@pytest.mark.parametrize(
    ("knobs", "status", "cause"),
    [
        ({"fault": 1}, "crash", "a read of shared memory that"),
        ({"fault": 2}, "crash", "an mbarrier's phase never ends"),
        ({"fault": 3}, "wrong", "y[1][0]"),
        ({"pair": 3}, "launch_error", "its grid is 4 in x, which its cluster of 3 does not divide"),
        ({"pair": 16}, "launch_error", "its cluster is 16 in x, and a GPU takes 1 to 8"),
        ({"swizzle": 64}, "launch_error", "box is 128 bytes wide"),
        ({"swizzle": 48}, "launch_error", "swizzle is 48"),
        ({"rows": 264}, "launch_error", "box has a side of 264"),
        ({"n": 101}, "launch_error", "rows are 420 bytes apart"),
    ],
)
def test_a_mistake_is_named(node, knobs, status, cause):
    before = node.trace.read_text().count("cuLaunchKernelEx")
    found = trial(node, **knobs)
    assert (found["status"], cause in found["message"]) == (status, True), found["message"]
    assert (node.trace.read_text().count("cuLaunchKernelEx") == before) == (
        status == "launch_error"
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"launch": {"entry": "tiles::twice<T, {row}>"}}, 'did you mean "rows"'),
        ({"launch": {"entry": "tiles::twice<T, {pair}>"}}, 'take it out of "runtime"'),
        ({"launch": {"entry": "twice(); //"}}, "must be a function's name"),
        ({"launch": {"entry": "thrice<T, {rows}>"}}, "no __global__ function thrice<T, ROWS>"),
        ({"launch": {"args": ["x", "y", "pair"]}}, "is launched with (float *x"),
        ({"launch": {"args": [{"tensor_map": "n", "box": [8]}]}}, "unknown buffer"),
        ({"launch": {"args": [{"tensor_map": "x", "box": [8]}]}}, "each of the 2 axes of x"),
        ({"op": "gemm", "launch": {"args": [{"tensor_map": "a", "box": [8, 8]}]}}, '"align"'),
    ],
)
def test_a_bad_launch_is_refused(node, changes, cause):
    reply = upload(node, **changes)
    assert (reply.status, cause in reply.json["error"]["message"]) == (400, True), reply.text


def test_the_real_nvrtc_lowers_names_and_an_older_card_is_refused(tmp_path):
    """The emulated driver cannot load a real cubin, so a trial that gets so far was found fit."""
    libraries = only(tmp_path / "lib", "libcuda.so.1")
    with Daemon(tmp_path, "--kernels", KERNELS, env=emulated(libraries, devices=1)) as daemon:
        found = trial(daemon)
        assert "CUDA_ERROR_NO_BINARY_FOR_GPU" in found["message"]
        assert found["readings"]["registers"] > 0
        unused = {"entry": "absent<{rows}>", "if": "n == 4", "grid": [1], "block": [1]}
        launches = [*MANIFEST["launches"], unused]
        assert upload(daemon, launches=launches).status == 201
        broken = upload(
            daemon,
            "#include <stdint.h>\n#include <cuda/ptx>\n__device__ int x = undeclared;\n" + SOURCE,
        )
        assert 'identifier "undeclared" is undefined' in broken.json["error"]["message"]
        assert "1 error detected" in broken.json["error"]["message"]
        message = upload(daemon, launch={"entry": "twise"}).json["error"]["message"]
        assert 'no __global__ function twise (error: identifier "twise" is undefined)' in message
        assert "did you mean twice?" in message
    with Daemon(tmp_path, "--kernels", KERNELS, env=emulated(devices=1, capability=80)) as daemon:
        assert (
            "a tensor map needs sm_90 or later, and this GPU is sm_80" in trial(daemon)["message"]
        )


def test_the_commands_and_python_take_all_three(node, tmp_path):
    """The knob R has the name of the template's own parameter."""
    source = SOURCE.replace("Rows", "R").replace(
        "int pair)\n{", "int m, int n)\n{\nconst int pair = 2;"
    )
    (tmp_path / "old.cu").write_text(source)
    (tmp_path / "new.cu").write_text(source.replace("2 * in[", "3 * in["))
    command = Command(BUILD, tmp_path, {"HONE_URL": node.url, "HONE_TOKEN": node.token})
    flags = ["--call", "void twice(const float x[m][n], float y[m][n], int m, int n)"]
    flags += ["--set", "m=9,n=40", "--flag=-DFAULT=0", "--flag=-DSWIZZLE=128", "--cluster", 2]
    flags += ["--grid", "ceil_div(n, 64) * 2,ceil_div(m, 8)", "--block", 64, "--shared", 2056]
    flags += ["--tensor-map", "x=8,32", "--swizzle", "x=128", "--tensor-map", "y=8,32"]
    knobs = ["--entry", "tiles::twice<float, {R}>", "--knob", "R=8", "--samples", 1]
    command("tune", "old.cu", *flags, *knobs, "-o", "tuned.cu")
    assert "cuTensorMapEncodeTiled" in (tmp_path / "tuned.cu").read_text()
    entry = ["--entry", "tiles::twice<float, 8>"]
    done = command("compare", "old.cu", "new.cu", *flags, *entry, status=1)
    assert done.stdout.startswith("wrong: new.cu: y[")

    x = numpy.arange(9 * 40, dtype="f4").reshape(9, 40)
    tuned = hone.tune(
        source,
        [x, 0 * x, 9, 40],
        {"R": [8], "SWIZZLE": [128, 0], "FAULT": [3]},
        entry="tiles::twice<float, {R}>",
        language="cuda",
        grid=[2, "ceil_div(m, R)"],
        block=64,
        cluster=2,
        shared_bytes="256 * R + 8",
        tensor_maps={"x": {"box": ["R", 32], "swizzle": "SWIZZLE"}, "y": {"box": ["R", 32]}},
        answer=[None, 2 * x, None, None],
        samples=1,
        client=hone.Client(node.url, token=node.token),
    )
    assert {each.config["SWIZZLE"]: each.status for each in tuned.trials} == {128: "wrong", 0: "ok"}
