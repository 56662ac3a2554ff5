"""The commands of docs/your-own-kernel.md, as a reader would paste them."""

import ctypes
import os
import re
import subprocess
import sys

import pytest
from harness.daemon import BUILD, ROOT
from harness.emulator import needs_toolkit
from harness.exported import Exported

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


def test_its_kernel_s_configs_for_several_shapes_share_a_file(node, folder):
    for rows, strip in (10, 16), (2000, 64):
        config = {"means_strips": {"strip": strip, "threads": 1}}
        node.tune(op="means", device="cpu", rows=rows, columns=3, configs=config, samples=1)
    query = {"op": "means", "device": "cpu", "rows": "10..2000", "columns": 3}
    file = Exported(node, folder / "span", **query)
    assert re.findall(r"#define STRIP (\d+)", file.text) == ["16", "64"]
    function = file.load("-Wall")
    for rows in 2, 2000:
        x, mean = (ctypes.c_float * (3 * rows))(*[1, 2, 3] * rows), (ctypes.c_float * 3)()
        function(ctypes.c_long(rows), ctypes.c_long(3), x, mean)
        assert list(mean) == [1, 2, 3]


@needs_toolkit
def test_its_cuda_kernel_is_right(node, folder):
    result = node.tune(op="means", device="cuda:0", rows=70, strategy="default", samples=1)
    assert result["counts"] == {"ok": 1}
