"""The kernels through which hone calls a library, as entrants for a race. They serve where a call
needs more than its arguments: a loop around it, a packed operand or generated code."""

import ctypes
from collections.abc import Callable, Iterator

from harness.daemon import ROOT
from harness.manifests import read_manifest
from harness.race import Race

RIVALS = {
    "gemm": {"oneDNN": "gemm_onednn", "libxsmm/2": "gemm_xsmm"},
    "gemm_batched": {
        "OpenBLAS": "gemm_batched_openblas",
        "MKL": "gemm_batched_mkl",
        "libxsmm": "gemm_batched_xsmm",
    },
    "linear": {"OpenBLAS": "linear_openblas", "MKL": "linear_mkl", "oneDNN": "linear_onednn"},
}
OPTIONS = "trans_a", "trans_b", "relu", "gelu", "silu"
LARGEST_FOR_XSMM = 2**25  # multiply-adds; it neither blocks for the caches nor uses threads


def library_kernels(race: Race, threads: int) -> Iterator[tuple[str, Callable[[int], float]]]:
    """Those whose libraries the linker finds. Each is built for that many threads."""
    dtype = race.problem["dtype"]
    for rival, name in RIVALS.get(race.op, {}).items():
        path = ROOT / "kernels" / race.op / f"{name}.json"
        manifest = read_manifest(path)
        if dtype not in manifest["dtypes"] or (threads > 1 and "knobs" not in manifest):
            continue
        is_large = (
            race.m * race.n * race.k > LARGEST_FOR_XSMM or race.trans_b * race.n * race.k > 2**16
        )
        if "xsmm" in name and is_large:
            continue
        macros = {"T": race.c_type, "FROM_T(x)": "(x)", "TO_T(x)": "((T)(x))", "THREADS": threads}
        macros |= {f"DTYPE_{dtype.upper()}": 1, "DTYPE_BYTES": race.b.itemsize, "SHAPE_M": race.m}
        macros |= {option.upper(): int(race.problem.get(option, 0)) for option in OPTIONS}
        source = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
        source += f'#include "{path.parent / manifest["source"]}"\n'
        links = " ".join(["-Wl,--no-as-needed", *(f"-l{each}" for each in manifest["link"])])
        try:
            race.compiled("", links)
        except (AssertionError, OSError):
            continue
        library = race.compiled(source, f"{links} -lm")
        packed = (
            race.packed(library.pack, 4 * (race.n + 64) * (race.k + 64))
            if "pack" in manifest
            else []
        )
        yield rival, race.with_signature(library.kernel, *packed, "(void *)0")


def onednn_version() -> list[str]:
    try:
        version = ctypes.CDLL("libdnnl.so.3").dnnl_version
    except OSError:
        return []
    version.restype = ctypes.POINTER(ctypes.c_int)
    return [f"oneDNN {version()[0]}.{version()[1]}"]
