"""A client of honed, the kernel autotuning daemon.

tuned = hone.tune(source, [n, x, y], {"TILE": [16, 32, 64]})
client = hone.Client()
client.bench("gemm", n=[64, 128]).plot("gemm.png")
client.best("gemm", n=64).time_us
c = client.kernel("gemm", n=64)(a, b)
"""

from hone.client import Client
from hone.errors import CompileError, HoneError, JobFailed, NotFound, Unauthorized, Unreachable
from hone.results import Best, Fit, Imported, Job, Measured, Progress, Result, Trial, Upload
from hone.tuning import tune

__version__ = "0.1.0"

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
    "Result",
    "Trial",
    "Unauthorized",
    "Unreachable",
    "Upload",
    "tune",
]
