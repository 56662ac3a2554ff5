"""Checks and times Python functions, one step at a time, in whichever process it is given them."""

import functools
import gc
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hone import arrays
from hone.arguments import Arguments
from hone.comparison import Standard
from hone.results import Json

EVICTED_BYTES = 256 << 20  # This is more than the last cache of a CPU or a GPU.
# Calls that are timed one by one end their batch after this long, as restoring may be slow.
LONGEST_BATCH_S = 0.05
# A wait for the whole GPU that is longer than this shows work on another stream, which is counted.
IDLE_WAIT_S = 50e-6

Function = Callable[..., Any]


def _describe(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error}"[:2000] + f" (at {place.filename}:{place.lineno})"


@dataclass
class Workload:
    """`function_for` takes a kernel's name and a config. A step that says `prepare` comes before
    those of each problem. With no `reference`, that step's config serves."""

    arguments_for: Callable[[Json], Arguments]
    function_for: Callable[[str, Json], Function]
    reference: Function | None
    tolerance: float | None
    _arguments: Arguments = field(default_factory=lambda: Arguments([]))
    # For each config that has made its first call, what it changes in the arguments.
    _changes: dict[str, list[tuple[Any, Any]]] = field(default_factory=dict)

    @functools.cached_property
    def _filler(self) -> bytes:
        return b"\1" * EVICTED_BYTES

    def _bound(self, function: Function) -> Callable[[], Any]:
        return functools.partial(function, *self._arguments.args, **self._arguments.kwargs)

    def _prepare(self, step: Json) -> Json:
        self._arguments = self.arguments_for(step["problem"])
        self._arguments.undo_changes()
        on_gpu = arrays.kind_on_gpu(self._arguments.arrays)
        self._gpu = arrays.Gpu(on_gpu[0]) if on_gpu else None
        call = self._bound(self.reference or self.function_for(step["kernel"], step["config"]))
        self._standard = Standard(lambda: self._time(call, 1)[1], self._arguments, self.tolerance)
        self._changes.clear()
        return {}

    def _time(self, call: Callable[[], Any], count: int, cold: bool = False) -> tuple[float, Any]:
        """The seconds that the calls take together, and the last one's result."""
        gpu = self._gpu
        result: Any = None
        if not gpu:
            if cold:
                self._filler.find(0)
            started_s = time.perf_counter()
            for _ in range(count):
                result = call()
            if "block_until_ready" in type(result).__dict__:  # JAX returns before it has finished.
                result.block_until_ready()
            return time.perf_counter() - started_s, result
        start, end = gpu.make_event(), gpu.make_event()
        gpu.wait()
        if cold:
            gpu.evict(EVICTED_BYTES // 4)
        start.record()
        for _ in range(count):
            result = call()
        end.record()
        end.synchronize()
        waited_from_s = time.perf_counter()
        gpu.wait()
        late_s = time.perf_counter() - waited_from_s
        return gpu.elapsed_ms(start, end) / 1e3 + (late_s if late_s > IDLE_WAIT_S else 0), result

    def _check(self, call: Callable[[], Any], key: str) -> Json:
        seconds, result = self._time(call, 1)
        changes = self._changes[key] = self._arguments.changed()
        fault = self._standard.fault_of(result)
        self._arguments.restore(changes)
        return {"status": "wrong", "message": fault} if fault else {"time_us": seconds * 1e6}

    def _sample(self, call: Callable[[], Any], key: str, step: Json) -> Json:
        changes, warm_ups, cold = self._changes[key], step["warm_up_calls"], step["cold"]
        if not changes and not cold:
            self._time(call, warm_ups)
            return {"time_us": self._time(call, step["calls"])[0] * 1e6 / step["calls"]}
        times_s: list[float] = []
        for count in warm_ups, step["calls"]:
            times_s, until_s = [], time.perf_counter() + LONGEST_BATCH_S
            while len(times_s) < count and (not times_s or time.perf_counter() < until_s):
                times_s.append(self._time(call, 1, cold)[0])
                self._arguments.restore(changes)
        return {"time_us": sum(times_s) * 1e6 / len(times_s)}

    def _try(self, step: Json) -> Json:
        call = self._bound(self.function_for(step["kernel"], step["config"]))
        key = repr((step["kernel"], step["config"]))
        # The first call may compile, so it is checked but not timed.
        if key not in self._changes and "status" in (first := self._check(call, key)):
            return first
        if step["do"] == "check":
            return self._check(call, key)
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return self._sample(call, key, step)
        finally:
            if was_collecting:
                gc.enable()

    def run(self, step: Json) -> Json:
        try:
            result = self._prepare(step) if step["do"] == "prepare" else self._try(step)
        except (Exception, SystemExit) as error:
            self._arguments.undo_changes()
            return {"status": "crash", "message": _describe(error)}
        if "time_us" in result:
            result["time_us"] = max(result["time_us"], 1e-3)
        return result
