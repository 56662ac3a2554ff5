"""hone.tune. NumPy is imported only when it is called."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hone.client import Client
from hone.extras import needing

if TYPE_CHECKING:
    from hone.tuned import Tuned


def tune(
    source: str | os.PathLike[str],
    args: Sequence[Any],
    knobs: Mapping[str, Any] | None = None,
    *,
    entry: str | None = None,
    language: str | None = None,
    reference: Callable[..., object] | None = None,
    answer: Sequence[Any] | None = None,
    client: Client | None = None,
    **fields: Any,
) -> "Tuned":
    """Finds the fastest correct values of a source's knobs, on these arguments.

    `source` is text or a Path, and `language` is "c", "c++", "fortran" or "cuda". Each knob is a
    macro, and its first value is the default. `reference` changes copies of the arguments as the
    kernel should. Or `answer` lists the expected arrays, with None for those that must not change.
    With neither, the default config's results are taken to be right. The arguments are not changed.

    Other keywords are a manifest's `flags`, `link`, `sources`, `constraints` and `default`; an op's
    `tolerance`, `flops` and `align`; CUDA's `block`, and `grid` or `problem_size`; and those of
    Client.bench. With no daemon running, it starts one for the time of the call.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"source must be a source's text or a Path, not {source!r}")
    with needing("numpy", "hone.tune"):
        from hone.tuned import tune_source
    return tune_source(
        source, args, knobs or {}, entry, language, reference, answer, client, fields
    )
