"""Calls a winner with little overhead, through a few lines of C that are built for its signature.

ctypes takes about a microsecond for each argument. This C takes the arrays by the buffer protocol,
of which it declares the little that it needs, so that Python's headers need not be installed.
"""

import ctypes
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy

from hone import build
from hone.signature import Arg

SYMBOL = "hone_winner"
PACK_SYMBOL, PACK_ALIGN = f"{SYMBOL}_pack", 64
SLOT_BYTES = 16  # of the largest scalar
MAX_PLANS = 256

# A plan has a slot for the winner's address, and then one for each argument: a scalar's value, or
# the place of an array among the objects that follow the plan. The last has that of packed data.
CALLER = """/*
 *   cc -O2 -shared -fPIC -o libcall.so call.c
 */
struct view {{ char *at; void *owner; long bytes, item_bytes; int flags[2]; void *rest[5]; }};
int PyObject_GetBuffer(void *, struct view *, int);
void PyBuffer_Release(struct view *), PyErr_Clear(void), PyEval_RestoreThread(void *);
void *PyEval_SaveThread(void), *PyBool_FromLong(long), *PyCFunction_NewEx(void *, void *, void *);
char *PyBytes_AsString(void *);
enum {{ ARRAYS = {count}, C_CONTIGUOUS = 0x38, WRITABLE = 1, METH_FASTCALL = 0x80 }};
static const struct {{ int slot, is_written; unsigned long align; }} arrays[] = {{{arrays}}};
#define SLOT(type, index) (*(type *)(plan + {slot_bytes} * (index)))
static void *call(void *self, void **objects, long count)
{{
    const char *plan = PyBytes_AsString(objects[0]);
    struct view views[ARRAYS];
    int taken = 0, ok = 1;
    while (ok && taken < ARRAYS) {{
        struct view *own = &views[taken];
        int flags = C_CONTIGUOUS | (arrays[taken].is_written ? WRITABLE : 0);
        if (PyObject_GetBuffer(objects[1 + SLOT(long, arrays[taken].slot)], own, flags) != 0) {{
            PyErr_Clear();
            break;
        }}
        ok = !own->bytes || (unsigned long)own->at % arrays[taken].align == 0;
        for (int i = 0; i < taken; i++)
            ok &= !(arrays[i].is_written || arrays[taken].is_written) ||
                  own->at + own->bytes <= views[i].at || views[i].at + views[i].bytes <= own->at ||
                  !own->bytes || !views[i].bytes;
        taken++;
    }}
    if ((ok &= taken == ARRAYS)) {{
        void *thread = PyEval_SaveThread();
        {call};
        PyEval_RestoreThread(thread);
    }}
    while (taken > 0)
        PyBuffer_Release(&views[--taken]);
    return PyBool_FromLong(ok);
}}
void *make(void)
{{
    static struct {{ const char *name; void *function; int flags; const char *help; }} method = {{
        "call", call, METH_FASTCALL}};
    return PyCFunction_NewEx(&method, 0, 0);
}}
"""


def _alignment(arg: Arg) -> int:
    return max(arg.align, int(arg.dtype.alignment))


def _caller_source(args: Sequence[Arg], returns: bool, packs: bool) -> str:
    arrays = [(slot, arg) for slot, arg in enumerate(args, 1) if arg.role]
    views = {arg.name: f"views[{index}].at" for index, (_, arg) in enumerate(arrays)}
    passed = list(enumerate(args[:-1] if returns else args, 1))
    types = ", ".join("void *" if arg.role else arg.c_type for _, arg in passed)
    values = ", ".join(views.get(arg.name, f"SLOT({arg.c_type}, {slot})") for slot, arg in passed)
    if packs:
        types, values = f"{types}, void *", f"{values}, SLOT(void *, {len(args) + 1})"
    call = f"(({args[-1].c_type if returns else 'void'} (*)({types}))SLOT(void *, 0))({values})"
    return CALLER.format(
        count=len(arrays),
        arrays=", ".join(f"{{{at}, {int(a.role != 'in')}, {_alignment(a)}}}" for at, a in arrays),
        slot_bytes=SLOT_BYTES,
        call=f"*({args[-1].c_type} *){views[args[-1].name]} = {call}" if returns else call,
    )


