"""What run.sh runs. No failure stops what comes after it, as time on a GPU is scarce."""

import json
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

from harness.daemon import BUILD

from gpu import plan as plans
from gpu.race import race
from gpu.run_state import OVERRUN_S, Run
from gpu.sanitize import sanitize
from gpu.verify import verify

TOTAL_S = 580
DOCTOR_S = 90
# Each part says whether its targets are met. The parts before it must leave it these seconds.
PARTS = {"verify": (verify, 0), "race": (race, 280), "sanitize": (sanitize, 100)}
KEPT = ["doctor.jsonl", "honed.log", "trials.jsonl", "table.md", "compute-sanitizer.log"]


def consult_doctor(out: Path, scratch: Path, *flags: str) -> dict[str, Any]:
    """Prints and keeps the report of hone doctor."""
    command = [BUILD / "bin" / "hone", "doctor", "--json", "--state", scratch, *flags]
    try:
        text = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=DOCTOR_S).stdout
        report: dict[str, Any] = json.loads(text)
    except (subprocess.TimeoutExpired, ValueError) as error:
        sys.exit(f"hone doctor gave no report: {error}")
    with (out / "doctor.jsonl").open("a") as file:
        file.write(text)
    for check in report["checks"]:
        print(f"  {describe(check)}")
    return report


def describe(check: dict[str, Any]) -> str:
    subject = f"{check['device'] or ''} {check['check']}".strip()
    return f"{subject}: {check['status']}: {check['message']}"


def begin(out: Path, scratch: Path) -> Run:
    """Asks the doctor for a GPU. If its worker will not start confined, the run is unconfined."""
    print("doctor")
    report = consult_doctor(out, scratch)
    failed = [check for check in report["checks"] if check["status"] == "failed"]
    flags = []
    if any(check["check"] == "confinement" for check in failed):
        print("A worker does not start confined, so the run goes on without confinement.")
        flags = ["--confine", "off"]
        report = consult_doctor(out, scratch, "--setting", "confine=off")
        failed += [check for check in report["checks"] if check["status"] == "failed"]
    gpus = report.get("devices", [])[1:]
    if not gpus:
        sys.exit("There is no GPU that hone can use.")
    emulated = gpus[0]["model"].startswith("Emulated")
    run = Run(out, scratch, plans.for_emulator() if emulated else plans.for_gpu(), gpus[0], flags)
    for check in failed:
        run.fail(describe(check))
    return run


def main(out: Path, parts: list[str]) -> int:
    if not set(parts) <= set(PARTS):
        sys.exit(f"The parts are: {', '.join(PARTS)}")
    for name in KEPT:
        (out / name).unlink(missing_ok=True)
    started_s, all_met = time.monotonic(), True
    with tempfile.TemporaryDirectory() as scratch:
        run = begin(out, Path(scratch))
        for done, part in enumerate(parts, 1):
            print(f"{part}, at {time.monotonic() - started_s:.0f} s")
            reserved_s = OVERRUN_S + sum(PARTS[later][1] for later in parts[done:])
            run.part, run.ends_at_s = part, started_s + TOTAL_S - reserved_s
            try:
                all_met &= PARTS[part][0](run)
            except Exception:
                run.fail(f"{part}: {traceback.format_exc()}")
    print(f"{len(run.failures)} failures in {time.monotonic() - started_s:.0f} s")
    for failure in run.failures[:20]:  # again, for a caller who sees only the end
        print(f"  {failure.splitlines()[0][:200]}")
    return 1 if run.failures else 0 if all_met else 2


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:] or list(PARTS)))
