"""For each op a kernel OP_faulty: its reference, with the fault that a run-time knob selects."""

import json
import os

from ops.catalog import KERNELS, OPS, cpu_dtypes
from ops.standalone import Unit

# Each is a statement. RIGHT() calls the reference, and OUT is the output.
ANY = {
    "none": "RIGHT();",
    "leaves_the_last_unwritten": "__auto_type old = LAST; RIGHT(); LAST = old;",
}
SUMS = {"one_off_by_one": "RIGHT(); LAST += 1;"}
ELEMENTS = {
    "last_bit_flipped": "RIGHT(); *(char *)&LAST ^= 1;",
    "swaps_two": "RIGHT(); T second = OUT[1]; OUT[1] = OUT[2]; OUT[2] = second;",
}
ALPHA = {"ignores_alpha": "alpha = 1; RIGHT();"}
STRIDE = {"ignores_lda": "lda = n; RIGHT();"}


def with_changed(element, value):
    """The input is put back, so that only the check can tell."""
    return f"T *at = (T *)&{element}, old = *at; *at = {value}; RIGHT(); *at = old;"


PRODUCTS = {
    **SUMS,
    **ALPHA,
    "ignores_beta": "beta = 0; RIGHT();",
    "drops_one_term": with_changed("a[lda + 3]", 0),
    "swaps_two": ELEMENTS["swaps_two"],
}
# These are no faults in the other dtypes.
NOT_FOR = {"conjugates": ["f32", "f64", "i32"], "sums_in_32_bits": ["f32", "f64"]}
CONJUGATES = {"conjugates": with_changed("a[0]", "2 * __real__ old - old")}

FAULTS = {
    "gemm": ANY | PRODUCTS | CONJUGATES,
    "gemv": ANY | PRODUCTS | CONJUGATES | STRIDE,
    "gevm": ANY | PRODUCTS | CONJUGATES | STRIDE,
    "reduce": {
        **ANY,
        **SUMS,
        "drops_one_term": with_changed("x[n / 2]", 0),
        "drops_the_last_term": "n--; RIGHT();",
        "sums_in_32_bits": "RIGHT(); *sum = _Generic(*sum, long: (int)*sum, default: *sum);",
    },
    "copy": ANY | ELEMENTS,
    "scale": ANY | ELEMENTS | {"fixes_alpha": "alpha = 3; RIGHT();"},
    "add": ANY | ELEMENTS | {"drops_one_term": with_changed("b[n / 2]", 0)},
    "triad": ANY | ELEMENTS | ALPHA | {"drops_one_term": with_changed("a[n / 2]", 0)},
    "transpose": {
        **ANY,
        **ELEMENTS,
        **STRIDE,
        "writes_between_rows": "RIGHT(); if (ldb > m) b[m] = 0;",
    },
}
LAST = {"gemm": "(m - 1) * ldc + n - 1", "gemv": "m - 1", "reduce": 0}
LAST |= {"transpose": "(n - 1) * ldb + m - 1"}


def write_faulty_kernels(folder):
    for op, faults in FAULTS.items():
        unit = Unit(op, "f32")
        output = next(arg["name"] for arg in OPS[op]["args"] if arg.get("role") == "out")
        cases = [f"if (FAULT == {i}) {{ {code} }}" for i, code in enumerate(faults.values())]
        reference = os.path.relpath(KERNELS / op / "reference.c", folder)
        (folder / f"{op}.c").write_text(f"""
            #include "{reference}"
            #define RIGHT() reference({unit.arguments})
            #define OUT {output}
            #define LAST OUT[{LAST.get(op, "n - 1")}]
            void kernel({unit.parameters}, void *work) {{ {" ".join(cases)} }}""")
        kernel = {"name": f"{op}_faulty", "op": op, "device": "cpu", "source": f"{op}.c"}
        kernel |= {"dtypes": cpu_dtypes(op), "compete": False}
        kernel |= {"knobs": {"fault": list(range(len(faults)))}, "runtime": ["fault"]}
        (folder / f"{op}.json").write_text(json.dumps(kernel))
