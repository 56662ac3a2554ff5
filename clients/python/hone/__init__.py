"""A client of honed, the kernel autotuning daemon.

tuned = hone.tune(source, [n, x, y], {"TILE": [16, 32, 64]})
tuned = hone.tune(function, [x], {"block": [64, 256]})
client = hone.Client()
client.bench("gemm", n=[64, 128]).plot("gemm.png")
client.best("gemm", n=64).time_us
c = client.kernel("gemm", n=64)(a, b)
"""

from hone.autotuning import autotune
from hone.client import Client
from hone.errors import (
    CompileError,
    HoneError,
    JobFailed,
    NotFound,
    ReferenceFailed,
    Unauthorized,
    Unreachable,
)
from hone.private import connect
from hone.racing import race
from hone.results import Best, Fit, Imported, Job, Measured, Progress, Result, Trial, Upload
from hone.tuning import tune

__version__ = "0.2.0"

__all__ = [
    "Best",
    "Client",
    "CompileError",
    "Fit",
    "HoneError",
    "Imported",
    "Job",
    "JobFailed",
    "Measured",
    "NotFound",
    "Progress",
    "ReferenceFailed",
    "Result",
    "Trial",
    "Unauthorized",
    "Unreachable",
    "Upload",
    "autotune",
    "connect",
    "race",
    "tune",
]
