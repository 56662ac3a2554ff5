"""A digest of what decides how a function runs. When it changes, its winners are stale."""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import re
import sys
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hone.errors import HoneError

# Numba, Triton, decorators, partials and methods keep the Python function under one of these.
WRAPPED = ("py_func", "fn", "__wrapped__", "func", "__func__")


def unwrap(function: Any) -> Any:
    inner = (getattr(function, name, None) for name in WRAPPED)
    return next((unwrap(each) for each in inner if callable(each)), function)


def name_of(function: Any) -> str:
    function = unwrap(function)
    name = getattr(function, "__name__", type(function).__name__)
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_0123456789") or "function"


def place_of(function: Any) -> str:
    """It is the same on every machine that has the program."""
    function = unwrap(function)
    file = Path(getattr(getattr(function, "__code__", None), "co_filename", "")).name
    module = getattr(function, "__module__", "")
    is_script = module == "__main__" and file.endswith(".py") and not file[0].isdigit()
    return f"{file if is_script else module}:{getattr(function, '__qualname__', '')}"


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _codes(inner)


def _describe(value: Any, seen: set[int]) -> Iterator[Any]:
    """Follows the functions, constants and modules that a function names. An installed package is
    known by its version."""
    if value is None or isinstance(value, int | float | complex | str | bytes):
        yield value
    elif isinstance(value, tuple | frozenset):
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _describe(item, seen)
    elif isinstance(value, types.ModuleType):
        yield str(getattr(sys.modules.get(value.__name__.partition(".")[0]), "__version__", ""))
    elif callable(value) and id(value) not in seen:
        seen.add(id(value))
        yield from _describe_callable(value, seen)


def _describe_callable(value: Any, seen: set[int]) -> Iterator[Any]:
    if isinstance(value, functools.partial):
        yield from _describe((*value.args, *value.keywords.items()), seen)
    for each in (*(getattr(value, name, None) for name in WRAPPED), type(value).__call__):
        if isinstance(each, types.FunctionType) or hasattr(each, "py_func"):
            yield from _describe(each, seen)
    if not isinstance(value, types.FunctionType) or "-packages/" in value.__code__.co_filename:
        yield name_of(value)
        yield from _describe(sys.modules.get(getattr(value, "__module__", None) or ""), seen)
        return
    with contextlib.suppress(OSError):
        yield inspect.getsource(value)
    yield from _describe((value.__defaults__, *(value.__kwdefaults__ or {}).items()), seen)
    for code in _codes(value.__code__):
        yield code.co_code, code.co_names
        yield from _describe(code.co_consts, seen)
        for named in (value.__globals__.get(name) for name in code.co_names):
            yield from _describe(named, seen)
            if isinstance(named, types.ModuleType) and not hasattr(named, "__version__"):
                members = (vars(named).get(name) for name in code.co_names)
                yield from _describe(tuple(filter(inspect.isfunction, members)), seen)
    for cell in value.__closure__ or ():
        with contextlib.suppress(ValueError):  # The cell is empty.
            yield from _describe(cell.cell_contents, seen)


def _version_of(package: str) -> str:
    if version := getattr(sys.modules.get(package), "__version__", None):
        return str(version)
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        raise HoneError(f"packages: {package} is not installed") from None


def digest(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


def version_of(values: Iterable[Any], packages: Iterable[str]) -> str:
    packages = [packages] if isinstance(packages, str) else packages
    versions = [(package, _version_of(package)) for package in packages]
    return digest(sys.version_info[:2], versions, *_describe(tuple(values), set()))
