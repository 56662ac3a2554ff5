"""Every CUDA kernel's default config, through the daemon's own checks."""

from harness.daemon import Daemon

from gpu.plan import Plan


def cuda_kernels(honed: Daemon, dtype: str, op: str = "gemm") -> list[dict]:
    return [
        kernel
        for kernel in honed.get("/kernels", op=op)["kernels"]
        if kernel["device"] == "cuda" and dtype in kernel["dtypes"] and kernel["name"] != "canary"
    ]


def run_defaults(honed: Daemon, plan: Plan, problem: dict, names: list[str]) -> list[str]:
    """Returns what went wrong."""
    label = " ".join(f"{key}={value}" for key, value in problem.items())
    if plan.left_s() < 10:
        return [f"{label}: there was no time left"]
    request = {"op": "gemm", "device": "cuda", "kernels": names, "strategy": "default"}
    request |= {"samples": 1, "budget_s": min(40, plan.left_s() - 5)}
    job = honed.bench(**request | problem)
    if job["state"] != "done":
        return [f"{label}: {job['error']}"]
    trials = honed.trials(job["id"])
    untried = set(names) - {trial["kernel"] for trial in trials}
    faults = [f"{label}: {name} was not tried" for name in sorted(untried)] + [
        f"{label}: {trial['kernel']} {trial['config']}: {trial['status']}: {trial['message']}"
        for trial in trials
        if trial["status"] != "ok"
    ]
    print(f"  {label}: {len(names) - len(faults)} of {len(names)} kernels are right")
    return faults


def verify(honed: Daemon, plan: Plan) -> list[str]:
    faults = honed.get("/kernels")["not_loaded"]
    for problem in plan.verified:
        kernels = cuda_kernels(honed, problem["dtype"], problem.get("op", "gemm"))
        names = [kernel["name"] for kernel in kernels]
        faults += run_defaults(honed, plan, problem, names)
    return faults
