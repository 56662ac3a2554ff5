"""The libraries that only some methods need."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needing(package: str, user: str) -> Iterator[None]:
    """Round an import, says what to install if it fails."""
    try:
        yield
    except ModuleNotFoundError as cause:
        raise ImportError(f"{user} needs {package}: pip install {package}") from cause
