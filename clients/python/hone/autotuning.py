"""@hone.autotune, for a Python function or a Triton kernel."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hone import isolation, private
from hone.arguments import Arguments
from hone.client import Client
from hone.errors import JobFailed, Unauthorized, Unreachable
from hone.function import Tunable, key_of
from hone.results import Json
from hone.workload import Function

Key = Callable[..., Any] | Sequence[str] | None

# One function is tuned at a time, so that none is timed while another runs.
_tuning = threading.Lock()


_has_warned = threading.Event()


class _Choices:
    """The config for each key, from the daemon's store or else by tuning."""

    def __init__(self, tunable: Tunable, client: Client | None) -> None:
        self.configs: dict[Any, Json] = {}
        self._tunable, self._client = tunable, client

    def _ask(self, key: Any, args: Sequence[Any], kwargs: Json, call: Function | None) -> Json:
        tunable = self._tunable
        with contextlib.nullcontext(self._client) if self._client else private.connect() as client:
            request = tunable.declare(client, key, [*args, *kwargs.values()])
            if (config := tunable.stored(client, request)) is not None:
                return config
            return tunable.tune(client, request, Arguments(args, kwargs), call).config

    def find(self, key: Any, args: Sequence[Any], kwargs: Json, call: Function | None) -> Json:
        default = self._tunable.knobs.default
        if getattr(isolation.in_trial, "is_set", False):
            return default
        with _tuning:
            try:
                if key not in self.configs:
                    self.configs[key] = self._ask(key, args, kwargs, call)
            except (Unreachable, Unauthorized) as cause:
                if not _has_warned.is_set():
                    _has_warned.set()
                    warnings.warn(f"hone.autotune runs default configs: {cause}", RuntimeWarning, 3)
                self.configs[key] = default
            except JobFailed as cause:
                if self._tunable.reference:
                    raise
                # If the function raises an exception, its caller then gets that very one.
                warnings.warn(f"hone.autotune runs the default config: {cause}", RuntimeWarning, 3)
                self.configs[key] = default
            return self.configs[key]


def _wrap_function(function: Function, choices: _Choices, key: Key, knobs: Json) -> Function:
    if key is not None and not callable(key):
        raise TypeError("key must be a function of the arguments, such as lambda x: x.shape")
    key_for, configs, names = key or key_of, choices.configs, frozenset(knobs)

    @functools.wraps(function)
    def tuned(*args: Any, **kwargs: Any) -> Any:
        if kwargs and not names.isdisjoint(kwargs):  # The caller has chosen for itself.
            return function(*args, **knobs | kwargs)
        own_key = key_for(*args, **kwargs)
        config = configs.get(own_key)
        if config is None:
            config = choices.find(own_key, args, kwargs, None)
        return function(*args, **kwargs, **config)

    tuned.configs = configs  # type: ignore[attr-defined]
    return tuned


class _TritonKernel:
    """It is launched as `kernel[grid](...)`. A grid that is a function sees every knob."""

    def __init__(self, kernel: Any, choices: _Choices, key: Key) -> None:
        self.fn, self.arg_names, self.configs = kernel, kernel.arg_names, choices.configs
        self._choices = choices
        self._key = key if callable(key) else key_of if key is None else self._named_key
        self._places = [] if key is None or callable(key) else [(x, self._place(x)) for x in key]

    def _place(self, name: str) -> int:
        if name not in self.arg_names:
            raise ValueError(f"key: {name} is not among the arguments {', '.join(self.arg_names)}")
        return int(self.arg_names.index(name))

    def _named_key(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As in triton.autotune: the values of the named arguments, and the tensors' dtypes."""
        named = [args[at] if at < len(args) else kwargs.get(name) for name, at in self._places]
        return (*named, *[x.dtype for x in (*args, *kwargs.values()) if hasattr(x, "dtype")])

    def _launch(self, grid: Any, /, *args: Any, **kwargs: Any) -> Any:
        with_knobs = (lambda meta: grid({**kwargs, **meta})) if callable(grid) else grid
        return self.fn[with_knobs](*args, **kwargs)

    def _launch_for_trial(self, grid: Any, /, *args: Any, **kwargs: Any) -> None:
        """What a launch returns is the compiled kernel, which is no result to compare."""
        self._launch(grid, *args, **kwargs)

    def _run(self, grid: Any, /, *args: Any, **kwargs: Any) -> Any:
        key = self._key(*args, **kwargs)
        config = self.configs.get(key)
        if config is None:
            trial = functools.partial(self._launch_for_trial, grid)
            config = self._choices.find(key, args, kwargs, trial)
        return self._launch(grid, *args, **kwargs, **config)

    def __getitem__(self, grid: Any) -> Function:
        return functools.partial(self._run, grid)


def autotune(
    knobs: Mapping[str, Any],
    key: Key = None,
    *,
    reference: Function | None = None,
    client: Client | None = None,
    **fields: Any,
) -> Callable[[Any], Any]:
    """Tunes a function at its first call for each key, and from then on gives it the winner's knobs
    as keywords, in this process and in later ones.

    `key` takes the function's arguments. By default it is their shapes, dtypes and integers. For a
    @triton.jit kernel it may also list names, as in triton.autotune. The other keywords are
    hone.tune's. With no daemon to be had it warns once, and uses each knob's first value.
    """

    def decorate(function: Any) -> Any:
        tunable = Tunable(function, knobs, reference, fields)
        choices = _Choices(tunable, client)
        if hasattr(function, "arg_names") and hasattr(type(function), "__getitem__"):
            return _TritonKernel(function, choices, key)
        return _wrap_function(function, choices, key, tunable.knobs.default)

    return decorate
