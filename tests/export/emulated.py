"""Runs an exported CUDA file on the emulator, which has the driver's API and not the runtime's.

The file is cut up: g++ builds its host half against runtime/cuda_runtime.h, and the emulator's
NVRTC builds each part, taken out of its namespace.
"""

import ctypes
import re
import struct
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

import numpy
from export.cases import Buffer
from harness.emulator import EMULATOR, TOOLKIT
from harness.exported import run

RUNTIME = Path(__file__).parent / "runtime"
ENTRY = re.compile(r"constexpr auto (hone0_entry_\d) = &(.*);")
TENSOR_MAP = "struct CUtensorMap { alignas(128) long opaque[16]; };"
CLUSTER_DIMENSION = 4


class Emulated:
    """Is called as the CPU's function is: it copies each Buffer there and back, and adds `work`.
    A NumPy array is copied too, to an aligned address."""

    def __init__(self, exported, dim_count):
        self.driver = ctypes.CDLL(str(EMULATOR / "libcuda.so.1"))
        self.nvrtc = ctypes.CDLL(str(EMULATOR / "libnvrtc.so.13"))
        context, self.stream = c_void_p(), c_void_p()
        self.ask("cuInit", 0)
        self.ask("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.ask("cuCtxSetCurrent", context)
        self.ask("cuStreamCreate", byref(self.stream), 0)

        heading, *self.parts, host = re.split(r"/\* ==== .* ==== \*/", exported.text)
        self.types = TENSOR_MAP + "".join(re.findall(r"typedef .* T;\n", heading))
        host = re.sub(rf"{exported.symbol}_(\d+::\w+)", r'"\1"', host)
        folder = exported.path.parent
        (folder / "host.cpp").write_text(f"#include <cuda.h>\n#include <cuda_runtime.h>\n{host}")
        flags = f"-std=c++17 -Wall -shared -fPIC -I'{RUNTIME}' -I'{TOOLKIT}/include'"
        run(f"g++ {flags} host.cpp '{EMULATOR}/libcuda.so.1' -o host.so", folder)
        library = ctypes.CDLL(str(folder / "host.so"))
        self.hooks = {
            "on_set_attribute": CFUNCTYPE(c_int, c_char_p, c_int, c_int)(self.set_attribute),
            "on_copy": CFUNCTYPE(c_int, c_char_p, c_void_p, c_size_t, c_void_p)(self.copy),
            "on_launch": CFUNCTYPE(c_int, c_char_p, POINTER(c_uint), c_void_p, c_void_p)(
                self.launch
            ),
        }
        for name, hook in self.hooks.items():
            c_void_p.in_dll(library, name).value = ctypes.cast(hook, c_void_p).value
        self.function = library[exported.symbol]
        self.work_bytes = library[f"{exported.symbol}_work_bytes"]
        self.dim_count, self.modules, self.launched = dim_count, {}, []

    def ask(self, function, *arguments):
        if status := self.driver[function](*arguments):
            reason = c_char_p()
            self.driver.cuGetErrorString(status, byref(reason))
            raise AssertionError(f"{function}: {reason.value}")

    def module(self, name):
        number, member = name.split(b"::")
        if number not in self.modules:
            part = self.parts[int(number) - 1]
            part = re.sub(r"(?m)^(namespace \{ .*|\}\}|#include <cuda.h>)$", "", part)
            program, size, module = c_void_p(), c_size_t(), c_void_p()
            source = (self.types + part.replace('"C++"', '"C"')).encode()
            self.nvrtc.nvrtcCreateProgram(byref(program), source, b"part.cu", 0, None, None)
            aliases = [alias.encode() for alias, _ in ENTRY.findall(part)]
            for alias in aliases:
                self.nvrtc.nvrtcAddNameExpression(program, alias)
            options = (c_char_p * 1)(b"--gpu-architecture=sm_90")
            assert self.nvrtc.nvrtcCompileProgram(program, 1, options) == 0
            self.nvrtc.nvrtcGetCUBINSize(program, byref(size))
            cubin = ctypes.create_string_buffer(size.value)
            self.nvrtc.nvrtcGetCUBIN(program, cubin)
            self.ask("cuModuleLoadData", byref(module), cubin)
            symbols = {alias: c_char_p() for alias in aliases}
            for alias, symbol in symbols.items():
                self.nvrtc.nvrtcGetLoweredName(program, alias, byref(symbol))
            self.modules[number] = module, symbols
        module, symbols = self.modules[number]
        return module, symbols.get(member, member)

    def entry(self, name):
        function = c_void_p()
        self.ask("cuModuleGetFunction", byref(function), *self.module(name))
        return function

    def set_attribute(self, name, attribute, value):
        return self.driver.cuFuncSetAttribute(self.entry(name), attribute, value)

    def copy(self, name, source, size, stream):
        target = c_void_p()
        self.ask("cuModuleGetGlobal_v2", byref(target), None, *self.module(name))
        is_on_device = any(0 <= source - start.value < length for start, length in self.held)
        copy = self.driver["cuMemcpyDtoDAsync_v2" if is_on_device else "cuMemcpyHtoDAsync_v2"]
        return copy(target, c_void_p(source), c_size_t(size), c_void_p(stream))

    def launch(self, name, sizes, values, stream):
        number, alias = name.decode().split("::")
        entry = dict(ENTRY.findall(self.parts[int(number) - 1]))[alias]
        self.launched.append(entry if stream == self.stream.value else None)
        cluster = (c_uint * 18)(CLUSTER_DIMENSION, 0, *sizes[7:10])
        config = struct.pack("7IPPI", *sizes[:7], stream, ctypes.addressof(cluster), 1)
        return self.driver.cuLaunchKernelEx(config, self.entry(name), c_void_p(values), None)

    def allocate(self, size):
        address = c_void_p()
        self.ask("cuMemAlloc_v2", byref(address), c_size_t(size))
        self.held.append((address, size))
        return address

    def __call__(self, *arguments):
        self.held, self.launched, passed, copies = [], [], [], []
        for argument in arguments:
            if isinstance(argument, Buffer | numpy.ndarray):
                is_aligned = isinstance(argument, numpy.ndarray)
                array = argument if is_aligned else numpy.asarray(argument.memory)
                start, size = array.ctypes.data, array.nbytes
                device, host = self.allocate(size), c_void_p(start)
                self.ask("cuMemcpyHtoDAsync_v2", device, host, c_size_t(size), self.stream)
                copies.append((host, device, c_size_t(size)))
                argument = c_void_p(device.value + (0 if is_aligned else array.itemsize))
            passed.append(argument)
        work_bytes = self.work_bytes(*arguments[: self.dim_count])
        status = self.function(
            *passed, self.allocate(work_bytes) if work_bytes else None, self.stream
        )
        for copy in copies:
            self.ask("cuMemcpyDtoHAsync_v2", *copy, self.stream)
        self.ask("cuStreamSynchronize", self.stream)
        for address, _ in self.held:
            self.ask("cuMemFree_v2", address)
        assert status == 0