def aligned_copy(array: Any, arg: Arg) -> Any:
    memory = numpy.empty(array.nbytes + _alignment(arg), numpy.uint8)
    offset = -memory.ctypes.data % _alignment(arg)
    copy: Any = numpy.ndarray(array.shape, array.dtype.newbyteorder("="), memory.data, offset)
    copy[...] = array
    return copy


class Function:
    """An exported source's function. With `returns`, the last argument takes its return value.

    `call(plan, *objects)` releases the GIL. It does nothing, and gives False, unless the arrays are
    C-contiguous, aligned and apart. Their dtypes and sizes are the caller's to check.
    """

    def __init__(self, source: str, args: Sequence[Arg], returns: bool = False) -> None:
        self._args = args
        self._library = build.load(source)
        self._address = ctypes.cast(self._library[SYMBOL], ctypes.c_void_p).value
        self._packs = any(arg.is_constant for arg in args) and hasattr(self._library, PACK_SYMBOL)
        self._packed: Any = None
        make = build.load(_caller_source(args, returns, self._packs), ctypes.PyDLL)["make"]
        make.restype = ctypes.py_object
        self.call: Callable[..., bool] = make()

    def pack(self, constants: Sequence[Any]) -> None:
        """Takes an array for each constant argument, even for a dim. Later plans use the result."""
        if not self._packs:
            return
        args = [arg for arg in self._args if arg.is_constant]
        kept = [
            aligned_copy(x, arg) if x.ctypes.data % _alignment(arg) else x
            for arg, x in zip(args, constants, strict=True)
        ]
        values = [
            ctypes.c_void_p(x.ctypes.data) if arg.role else ctypes.c_long(int(x))
            for arg, x in zip(args, kept, strict=True)
        ]
        count = self._library[f"{SYMBOL}_packed_bytes"]
        count.restype = ctypes.c_ulong
        size = count(*(each for each in values if isinstance(each, ctypes.c_long)))
        memory = numpy.empty(size + PACK_ALIGN + 1, numpy.uint8)
        self._packed = memory[-memory.ctypes.data % PACK_ALIGN :]
        self._library[PACK_SYMBOL](*values, ctypes.c_void_p(self._packed.ctypes.data))

    def plan(self, slots: Iterable[Any]) -> bytes:
        """Takes a value for each scalar, and a place among the objects for each array."""
        parts = [
            struct.pack("l", slot) if arg.role else numpy.array(slot, arg.dtype).tobytes()
            for arg, slot in zip(self._args, slots, strict=True)
        ]
        parts.append(struct.pack("P", 0 if self._packed is None else self._packed.ctypes.data))
        return b"".join(x.ljust(SLOT_BYTES) for x in [struct.pack("P", self._address), *parts])

    def call_with_copies(self, values: Sequence[Any]) -> None:
        """Takes a value for each argument. Arrays that cannot be used where they lie are copied."""
        plan = self.plan(i if arg.role else values[i] for i, arg in enumerate(self._args))
        pairs = list(zip(self._args, values, strict=True))
        if all(x.dtype.isnative for arg, x in pairs if arg.role) and self.call(plan, *values):
            return
        copies = [aligned_copy(value, arg) if arg.role else value for arg, value in pairs]
        self.call(plan, *copies)
        changed = [
            (value, copy)
            for (arg, value), copy in zip(pairs, copies, strict=True)
            if arg.role in ("out", "inout")
            and value.tobytes() != copy.astype(value.dtype).tobytes()
        ]
        for value, copy in changed:
            value[...] = copy
