"""Our kernels' defaults under compute-sanitizer, which follows the daemon into its workers."""

import os
import re
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.daemon import Daemon

from gpu.run_state import LEAST_S, Run
from gpu.verify import check_defaults

CANARY = Path(__file__).parent / "canary"
CANARY_FAULTS = {"memcheck": 1, "racecheck": 2}
FINDING = re.compile(r"^=+ (?:Invalid |.*Race reported|.*hazard detected).*(?:\n.*){0,3}", re.M)


class Sanitized(Daemon):
    """The tool talks to each process through files in the temporary folder, so the workers cannot
    be confined, and it finds them through variables of its own. memcheck sees no fault inside an
    allocation, so buffers have no guard zones. The tool's own exit status is not used: to it, a
    worker that the daemon ends has failed."""

    def __init__(self, folder: Path, tool: str) -> None:
        self.report_path = folder / f"{tool}.log"
        self.report = ""  # of all its starts so far, once it has stopped
        # The worker learns how many parameters a kernel has by asking for one too many.
        self.wrapper = ["compute-sanitizer", "--tool", tool, "--report-api-errors", "no"]
        self.wrapper += ["--target-processes", "all", "--log-file", self.report_path]
        if tool == "memcheck":
            self.wrapper += ["--padding", "256"]  # or the next buffer may begin where one ends
        env = {"HONE_CUDA_UNGUARDED": "1", "HONE_PASS_ENV": "*"}
        super().__init__(folder, "--kernels", CANARY, "--confine", "off", env=env)

    def start(self) -> None:
        if self.command[0] != self.wrapper[0]:
            self.command = [*self.wrapper, *self.command]
        super().start()
        status = Path(f"/proc/{self.worker_pid()}/status").read_text()
        self.honed_pid = int(re.search(r"^PPid:\s+(\d+)", status, re.M)[1])

    def stop(self) -> None:
        try:
            if self.process.poll() is None:
                os.kill(self.honed_pid, signal.SIGTERM)
            self.process.wait(10)
        finally:
            self.kill()
            if self.report_path.exists():
                self.report += self.report_path.read_text(errors="replace")
                self.report_path.unlink()


@contextmanager
def sanitized(run: Run, tool: str) -> Iterator[Sanitized]:
    honed = Sanitized(run.scratch, tool)
    try:
        with run.serving(honed):
            yield honed
    finally:
        run.keep("compute-sanitizer.log", f"{tool}:\n{honed.report}")


def run_tool(run: Run, tool: str) -> None:
    with sanitized(run, tool) as honed:
        request = {"op": "gemm", "n": 16, "kernels": "canary"}
        run.tune(honed, request | {"knobs": {"fault": CANARY_FAULTS[tool]}}, 20)
    if not FINDING.search(honed.report):
        run.fail(f"{tool} missed a planted fault:\n{honed.report[-2000:]}")
        return
    with sanitized(run, tool) as honed:
        check_defaults(run, honed, run.plan.sanitized, libraries=False)
    for finding in FINDING.findall(honed.report)[:5]:
        run.fail(f"{tool}: {finding}")


def sanitize(run: Run) -> bool:
    if not shutil.which("compute-sanitizer"):
        run.fail("compute-sanitizer is not on the PATH or in the toolkit, so it was not run")
        return True
    part_ends_at_s = run.ends_at_s
    for later, tool in zip((1, 0), CANARY_FAULTS, strict=True):
        print(f" {tool}")
        run.ends_at_s = part_ends_at_s
        run.ends_at_s -= later * run.left_s() / 2
        try:
            if run.left_s() < LEAST_S:
                raise TimeoutError("there was no time left")
            run_tool(run, tool)
        except Exception as error:
            run.fail(f"{tool}: {type(error).__name__}: {error}")
    return True
