"""hone declares what it needs of NVIDIA's libraries itself. These hold it to the toolkit."""

import ctypes
import math
import re
import struct
import subprocess

import pytest
from harness.daemon import ROOT
from harness.emulator import TOOLKIT, needs_toolkit

pytestmark = needs_toolkit

HEADERS = {
    "driver.h": ROOT / "tuner" / "nvidia" / "driver.h",
    "nvrtc.h": ROOT / "tuner" / "cuda_tool" / "nvrtc.h",
}


def functions(header):
    """(member, symbol) of each function in the header's lists."""
    text = HEADERS[header].read_text()
    found = re.findall(r"^ +X\([^,]+, (\w+), (\w+),", text, re.MULTILINE)
    assert len(found) == text.count("    X(") > 0
    return found


def exported_by(library):
    """Loading the library would hide the emulator's, which has the same name, from later tests."""
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1].split("@")[0] for line in listing.splitlines()}


def compile_c(source, *flags):
    command = ["cc", f"-I{ROOT}", f"-I{TOOLKIT}/include", *flags, "-xc", "-"]
    result = subprocess.run(command, input=source, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("header", "library"), [("driver.h", "stubs/libcuda.so"), ("nvrtc.h", "libnvrtc.so")]
)
def test_every_symbol_that_is_resolved_is_in_the_toolkits_library(header, library):
    exported = exported_by(next(TOOLKIT.glob(f"lib*/{library}")))
    assert {symbol for _, symbol in functions(header)} - exported == set()


@pytest.mark.parametrize(("name", "theirs"), [("driver", "cuda.h"), ("nvrtc", "nvrtc.h")])
def test_each_function_has_the_type_that_the_toolkit_gives_its_symbol(name, theirs):
    # With this macro cuda.h declares each symbol as it is exported, and renames none.
    source = f'#define __CUDA_API_VERSION_INTERNAL\n#include <{theirs}>\n#include "{name}.h"\n'
    for member, symbol in functions(f"{name}.h"):
        ours = f"__typeof__(((struct {name} *)0)->{member})"
        agree = f"__builtin_types_compatible_p({ours}, __typeof__(&{symbol}))"
        source += f'#ifdef {symbol}\n#error "{symbol} is renamed"\n#endif\n'
        source += f'_Static_assert({agree}, "{symbol}");\n'
    compile_c(source, "-fsyntax-only", "-D_GNU_SOURCE", "-iquote", HEADERS[f"{name}.h"].parent)


def test_each_constant_has_the_toolkits_value():
    names = re.findall(r"^ +DRIVER_(\w+) = ", HEADERS["driver.h"].read_text(), re.MULTILINE)
    assert names
    source = '#include <cuda.h>\n#include "tuner/nvidia/driver.h"\n'
    for name in names:
        theirs = f"CUDA_{name}" if name.startswith("ERROR_") else f"CU_{name}"
        source += f'_Static_assert((int)DRIVER_{name} == (int){theirs}, "{name}");\n'
    compile_c(source, "-fsyntax-only")


def test_the_structs_that_the_driver_reads_have_the_toolkits_layouts():
    kind = {"type": "type", "handle_types": "requestedHandleTypes", "flags": "allocFlags"}
    kind |= {"windows_attributes": "win32HandleMetaData"}
    location = {"location_type": "location.type", "device": "location.id"}
    config = {"grid": "gridDimX", "block": "blockDimX", "shared_bytes": "sharedMemBytes"}
    config |= {"stream": "hStream", "attributes": "attrs", "attribute_count": "numAttrs"}
    source = '#include <cuda.h>\n#include <stddef.h>\n#include "tuner/nvidia/driver.h"\n'
    for ours, theirs, members in (
        ("struct cuda_memory_kind", "CUmemAllocationProp", kind | location),
        ("struct cuda_memory_access", "CUmemAccessDesc", {"flags": "flags"} | location),
        ("struct cuda_launch_config", "CUlaunchConfig", config),
        ("struct cuda_launch_attribute", "CUlaunchAttribute", {"cluster": "value.clusterDim"}),
        ("struct cuda_tensor_map", "CUtensorMap", {"opaque": "opaque"}),
    ):
        claims = [f"offsetof({ours}, {a}) == offsetof({theirs}, {b})" for a, b in members.items()]
        claims.append(f"sizeof({ours}) == sizeof({theirs})")
        source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    compile_c(source, "-fsyntax-only")


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_two_byte_types_widen_exactly_and_narrow_to_the_nearest_even(tmp_path, name):
    """Every value, and the floats at and beside the midpoint between it and the next."""
    library = tmp_path / "halves.so"
    compile_c(
        '#define HALVES(...) __VA_ARGS__\n#include "tuner/catalog/halves.inc"\n'
        f"float widen(unsigned short x) {{ return hone_from_{name}((struct hone_{name}){{x}}); }}\n"
        f"unsigned short narrow(float x) {{ return hone_to_{name}(x).bits; }}\n",
        *("-O2", "-shared", "-fPIC", "-o", library),
    )
    halves = ctypes.CDLL(str(library))
    halves.widen.restype, halves.narrow.restype = ctypes.c_float, ctypes.c_ushort
    halves.narrow.argtypes = [ctypes.c_float]

    def value(bits):
        form, padding = ("<e", b"") if name == "f16" else ("<f", b"\0\0")
        return struct.unpack(form, padding + struct.pack("<H", bits))

    for bits in range(1 << 16):
        (exact,), (following,) = value(bits), value((bits + 1) % (1 << 16))
        if math.isnan(exact):
            assert math.isnan(halves.widen(bits))
            assert math.isnan(value(halves.narrow(exact))[0])
            continue
        assert (halves.widen(bits), halves.narrow(exact)) == (exact, bits)
        if math.isfinite(following):
            step = following - exact
            rounded = [halves.narrow(exact + share * step) for share in (0.499, 0.5, 0.501)]
            assert rounded == [bits, bits + bits % 2, bits + 1]
    assert value(halves.narrow(3.4e38)) == (math.inf,)


def test_fp8_converts_as_the_toolkits_type_does(tmp_path):
    """Every value, and every float with 16 bits, which has each midpoint and its neighbours."""
    library = tmp_path / "fp8.so"
    compile_c(
        '#define HALVES(...) __VA_ARGS__\n#include "tuner/catalog/halves.inc"\n'
        "float widen(unsigned char x) { return hone_from_fp8((struct hone_fp8){x}); }\n"
        "unsigned char narrow(float x) { return hone_to_fp8(x).bits; }\n",
        *("-O2", "-shared", "-fPIC", "-o", library),
    )
    source = """#include <cuda_fp8.h>
    extern "C" float widen(unsigned char);
    extern "C" unsigned char narrow(float);
    int main() {
        for (unsigned i = 0; i < 1 << 16; i++) {
            float x = __builtin_bit_cast(float, i << 16), ours = widen(i & 255);
            __nv_fp8_e4m3 theirs;
            theirs.__x = i & 255;
            if (ours != float(theirs) && (ours == ours || float(theirs) == float(theirs)))
                return 1;
            if (x == x && narrow(x) != __nv_fp8_e4m3(x).__x)
                return 2;
        }
    }"""
    command = ["g++", f"-I{TOOLKIT}/include", "-xc++", "-", "-xnone", library, "-o", tmp_path / "a"]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.run([tmp_path / "a"]).returncode == 0
