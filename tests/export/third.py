"""An uploaded op, y = x / 3, whose results depend on the floating-point mode."""

from ctypes import c_double, c_long

from harness.exported import Exported
from harness.uploads import negation, negator, put

LOOP = "for (long i = 0; i < n; i++) y[i] = x[i] / 3;"


def add_op(daemon, name="thirds", body=LOOP, **fields):
    put(daemon, f"/ops/{name}", negation(body, dtypes=["f64"], **fields))


def add_winner(daemon, win, name, body=LOOP, head="", op="thirds", n=64, **fields):
    put(daemon, f"/kernels/{name}", negator(op, body, head, **fields))
    win(daemon, name, op=op, n=n)


def export(daemon, folder, kernel, n=64):
    return Exported(daemon, folder, op="thirds", n=n, kernel=kernel, name="third")


def call(function, values):
    y = (c_double * len(values))()
    function(c_long(len(values)), (c_double * len(values))(*values), y)
    return list(y)
