"""A winner in Python leaves its arithmetic alone, and gets what its op promises."""

import math
import subprocess
import sys
from pathlib import Path

import hone
import numpy
import pytest
from harness.uploads import LOOP, negation, negator, put
from numpy.testing import assert_array_equal


def tuned(daemon, client, name, op, body=LOOP, **fields):
    put(daemon, f"/ops/{name}", op)
    put(daemon, f"/kernels/{name}_kernel", negator(name, body, **fields))
    client.bench(name, n=64, dtype="f64", strategy="default", samples=1)
    return client.kernel(name, n=64, dtype="f64")


@pytest.mark.parametrize(
    ("name", "flags", "compiler"),
    [("fast", ["-ffast-math"], "cc"), ("plain", [], "cc -ffast-math")],
)
def test_fast_math_does_not_flush_the_processes_subnormals(
    daemon, client, monkeypatch, name, flags, compiler
):
    monkeypatch.setenv("CC", compiler)
    least = math.ulp(0.0)
    negate = tuned(daemon, client, f"negate_{name}", negation(dtypes=["f64"]), flags=flags)
    assert (least + least).hex() == "0x0.0000000000002p-1022"
    assert_array_equal(negate(numpy.arange(5.0)), -numpy.arange(5.0))


def test_arrays_are_aligned_as_the_op_promises(daemon, client):
    op = negation(dtypes=["f64"])
    for arg in op["args"][1:]:
        arg["align"] = 256
    body = f"if (((unsigned long)x | (unsigned long)y) % 256 == 0) {LOOP}"
    negate = tuned(daemon, client, "negate_aligned", op, body)
    assert "The caller must align x to 256 bytes" in negate.source
    for start in 0, 1:
        x, y = numpy.arange(9.0)[start:], numpy.zeros(9)[start:]
        assert negate(x, y=y) is y
        assert_array_equal(y, -x)
        assert_array_equal(negate(x), -x)


def test_a_noexec_temporary_folder_is_named_as_the_cause(tmp_path):
    mount = 'mount -t tmpfs -o noexec none "$0" && XDG_CACHE_HOME="$0" TMPDIR="$0" exec "$@"'
    on_noexec = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if subprocess.run([*on_noexec, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    source = "/*\n *   cc -shared -o libf.so f.c\n */\nvoid f(void) {}"
    script = f"import hone.build; hone.build.load({source!r})"
    done = subprocess.run(
        [*on_noexec, sys.executable, "-Bc", script],
        cwd=Path(hone.__file__).parents[1],
        capture_output=True,
        text=True,
        check=False,
    )
    assert f"as {tmp_path} is mounted noexec: set TMPDIR" in done.stderr
