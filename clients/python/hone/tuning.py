"""hone.tune. NumPy is imported only when it is called."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hone import private
from hone.client import Client
from hone.extras import needing
from hone.function import Tunable, tune_function
from hone.outcome import TunedFunction

if TYPE_CHECKING:
    from hone.tuned import Tuned


def tune(
    source: str | os.PathLike[str] | Callable[..., Any],
    args: Sequence[Any],
    knobs: Mapping[str, Any] | None = None,
    *,
    entry: str | None = None,
    language: str | None = None,
    reference: Callable[..., object] | None = None,
    answer: Sequence[Any] | None = None,
    client: Client | None = None,
    **fields: Any,
) -> "Tuned | TunedFunction":
    """Finds the fastest correct values of a source's or a function's knobs, on these arguments.

    A function gets its knobs as keywords. What it returns, and what it changes in its arguments, is
    compared with `reference`'s, or else with the default config's. It also takes `constraints`,
    `default`, `tolerance`, `packages` and `isolate`.

    `source` is text or a Path, and `language` is "c", "c++", "fortran" or "cuda". Each knob is a
    macro, and its first value is the default. `reference` changes copies of the arguments as the
    kernel should. Or `answer` lists the expected arrays, with None for those that must not change.
    With neither, the default config's results are taken to be right. The arguments are not changed.

    Other keywords are a manifest's `flags`, `link`, `sources`, `constraints` and `default`; an op's
    `tolerance`, `flops` and `align`; the dtype that it `returns`; CUDA's `block`, `grid` or
    `problem_size`, `shared_bytes`, `cluster`, `tensor_maps` and `work_bytes`; and those of
    Client.bench. With no daemon running, it starts one for the time of the call.
    """
    if callable(source):
        if entry or language or answer is not None:
            raise TypeError("entry, language and answer are for a source, not for a function")
        with contextlib.nullcontext(client) if client else private.connect() as client:
            return tune_function(client, Tunable(source, knobs or {}, reference, fields), args)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"source must be a function, a source's text or a Path, not {source!r}")
    with needing("numpy", "hone.tune"):
        from hone.tuned import tune_source
    return tune_source(
        source, args, knobs or {}, entry, language, reference, answer, client, fields
    )
