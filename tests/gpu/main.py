"""What run.sh runs. One part's failure does not stop the next, as time on a GPU is scarce."""

import sys
import tempfile
import traceback
from pathlib import Path

from harness.daemon import Daemon

from gpu import plan as plans
from gpu.race import race
from gpu.sanitize import sanitize
from gpu.verify import verify

PARTS = ["verify", "race", "sanitize"]


def choose_plan(folder: Path) -> plans.Plan:
    with Daemon(folder) as honed:
        devices = honed.get("/devices")
    if len(devices["devices"]) < 2:
        sys.exit("There is no GPU: " + "; ".join(each["reason"] for each in devices["unavailable"]))
    gpu = devices["devices"][1]
    print(f"{gpu['model']}: {gpu['sms']} SMs, sm_{gpu['compute_capability']}")
    return plans.for_emulator() if gpu["model"].startswith("Emulated") else plans.for_gpu()


def run_part(part: str, folder: Path, plan: plans.Plan) -> tuple[bool, list[str]]:
    """Whether its targets are met, and what went wrong. The parts share a build cache."""
    if part == "sanitize":
        return True, sanitize(folder, plan)
    with Daemon(folder) as honed:
        return race(honed, plan) if part == "race" else (True, verify(honed, plan))


def main(parts: list[str]) -> int:
    if not set(parts) <= set(PARTS):
        sys.exit(f"The parts are: {', '.join(PARTS)}")
    all_met, all_faults = True, []
    with tempfile.TemporaryDirectory() as folder:
        plan = choose_plan(Path(folder))
        for part in parts:
            print(f"{part}, at {plans.TOTAL_S - plan.left_s():.0f} s")
            try:
                met, faults = run_part(part, Path(folder), plan)
            except Exception:
                met, faults = True, [traceback.format_exc()]
            for fault in faults:
                print(f"FAILED: {fault}")
            all_met &= met
            all_faults += faults
    print(f"{len(all_faults)} failures in {plans.TOTAL_S - plan.left_s():.0f} s")
    return 1 if all_faults else 0 if all_met else 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or PARTS))
