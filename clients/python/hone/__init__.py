"""A client of honed, the kernel autotuning daemon.

client = hone.Client()
client.bench("gemm", n=[64, 128])
client.best("gemm", n=64).time_us
"""

from hone.client import Client, HoneError
from hone.results import Best, Job, Measured, Result

__all__ = ["Best", "Client", "HoneError", "Job", "Measured", "Result"]
