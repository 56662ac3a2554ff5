"""Every CUDA kernel's default config, through the daemon's own checks."""

from harness.daemon import Daemon

from gpu.plan import CUTLASS, Problem, cutlass_takes
from gpu.run_state import LEAST_S, Run, label


def kernels_for(honed: Daemon, problem: Problem, libraries: bool) -> list[str]:
    return [
        kernel["name"]
        for kernel in honed.get("/kernels", op=problem["op"])["kernels"]
        if (kernel["device"], kernel["origin"]) == ("cuda", "built_in")
        and problem["dtype"] in kernel["dtypes"]
        and not kernel["unavailable"]
        and (libraries or not kernel["library"])
    ]


def check_problem(run: Run, honed: Daemon, problem: Problem, libraries: bool) -> None:
    names = kernels_for(honed, problem, libraries)
    if CUTLASS in names and not (run.device["compute_capability"] == 90 and cutlass_takes(problem)):
        names.remove(CUTLASS)
    if not run.has_dtype(problem["dtype"]):
        return
    request = problem | {"kernels": names, "strategy": "default", "samples": 1, "cache": "hot"}
    _, trials = run.tune(honed, request | {"calls_per_sample": 1}, min(40, run.left_s()))
    wrong = [trial for trial in trials if trial["status"] != "ok"]
    run.fail_trials(problem, wrong)
    untried = set(names) - {trial["kernel"] for trial in trials}
    if run.device["compute_capability"] < 80:
        untried.discard("gemm_cuda_tensor")  # its instructions came with sm_80
    if untried:
        run.fail(f"{label(problem)}: these were not tried: {', '.join(sorted(untried))}")
    print(f"  {label(problem)}: {len(trials) - len(wrong)} of {len(names)} kernels are right")


def check_defaults(run: Run, honed: Daemon, problems: list[Problem], libraries: bool) -> None:
    for done, problem in enumerate(problems):
        if run.left_s() < LEAST_S:
            run.fail(f"{run.part}: there was no time for {len(problems) - done} problems")
            return
        with run.attempt(honed, label(problem)):
            check_problem(run, honed, problem, libraries)


def verify(run: Run) -> bool:
    with run.serving(Daemon(run.scratch, *run.flags)) as honed:
        for message in honed.get("/kernels")["not_loaded"]:
            run.fail(message)
        if CUTLASS not in kernels_for(honed, {"op": "gemm", "dtype": "bf16"}, libraries=False):
            print(f"  {CUTLASS} is left out: pack the bundle with CUTLASS_PATH set")
        check_defaults(run, honed, run.plan.verified, libraries=True)
    return True
