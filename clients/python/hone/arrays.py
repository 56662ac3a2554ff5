"""The arrays of NumPy, PyTorch, CuPy and Numba, behind a few functions. No package is imported
here: one that the program has not imported can have made no array."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

_LIBC = ctypes.CDLL(None)


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def kind_of(value: object) -> str | None:
    """The package whose array this is."""
    if _is(value, "numpy", "ndarray"):
        return "numpy"
    if _is(value, "torch", "Tensor"):
        return "torch"
    if _is(value, "cupy", "ndarray"):
        return "cupy"
    return "numba" if getattr(type(value), "__cuda_ndarray__", False) is True else None


def gpu_of(value: Any) -> int | None:
    kind = kind_of(value)
    if kind == "torch" and value.is_cuda:
        return int(value.device.index)
    if kind == "cupy":
        return int(value.device.id)
    return int(sys.modules["numba.cuda"].get_current_device().id) if kind == "numba" else None


def on_host(value: Any) -> Any:
    """As a NumPy array, which may share its memory."""
    kind = kind_of(value)
    if kind == "torch":
        is_narrow = value.is_floating_point() and value.element_size() < 4
        return (value.float() if is_narrow else value).detach().cpu().resolve_conj().numpy()
    if kind == "cupy":
        return value.get()
    return value.copy_to_host() if kind == "numba" else sys.modules["numpy"].asarray(value)


def are_identical(one: Any, other: Any) -> bool:
    """Whether two arrays have the same bytes. Contiguous ones are not copied for that."""
    a, b = on_host(one), on_host(other)
    if (a.shape, a.dtype) != (b.shape, b.dtype):
        return False
    if a.strides != b.strides or not a.flags.forc:
        return bool(a.tobytes() == b.tobytes())
    addresses = (ctypes.c_void_p(x.ctypes.data) for x in (a, b))
    return not _LIBC.memcmp(*addresses, ctypes.c_size_t(a.nbytes))


def copy_of(value: Any) -> Any:
    """A copy from which `assign` is quick."""
    kind = kind_of(value)
    if kind == "torch":
        return value.detach().clone()
    return value.copy_to_host() if kind == "numba" else value.copy("K")


def assign(array: Any, values: Any) -> None:
    """Takes a copy from `copy_of`, or a NumPy array."""
    kind = kind_of(array)
    if kind == "torch":
        array.detach().copy_(sys.modules["torch"].as_tensor(values))
    elif kind == "numba":
        array.copy_to_device(values)
    else:
        array[...] = sys.modules[kind or "numpy"].asanyarray(values)


def is_writable(array: Any) -> bool:
    if kind_of(array) == "torch":
        return 0 not in array.stride()
    return kind_of(array) != "numpy" or bool(array.flags.writeable)


class Gpu:
    """Times the work on a package's current stream by events."""

    def __init__(self, kind: str) -> None:
        self.make_event: Callable[[], Any]
        self.elapsed_ms: Callable[[Any, Any], float]
        self.zeros: Callable[[int], Any]
        if kind == "torch":
            torch = sys.modules["torch"]
            self.make_event = lambda: torch.cuda.Event(enable_timing=True)
            self.elapsed_ms = torch.cuda.Event.elapsed_time
            self.wait = torch.cuda.synchronize
            self.zeros = lambda count: torch.zeros(count, dtype=torch.float32, device="cuda")
        elif kind == "cupy":
            cupy = sys.modules["cupy"]
            self.make_event = cupy.cuda.Event
            self.elapsed_ms = cupy.cuda.get_elapsed_time
            self.wait = cupy.cuda.runtime.deviceSynchronize
            self.zeros = lambda count: cupy.zeros(count, "float32")
        else:
            cuda = sys.modules["numba.cuda"]
            self.make_event = cuda.event
            self.elapsed_ms = cuda.event_elapsed_time
            self.wait = cuda.synchronize
            self.zeros = lambda count: cuda.to_device(sys.modules["numpy"].zeros(count, "float32"))
        self._is_numba = kind == "numba"
        self._filler: Any = None

    def evict(self, count: int) -> None:
        """Starts to push all else out of the cache. Meanwhile the host can launch what is timed."""
        self._filler = self.zeros(count) if self._filler is None else self._filler
        if self._is_numba:  # Its arrays have no sum.
            self._filler[: count // 2].copy_to_device(self._filler[count // 2 :])
        else:
            self._filler.sum()


def kind_on_gpu(arrays: list[Any]) -> tuple[str, int] | None:
    """The package and the GPU of the first array that is on one."""
    found = ((kind_of(each), gpu_of(each)) for each in arrays)
    return next(((kind, gpu) for kind, gpu in found if kind and gpu is not None), None)
