"""The commands of docs/your-own-kernel.md, as a reader would paste them."""

import os
import re
import subprocess
import sys

import pytest
from harness.daemon import BUILD, ROOT
from harness.emulator import needs_toolkit

CALLER = """
import ctypes
x, mean = (ctypes.c_float * 6)(1, 2, 3, 5, 6, 10), (ctypes.c_float * 3)()
ctypes.CDLL("./libmeans.so").column_means(ctypes.c_long(2), ctypes.c_long(3), x, mean)
print(*mean)
"""


@pytest.fixture(scope="module")
def folder(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    page = (ROOT / "docs" / "your-own-kernel.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    path = f"{BUILD / 'bin'}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HONE_URL": node.url, "HONE_TOKEN": node.token}
    subprocess.run(["bash", "-euc", script], cwd=folder, env=env, check=True)
    return folder


def test_the_page_leads_from_a_function_to_a_library(node, folder):
    assert node.get("/best", op="means", device="cpu", rows=1000)["kernel"] == "means_strips"
    assert subprocess.check_output([sys.executable, "-c", CALLER], cwd=folder) == b"3.0 4.0 6.5\n"


@needs_toolkit
def test_its_cuda_kernel_is_right(node, folder):
    result = node.tune(op="means", device="cuda:0", rows=70, strategy="default", samples=1)
    assert result["counts"] == {"ok": 1}
