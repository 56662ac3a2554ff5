"""The commands of docs/your-own-kernel.md, as a reader would paste them."""

import os
import re
import subprocess
import sys

from harness.daemon import BUILD, ROOT

CALLER = """
import ctypes
x, mean = (ctypes.c_float * 6)(1, 2, 3, 5, 6, 10), (ctypes.c_float * 3)()
ctypes.CDLL("./libmeans.so").column_means(ctypes.c_long(2), ctypes.c_long(3), x, mean)
print(*mean)
"""


def test_the_page_leads_from_a_function_to_a_library(honed, tmp_path):
    page = (ROOT / "docs" / "your-own-kernel.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    path = f"{BUILD / 'bin'}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HONE_URL": honed.url, "HONE_TOKEN": honed.token}
    subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=env, check=True)
    assert honed.get("/best", op="means", device="cpu", rows=1000)["kernel"] == "means_strips"
    assert subprocess.check_output([sys.executable, "-c", CALLER], cwd=tmp_path) == b"3.0 4.0 6.5\n"
