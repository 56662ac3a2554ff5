"""Our tuned kernels against cuBLAS. Both times of a row come from the same play-off."""

import statistics

from harness.daemon import Daemon
from harness.targets import Targets

from gpu.plan import Heat, Plan

TARGETS = [
    ("large", "f32 from 1024 to 8192, the worst", min, 0.95),
    ("small", "small and skinny shapes, the geometric mean", statistics.geometric_mean, 1.1),
    ("bf16", "bf16, the worst", min, 0.7),
]


def label(heat: Heat) -> str:
    return f"{heat.dtype} {'x'.join(map(str, heat.shape))}"


def run_heat(honed: Daemon, plan: Plan, heat: Heat) -> tuple[float | None, list[str]]:
    """Our speed over cuBLAS's, and what went wrong."""
    request = {"op": "gemm", "device": "cuda", "dtype": heat.dtype, "budget_s": heat.budget_s}
    request |= dict(zip("mnk", heat.shape, strict=True))
    result = honed.tune(**request, strategy="default" if plan.emulated else "auto")
    trials = honed.trials(result["job"])
    faults = [
        f"{label(heat)}: {trial['kernel']} {trial['config']}: {trial['status']}: {trial['message']}"
        for trial in trials
        if trial["status"] in ("wrong", "crash", "timeout", "compile_error")
    ]
    timed = {each["kernel"]: each for each in result["kernels"]}
    ours = next((each for each in result["kernels"] if not each["library"]), None)
    if not ours or not {"gemm_cublas", "gemm_cublaslt"} <= timed.keys():
        return None, [*faults, f"{label(heat)}: only these were timed: {list(timed)}"]
    times_us = [each["time_us"] for each in (ours, timed["gemm_cublas"], timed["gemm_cublaslt"])]
    ratio = times_us[1] / times_us[0]
    print(
        f"  {label(heat):22}{''.join(f'{time_us:12.1f}' for time_us in times_us)}{ratio:8.2f}"
        f"{len(trials):8}  {ours['kernel']} {ours['config']}{' NOISY' * result['noisy']}"
    )
    return ratio, faults


def judge(ratios: dict[str, list[float]]) -> bool:
    """Whether the targets, which are set for an H100, are met."""
    targets = Targets()
    for group, name, summary, target in TARGETS:
        if ratios.get(group):
            targets.at_least(f"  {name}", summary(ratios[group]), target)
    return targets.exit_status == 0


def race(honed: Daemon, plan: Plan) -> tuple[bool, list[str]]:
    """Whether the targets are met, and what went wrong."""
    if plan.emulated:
        print("  These figures are the emulator's counts, not a GPU's times. No target is judged.")
    print(f"  {'m x n x k':22}{'ours, us':>12}{'cuBLAS':>12}{'cuBLASLt':>12}{'ratio':>8}  trials")
    ratios: dict[str, list[float]] = {}
    faults = []
    for heat in plan.heats:
        if plan.left_s() < 1.1 * heat.budget_s:
            faults.append(f"{label(heat)}: there was no time left")
            continue
        ratio, heat_faults = run_heat(honed, plan, heat)
        faults += heat_faults
        if ratio:
            ratios.setdefault(heat.group, []).append(ratio)
    return plan.emulated or judge(ratios), faults
