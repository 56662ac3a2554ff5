"""Kernels, references and checks built alone, for arguments and CPUs that no daemon has."""

import ctypes
import subprocess
from dataclasses import dataclass, field

from ops.catalog import DTYPE_BYTES, KERNELS, OPS, dtype_variables, evaluate

C_TYPES = {
    "f32": "float",
    "f64": "double",
    "c64": "float _Complex",
    "c128": "double _Complex",
    "i32": "int",
}

# Buffers have their exact size, so that a sanitizer sees any access beyond them. It does not see
# into assembly, so in every other round they end at a page that may not be touched.
DRIVER = """
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static void *poisoned(size_t bytes, size_t offset, int is_fenced) {
    size_t page = (size_t)getpagesize(), before = (bytes + page - 1) / page * page;
    char *start;
    if (posix_memalign((void **)&start, page, is_fenced ? before + page : offset + bytes)) abort();
    if (is_fenced && mprotect(start + before, page, PROT_NONE)) abort();
    return memset(start + (is_fenced ? before - bytes : offset), 0xff, bytes);
}
"""


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{command}: status {done.returncode}\n{done.stdout}{done.stderr}"


@dataclass(frozen=True)
class Target:
    flags: str
    simd_bytes: int
    simd_registers: int
    cc: str = "cc"
    emulator: tuple[str, ...] = ()

    @property
    def facts(self):
        caches = {"l1_bytes": 1 << 15, "l2_bytes": 1 << 20, "l3_bytes": 1 << 25}
        return caches | {
            "cores": 5,
            "simd_bytes": self.simd_bytes,
            "simd_registers": self.simd_registers,
        }


@dataclass(frozen=True)
class Unit:
    """An op with a dtype and options, and a kernel's config."""

    op: str
    dtype: str
    options: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)

    @property
    def args(self):
        return OPS[self.op]["args"]

    @property
    def variables(self):
        options = OPS[self.op].get("options", {}) | self.options
        return dtype_variables(self.dtype) | options | self.config

    @property
    def parameters(self):
        return ", ".join(f"{a['type']} {'*' * ('role' in a)}{a['name']}" for a in self.args)

    @property
    def arguments(self):
        return ", ".join(arg["name"] for arg in self.args)

    def text(self, source):
        macros = {"T": C_TYPES[self.dtype], "FROM_T(x)": "(x)", "TO_T(x)": "((T)(x))"}
        macros |= {"DTYPE_BYTES": DTYPE_BYTES[self.dtype], f"DTYPE_{self.dtype.upper()}": 1}
        macros |= {
            name: by.get(self.dtype, "T") for name, by in OPS[self.op].get("types", {}).items()
        }
        macros |= {name.upper(): int(value) for name, value in (self.options | self.config).items()}
        lines = [f"#define {name} {value}" for name, value in macros.items()]
        return "\n".join([*lines, f'#include "{KERNELS / self.op / source}"\n'])

    def function(self, folder, source, name, *extra):
        """For Python to call, with a ctypes array for each argument, scalars too."""
        values = [
            f"values[{i}]" if "role" in arg else f"*({arg['type']} *)values[{i}]"
            for i, arg in enumerate(self.args)
        ]
        call = f"void call(void **values) {{ {name}({', '.join([*values, *extra])}); }}"
        folder.mkdir()
        (folder / "unit.c").write_text(self.text(source) + call)
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        run("cc", *flags, folder / "unit.c", "-o", folder / "unit.so")
        library = ctypes.CDLL(str(folder / "unit.so"))
        return lambda *arrays: library.call(
            (ctypes.c_void_p * len(arrays))(*map(ctypes.addressof, arrays))
        )

    def case(self, kernel, shape, awkward):
        """C that checks one call. Awkward complex scalars get an imaginary part."""
        variables = self.variables | shape | {"awkward": awkward}
        lines = []
        for arg in self.args:
            kind, name = arg["type"], arg["name"]
            amount = evaluate(arg.get("count", arg.get("value")), variables)
            if "role" in arg:
                size = f"sizeof({kind})"
                where = f"{awkward} * {size}, round % 2"
                lines += [f"{kind} *{name} = poisoned({amount} * {size}, {where});"]
            else:
                is_complex = awkward and kind == "T" and self.dtype.startswith("c")
                lines += [f"{kind} {name} = {+amount}{' + 1.0i' * is_complex};"]
        work_bytes = evaluate(kernel.get("work_bytes", 0), variables)
        return f"""for (int round = EXACT_ROUNDS; round >= 0; round--) {{
            {" ".join(lines)}
            char message[256] = "";
            prepare({self.arguments}, round, 1);
            kernel({self.arguments}, poisoned(({work_bytes} + 63) / 64 * 64, 0, round % 2));
            if (!check({self.arguments}, round, 1, message))
                return printf("{shape}, awkward {awkward}: %s", message), 1;
        }}"""

    def verify(self, folder, target, kernel, shapes):
        """Runs the kernel against the op's check, on each shape as it is timed and awkwardly."""
        cases = [self.case(kernel, shape, awkward) for shape in shapes for awkward in (0, 1)]
        main = f"""void kernel({self.parameters}, void *work);
            const char *__asan_default_options(void) {{ return "detect_leaks=0"; }}
            int main(void) {{ {"".join(cases)} }}"""
        folder.mkdir()
        dims = shapes[0].items() if kernel.get("specialize") else []
        macros = "".join(f"#define SHAPE_{dim.upper()} {size}\n" for dim, size in dims)
        (folder / "kernel.c").write_text(macros + self.text(kernel["source"]))
        (folder / "main.c").write_text(self.text("check.c") + DRIVER + main)
        cc = [target.cc, "-fopenmp", *target.flags.split()]
        run(*cc, "-Werror", "-c", folder / "kernel.c", "-o", folder / "kernel.o")
        run(*cc, "-O0", "-w", folder / "main.c", folder / "kernel.o", "-lm", "-o", folder / "main")
        run(*target.emulator, folder / "main")
