"""A user's op with a constant argument, which its kernel packs."""

import json
import shutil

import hone
import numpy
import pytest


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        (1, "wrong", "y[99]"),
        (2, "wrong", "pack wrote out of bounds"),
        (3, "crash", ""),
        (4, "wrong", ""),
    ],
)
def test_a_fault_in_the_packing_is_the_kernel_s(honed, fault, status, cause):
    result = honed.tune(op="lookup", n=100, knobs={"fault": fault}, samples=1)
    assert result["counts"] == {status: 1}
    assert cause in result["message"]


def test_packing_is_not_timed_and_is_exported(honed):
    assert honed.tune(op="lookup", n=64, samples=5)["best"]["time_us"] < 2500
    lookup = hone.Client(honed.url).kernel("lookup", n=64)
    assert "void hone_winner_pack(long n, const float *table, void *packed)" in lookup.source
    for n in 1, 37, 64:
        table, x = numpy.arange(2 * n, dtype="f4").reshape(2, n)
        wanted = (table + x).tolist()
        assert lookup(table, x).tolist() == wanted
        packed = lookup.pack(table=table)
        table[:] = 0
        assert packed(x=x).tolist() == wanted
    with pytest.raises(ValueError, match="x"):
        packed(x=x[1:])
    with pytest.raises(TypeError, match="are: table"):
        lookup.pack(x=x)


@pytest.mark.parametrize(
    ("constant", "cause"),
    [
        ([], "constant"),
        (["y"], "y is neither"),
        (["tabel"], "tabel"),
        (["table"], "n, which is not constant"),
    ],
)
def test_what_cannot_be_constant_is_refused(start_daemon, span_kernels, tmp_path, constant, cause):
    kernels = shutil.copytree(span_kernels / "lookup", tmp_path / "kernels")
    op = json.loads((kernels / "op.json").read_text())
    (kernels / "op.json").write_text(json.dumps(op | {"constant": constant}))
    listing = start_daemon("--kernels", kernels).get("/kernels")
    assert "reversed" not in [kernel["name"] for kernel in listing["kernels"]]
    assert cause in json.dumps(listing["not_loaded"]).replace("\\", "")
