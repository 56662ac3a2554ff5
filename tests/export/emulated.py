"""Runs an exported CUDA file on the emulator, which has the driver's API and not the runtime's.

The file is cut up: g++ builds its host half against runtime/cuda_runtime.h, and the emulator's
NVRTC builds each part, taken out of its namespace.
"""

import ctypes
import re
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

from export.cases import Buffer
from harness.emulator import EMULATOR
from harness.exported import run

RUNTIME = Path(__file__).parent / "runtime"


class Emulated:
    """Is called as the CPU's function is: it copies each Buffer there and back, and adds `work`."""

    def __init__(self, exported, dim_count):
        self.driver = ctypes.CDLL(str(EMULATOR / "libcuda.so.1"))
        self.nvrtc = ctypes.CDLL(str(EMULATOR / "libnvrtc.so.13"))
        context, self.stream = c_void_p(), c_void_p()
        self.ask("cuInit", 0)
        self.ask("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.ask("cuCtxSetCurrent", context)
        self.ask("cuStreamCreate", byref(self.stream), 0)

        heading, *self.parts, host = re.split(r"/\* ==== .* ==== \*/", exported.text)
        self.types = heading[heading.index("typedef") :]
        host = re.sub(rf"{exported.symbol}_(\d+::\w+)", r'"\1"', host)
        folder = exported.path.parent
        (folder / "host.cpp").write_text(f"#include <cuda_runtime.h>\n{host}")
        run(f"g++ -std=c++17 -Wall -shared -fPIC -I'{RUNTIME}' host.cpp -o host.so", folder)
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
            part = re.sub(r"(?m)^(namespace \{ .*|\}\})$", "", self.parts[int(number) - 1])
            program, size, module = c_void_p(), c_size_t(), c_void_p()
            source = (self.types + part.replace('"C++"', '"C"')).encode()
            self.nvrtc.nvrtcCreateProgram(byref(program), source, b"part.cu", 0, None, None)
            options = (c_char_p * 1)(b"--gpu-architecture=sm_90")
            assert self.nvrtc.nvrtcCompileProgram(program, 1, options) == 0
            self.nvrtc.nvrtcGetCUBINSize(program, byref(size))
            cubin = ctypes.create_string_buffer(size.value)
            self.nvrtc.nvrtcGetCUBIN(program, cubin)
            self.ask("cuModuleLoadData", byref(module), cubin)
            self.modules[number] = module
        return self.modules[number], member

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
        self.launched.append(name.decode().split("::")[1] if stream == self.stream.value else None)
        last = c_void_p(stream), c_void_p(values), None
        return self.driver.cuLaunchKernel(self.entry(name), *sizes[:7], *last)

    def allocate(self, size):
        address = c_void_p()
        self.ask("cuMemAlloc_v2", byref(address), c_size_t(size))
        self.held.append((address, size))
        return address

    def __call__(self, *arguments):
        self.held, self.launched, passed, copies = [], [], [], []
        for argument in arguments:
            if isinstance(argument, Buffer):
                start, count = argument.memory.buffer_info()
                size = count * argument.memory.itemsize
                device, host = self.allocate(size), c_void_p(start)
                self.ask("cuMemcpyHtoDAsync_v2", device, host, c_size_t(size), self.stream)
                copies.append((host, device, c_size_t(size)))
                argument = c_void_p(device.value + argument.memory.itemsize)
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
