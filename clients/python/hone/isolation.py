"""Runs a workload's steps in a child process, so that a crash or a hang costs only one trial."""

import contextlib
import ctypes
import faulthandler
import math
import os
import re
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NoReturn

from hone import steps
from hone.errors import ReferenceFailed
from hone.private import PR_SET_PDEATHSIG
from hone.results import Json
from hone.workload import Workload

OMP_PAUSE_SOFT = 1
# A step may pass the budget's limit by this long, or by twice the slowest step so far, as to end
# the child loses all that it has compiled.
LEAST_GRACE_S = 0.25

# A thread has `is_set` while it runs trials. An autotuned function that they call is not tuned.
in_trial = threading.local()


def _libraries() -> set[str]:
    return set(re.findall(r"/\S+$", Path("/proc/self/maps").read_text(), re.MULTILINE))


def can_fork() -> bool:
    """A child can use neither its parent's GPU, nor the threads of JAX or of Numba's OpenMP."""
    layer = getattr(sys.modules.get("numba.np.ufunc.parallel"), "_threading_layer", None)
    has_gpu = any(path.startswith("/dev/nvidia") for path in _libraries())
    return not (has_gpu or layer == "omp" or "jax" in sys.modules)


class _Overtime(BaseException):
    pass


def _raise_overtime(*_: object) -> NoReturn:
    raise _Overtime


class Runner:
    """Call it with a step for the step's result. Close it when the job has ended."""

    def __init__(self, workload: Workload, forks: bool) -> None:
        self._workload, self._forks = workload, forks
        self._pid = 0
        self._grace_s = LEAST_GRACE_S
        self._prepared_for: Json | None = None  # the problem that the workload has prepared
        self._trusted: Json | None = None  # the config that stands in for a missing reference

    def _serve(self, pipe: Any) -> NoReturn:
        try:
            os.setpgid(0, 0)
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            faulthandler.disable()
            self._pipe.close()
            for connection in steps.open_sockets:
                connection.close()
            in_trial.is_set = True
            while True:
                pipe.send(self._workload.run(pipe.recv()))
        finally:
            os._exit(1)

    def _start(self) -> None:
        # A child of a process with idle threads of GCC's OpenMP would wait for them for ever.
        for path in (each for each in _libraries() if "libgomp" in each):
            with contextlib.suppress(OSError, AttributeError):
                ctypes.CDLL(path).omp_pause_resource_all(OMP_PAUSE_SOFT)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        self._pipe, other_end = Pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # It is about other threads.
            self._pid = os.fork()
        if self._pid == 0:
            self._serve(other_end)
        other_end.close()

    def close(self) -> int:
        """Ends the child with all that it started, and gives its exit code."""
        pid, self._pid, self._prepared_for = self._pid, 0, None
        if not pid:
            return 0
        self._pipe.close()
        for kill in os.killpg, os.kill:
            with contextlib.suppress(ProcessLookupError):
                kill(pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def _in_child(self, step: Json, limit_s: float) -> Json:
        if not self._pid:
            self._start()
        try:
            self._pipe.send(step)
            if self._pipe.poll(limit_s):
                return dict(self._pipe.recv())
        except (EOFError, OSError):
            os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOWAIT)
            code = self.close()
            end = f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
            return {"status": "crash", "message": f"its process {end}"}
        self.close()
        raise _Overtime

    @contextlib.contextmanager
    def _alarm(self, limit_s: float) -> Iterator[None]:
        """Only the main thread takes signals, and the program's own alarm is left alone."""
        if threading.current_thread() != threading.main_thread() or signal.getitimer(0)[0]:
            yield
            return
        handler = signal.signal(signal.SIGALRM, _raise_overtime)
        signal.setitimer(signal.ITIMER_REAL, limit_s)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)

    def _here(self, step: Json, limit_s: float) -> Json:
        in_trial.is_set = True
        try:
            with self._alarm(limit_s):
                return self._workload.run(step)
        except _Overtime:
            self._prepared_for = None
            raise
        finally:
            in_trial.is_set = False

    def _run(self, step: Json, left_s: float) -> Json:
        """A check makes two calls, and a sample is one call or is short."""
        timeout_s, started_s = step["timeout_s"] * (1 + (step["do"] == "check")), time.monotonic()
        try:
            result = (self._in_child if self._forks else self._here)(step, min(timeout_s, left_s))
        except _Overtime:
            if left_s < timeout_s:
                return {"status": "skipped", "message": "it was still running when its time was up"}
            return {"status": "timeout", "message": f"it took over {step['timeout_s']:g} s a call"}
        self._grace_s = max(self._grace_s, 2 * (time.monotonic() - started_s))
        return result

    def _prepare(self, step: Json, left_s: float) -> Json:
        """If the default config fails in a reference's place, the first that runs takes it."""
        reference = self._workload.reference
        config = step["default"] if self._trusted is None else self._trusted or step["config"]
        failure = self._run(
            step | {"do": "prepare", "config": config}, math.inf if reference else left_s
        )
        if not failure:
            self._prepared_for, self._trusted = step["problem"], config
        elif reference:
            raise ReferenceFailed(
                f"the reference failed, so nothing can be checked: {failure['message']}"
            )
        elif not self._trusted:
            self._trusted = {}
            return failure if config == step["config"] else self._prepare(step, left_s)
        return failure

    def __call__(self, step: Json) -> Json:
        left_s = (step["left_s"] or math.inf) + self._grace_s
        if step["problem"] != self._prepared_for and (failure := self._prepare(step, left_s)):
            return failure
        return self._run(step, left_s)
