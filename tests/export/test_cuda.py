"""Exported CUDA. Winners come from the emulator. nvcc builds the files; and for kernels with no
barrier, the host function is run on the CPU against serial_cuda/."""

import ctypes
import re
from ctypes import c_float, c_long
from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.emulator import KERNELS, TOOLKIT, emulated, needs_toolkit
from harness.exported import Exported, run, symbols_of

pytestmark = needs_toolkit
needs_nvcc = pytest.mark.skipif(not (TOOLKIT / "bin" / "nvcc").exists(), reason="no nvcc")
SERIAL = Path(__file__).parent / "serial_cuda"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    with Daemon(folder, "--kernels", KERNELS, env=emulated(devices=1)) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def fir(node, win, tmp_path_factory):
    win(node, "fir_constant", op="fir", n=40)
    win(node, "fir_staged", {"passes": 2}, op="fir", n=400)
    return Exported(node, tmp_path_factory.mktemp("fir"), op="fir", shapes="all")


def build(exported):
    library = exported.build(f"-L{TOOLKIT}/lib64", programs=TOOLKIT / "bin")
    assert symbols_of(library) == [exported.symbol, f"{exported.symbol}_work_bytes"]


@needs_nvcc
def test_a_users_kernels_build_with_nvcc(fir):
    assert " -arch=sm_90 " in fir.command
    build(fir)


def test_the_host_function_launches_the_nearest_winner(fir):
    folder = fir.path.parent
    text = re.sub(r"extern __shared__ (\w+ \w+)\[\]", r"static \1[1 << 16]", fir.text)
    (folder / "serial.cpp").write_text(text)
    run(f"g++ -std=c++17 -shared -fPIC -I'{SERIAL}' serial.cpp -o serial.so", folder)
    library = ctypes.CDLL(str(folder / "serial.so"))
    taps = [1, -2, 3, 5]
    for n, work_bytes in (0, 0), (1, 0), (40, 0), (101, 0), (163, 4 * 163), (400, 4 * 400):
        assert library.hone_fir_work_bytes(c_long(n)) == work_bytes
        x, y = [i * i % 7 for i in range(n + 3)], (c_float * (n + 1))(*[1] * (n + 1))
        inputs = (c_float * 4)(*taps), (c_float * len(x))(*x)
        work = ctypes.create_string_buffer(work_bytes)
        assert library.hone_fir(c_long(n), c_float(3), *inputs, y, work, None) == 0
        assert list(y) == [1 + 3 * sum(map(int.__mul__, taps, x[i:])) for i in range(n)] + [1]
        assert any(work.raw) == (work_bytes > 0)
    assert library.hone_fir(c_long(1 << 40), c_float(3), *inputs, y, work, None) != 0


@needs_nvcc
def test_built_in_gemm_builds_with_nvcc(node, win, tmp_path):
    win(node, "gemm_cuda_tile", op="gemm", n=16)
    exported = Exported(node, tmp_path, op="gemm", n=16, name="product")
    assert "For shapes that none of those can take: gemm_cuda_" in exported.heading
    build(exported)
