"""Our kernels' defaults under compute-sanitizer, which follows the daemon into its workers."""

import os
import re
import shutil
import signal
from pathlib import Path

from harness.daemon import Daemon

from gpu.plan import Plan
from gpu.verify import cuda_kernels, run_defaults

CANARY = Path(__file__).parent / "canary"
CANARY_FAULTS = {"memcheck": 1, "racecheck": 2}
FINDING = re.compile(r"^=+ (?:Invalid |.*Race reported|.*hazard detected).*(?:\n.*){0,3}", re.M)


class Sanitized(Daemon):
    """The tool's own exit status is not used: to it, a worker that the daemon ends has failed."""

    def __init__(self, folder: Path, tool: str) -> None:
        self.report = folder / "sanitizer.log"
        # The worker learns how many parameters a kernel has by asking for one too many.
        self.wrapper = ["compute-sanitizer", "--tool", tool, "--report-api-errors", "no"]
        self.wrapper += ["--target-processes", "all", "--log-file", self.report]
        super().__init__(folder, "--kernels", CANARY)

    def start(self) -> None:
        self.command = [*self.wrapper, *self.command]
        super().start()
        status = Path(f"/proc/{self.worker_pid()}/status").read_text()
        self.honed_pid = int(re.search(r"^PPid:\s+(\d+)", status, re.M)[1])

    def stop(self) -> None:
        os.kill(self.honed_pid, signal.SIGTERM)
        try:
            self.process.wait(10)
        finally:
            self.kill()

    def findings(self) -> list[str]:
        return FINDING.findall(self.report.read_text(errors="replace"))


def run_tool(folder: Path, plan: Plan, tool: str) -> list[str]:
    with Sanitized(folder, tool) as honed:
        request = {"op": "gemm", "n": 16, "device": "cuda", "kernels": "canary", "budget_s": 20}
        honed.bench(**request, knobs={"fault": CANARY_FAULTS[tool]})
    if not honed.findings():
        return [f"{tool} missed a planted fault:\n{honed.report.read_text()[-2000:]}"]
    faults = []
    with Sanitized(folder, tool) as honed:
        for problem in plan.sanitized:
            kernels = cuda_kernels(honed, problem["dtype"])
            ours = [kernel["name"] for kernel in kernels if not kernel["library"]]
            faults += run_defaults(honed, plan, problem, ours)
    return faults + [f"{tool}: {finding}" for finding in honed.findings()[:5]]


def sanitize(folder: Path, plan: Plan) -> list[str]:
    if not shutil.which("compute-sanitizer"):
        return ["compute-sanitizer is not on the PATH or in the toolkit, so it was not run"]
    faults = []
    for tool in CANARY_FAULTS:
        print(f" {tool}")
        if plan.left_s() < 60:
            faults.append(f"{tool}: there was no time left")
        else:
            faults += run_tool(folder, plan, tool)
    return faults
