"""A call's arguments, with copies from which whatever a function changes in them is put back."""

import array
import copy
import types
from collections.abc import Mapping, Sequence
from typing import Any

from hone import arrays

FLAT = (bytearray, array.array)
OPAQUE = (type, types.ModuleType, types.FunctionType, types.MethodType)


def parts_of(value: Any) -> Mapping[Any, Any] | None:
    """The items of a container or the attributes of an object, by their keys."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    is_opaque = isinstance(value, OPAQUE) or hasattr(value, "py_func")
    return None if is_opaque else getattr(value, "__dict__", None)


def _is_unchanged(value: Any, saved: Any) -> bool:
    if arrays.kind_of(value):
        return arrays.are_identical(value, saved)
    if isinstance(value, dict):
        return list(value) == list(saved) and all(value[key] is saved[key] for key in saved)
    if isinstance(value, list):
        return len(value) == len(saved) and all(a is b for a, b in zip(value, saved, strict=True))
    return bool(value == saved)


class Arguments:
    """Functions get the very objects, so strides and aliases stay as the caller has them."""

    def __init__(self, args: Sequence[Any], kwargs: Mapping[str, Any] | None = None) -> None:
        self.args, self.kwargs = tuple(args), dict(kwargs or {})
        self.arrays: list[Any] = []
        self.saved: list[tuple[Any, Any]] = []  # each mutable object in them, and a shallow copy
        seen, pending = set(), [*self.args, *self.kwargs.values()][::-1]
        while pending:
            value = pending.pop()
            if isinstance(value, int | float | str) or id(value) in seen:
                continue
            seen.add(id(value))
            if arrays.kind_of(value):
                self.arrays.append(value)
                if arrays.is_writable(value):
                    self.saved.append((value, arrays.copy_of(value)))
            elif isinstance(value, (set, *FLAT)):
                self.saved.append((value, copy.copy(value)))
            elif (parts := parts_of(value)) is not None:
                holder = value if isinstance(value, list | tuple) else parts
                if isinstance(holder, list | dict):
                    self.saved.append((holder, copy.copy(holder)))
                pending += [*parts.values()][::-1]

    def changed(self) -> list[tuple[Any, Any]]:
        return [(value, saved) for value, saved in self.saved if not _is_unchanged(value, saved)]

    @staticmethod
    def restore(changed: list[tuple[Any, Any]]) -> None:
        for value, saved in changed:
            if arrays.kind_of(value):
                arrays.assign(value, saved)
            elif isinstance(value, dict | set):
                value.clear()
                value.update(saved)
            else:
                value[:] = saved

    def undo_changes(self) -> None:
        self.restore(self.changed())
