"""Our tuned kernels against the faster of cuBLAS and tuned cuBLASLt. All the times of a row come
from the same play-off."""

import statistics
from typing import Any

from harness.daemon import Daemon
from harness.targets import Targets

from gpu.plan import NOT_READY, Heat
from gpu.run_state import Run, label
from gpu.verify import kernels_for

TARGETS = [
    ("large", "f32 from 1024 to 8192, the worst", min, 0.95),
    ("small", "small and skinny shapes, the geometric mean", statistics.geometric_mean, 1.1),
    ("bf16", "bf16, the worst", min, 1.0),
    ("skinny", "bf16 with m up to 128, the geometric mean", statistics.geometric_mean, 1.1),
]
COLUMNS = ["problem", "cache", "ours, µs", "cuBLAS", "cuBLASLt", "ratio", "trials", "our best"]
CUBLASLT_BUDGET_S = 8


def add_line(run: Run, line: str) -> None:
    print(f"  {line}")
    run.keep("table.md", f"{line}\n")


def add_row(run: Run, cells: list[str]) -> None:
    add_line(run, f"| {' | '.join(cells)} |")


def speed_ratio(kernels: list[dict[str, Any]]) -> float | None:
    """Our best's speed over the fastest library's; None unless both were timed."""
    ours = [each["time_us"] for each in kernels if not each["library"]]
    theirs = [each["time_us"] for each in kernels if each["library"]]
    return min(theirs) / min(ours) if ours and theirs else None


def run_heat(run: Run, honed: Daemon, heat: Heat) -> float | None:
    problem = heat.problem
    rivals = [f"{problem['op']}_cublas", "gemm_cublaslt"]
    is_gemm = problem["op"] == "gemm"
    if is_gemm and not any(
        k["unavailable"]
        for k in honed.get("/kernels", op="gemm")["kernels"]
        if k["name"] == rivals[1]
    ):
        # A search that shares its budget may not try every algorithm. The best of all is stored
        # here, and so enters the play-off below.
        every_algorithm = {"kernels": rivals[1], "strategy": "exhaustive", "samples": 10}
        run.tune(honed, problem | every_algorithm, CUBLASLT_BUDGET_S)
    brief = {"max_trials": 6, "samples": 6} if run.plan.emulated else {}
    result, trials = run.tune(honed, problem | brief, heat.budget_s)
    trials = [trial for trial in trials if NOT_READY not in (trial["message"] or "")]
    broken = ("wrong", "crash", "timeout", "compile_error")
    run.fail_trials(problem, [trial for trial in trials if trial["status"] in broken])
    kernels = result["kernels"]
    times_us = {each["kernel"]: f"{each['time_us']:.1f}" for each in kernels}
    ours = next((each for each in kernels if not each["library"]), None)
    needed = rivals[1:] if problem["dtype"] == "fp8" else rivals[: 1 + is_gemm]
    if not ours or not set(needed) <= times_us.keys():
        run.fail(f"{label(problem)}: only these were timed: {list(times_us)}")
    ratio = speed_ratio(kernels)
    if ours:
        shape = "x".join(str(problem[dim]) for dim in ("batch", *"mnk") if dim in problem)
        config = " ".join(f"{knob}={value}" for knob, value in ours["config"].items())
        cells = [f"{problem['op']} {problem['dtype']} {shape}", result["cache"]]
        cells += [times_us.get(name, "") for name in (ours["kernel"], *rivals)]
        cells += [(f"{ratio:.2f}" if ratio else "") + ", noisy" * result["noisy"], str(len(trials))]
        add_row(run, [*cells, f"{ours['kernel']} {config}"])
    return ratio


def judge(ratios: dict[str, list[float]]) -> bool:
    """Whether the targets, which are set for an H100, are met."""
    targets = Targets()
    for group, name, summary, target in TARGETS:
        if ratios.get(group):
            targets.at_least(f"  {name}", summary(ratios[group]), target)
    return targets.exit_status == 0


def race(run: Run) -> bool:
    """Whether the targets are met."""
    add_line(run, f"{run.device['model']}. The ratio is the faster library's time over ours.")
    if run.plan.emulated:
        add_line(run, "These are the emulator's counts, not a GPU's times. No target is judged.")
    add_line(run, "")
    add_row(run, COLUMNS)
    add_row(run, ["---"] * len(COLUMNS))
    ratios: dict[str, list[float]] = {}
    with run.serving(Daemon(run.scratch, *run.flags)) as honed:
        for heat in run.plan.heats:
            if not run.has_dtype(heat.problem["dtype"]) or not kernels_for(
                honed, heat.problem, False
            ):
                continue
            if run.left_s() < heat.budget_s:
                run.fail(f"{label(heat.problem)}: there was no time left")
                continue
            with run.attempt(honed, label(heat.problem)):
                if ratio := run_heat(run, honed, heat):
                    ratios.setdefault(heat.group, []).append(ratio)
    return run.plan.emulated or judge(ratios)
