"""A node that has no toolkit, but only pip's wheels. They are laid out here from the toolkit's
headers and the emulator's libraries."""

import shutil
import subprocess

import pytest
from harness.emulator import EMULATOR, TOOLKIT, emulated, needs_toolkit, only

pytestmark = needs_toolkit

# The folders under nvidia/ that hold NVRTC, the runtime's headers, and cuBLAS.
LAYOUTS = {12: ("cuda_nvrtc", "cuda_runtime", "cublas"), 13: ("cu13", "cu13", "cu13")}


def install_wheels(site, major):
    """As in PyTorch's set of wheels, there is no libcublas.so, and no crt/ or nv/ of headers."""
    nvrtc, runtime, cublas = (site / "nvidia" / name for name in LAYOUTS[major])
    for folder in nvrtc / "lib", runtime / "include", cublas / "include", cublas / "lib":
        folder.mkdir(parents=True, exist_ok=True)
    for header in (TOOLKIT / "include").glob("*.h*"):
        home = cublas if header.name.startswith("cublas") else runtime
        shutil.copy(header, home / "include")
    shutil.copytree(EMULATOR, nvrtc / "lib", dirs_exist_ok=True)
    for library in EMULATOR.glob("libcublas*"):
        shutil.copy(library, cublas / "lib")


@pytest.mark.parametrize("major", LAYOUTS)
def test_nvrtc_and_cublas_are_found_in_pythons_packages(start_daemon, tmp_path, major):
    if f"libnvrtc.so.{major} ".encode() in subprocess.check_output(["/sbin/ldconfig", "-p"]):
        pytest.skip("the loader finds an installed NVRTC first")
    site = tmp_path / "site packages"
    install_wheels(site, major)
    env = emulated(only(tmp_path / "lib", "libcuda.so.1"), devices=1, cuda_version=1000 * major)
    daemon = start_daemon(env=env | {"PYTHONPATH": str(site), "CUDA_HOME": str(tmp_path / "none")})
    tools = {tool["name"]: tool["path"] for tool in daemon.get("/devices")["devices"][1]["tools"]}
    assert tools["NVRTC"] == f"{site}/nvidia/{LAYOUTS[major][0]}/lib/libnvrtc.so.{major}"
    assert all(path.startswith(str(site)) for path in tools["CUDA headers"].split(":"))
    kernels = ["gemm_cublas", "gemm_cuda_naive"]
    result = daemon.tune(op="gemm", n=8, kernels=kernels, strategy="default", samples=1)
    assert result["counts"] == {"ok": 2}, daemon.trials(result["job"])
