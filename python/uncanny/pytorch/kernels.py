"""The kernels of a file, which Python launches as `kernels.name[blocks](arguments)`."""

import ctypes
import functools
import operator
import re
import shutil
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from uncanny import toolkit
from uncanny.calling import acl, cache
from uncanny.failure import Failure
from uncanny.files import digest, locked, write_file
from uncanny.project.source import Source
from uncanny.pytorch import binding

MOST_BLOCKS = 65535
# A parameter in a header that tools/pass/launchers.cpp wrote.
PARAMETER = re.compile(r"^    (?:\S+AnyEnum<)?(.+?)>? /\* (\w*)(: a pointer to)?", re.MULTILINE)
SCALARS = {"bool": "?", "float": "f", "double": "d", "_Float16": "e", "__fp16": "e", "__bf16": "H"}
SCALARS |= {f"int{8 * struct.calcsize(code)}_t": code for code in "bhiq"}
SCALARS |= {f"uint{8 * struct.calcsize(code)}_t": code for code in "BHIQ"}


class Parameter(NamedTuple):
    name: str
    type: str  # "pointer", "struct" or a key of SCALARS

    def packed(self, value: Any) -> tuple[bytes, int]:
        """Its bytes and their alignment."""
        if self.type == "pointer":
            if value is not None and not (isinstance(value, torch.Tensor) and value.is_npu):
                raise TypeError("it takes a tensor on an NPU, or None")
            return struct.pack("P", 0 if value is None else value.data_ptr()), 8
        if self.type == "struct":
            if not isinstance(value, ctypes.Structure):
                raise TypeError("it takes a ctypes.Structure")
            return bytes(value), ctypes.alignment(value)
        if isinstance(value, torch.Tensor):
            raise TypeError(f"it takes a {self.type}, not a tensor")
        if self.type == "__bf16":
            value = torch.tensor(value, dtype=torch.bfloat16, device="cpu").view(torch.uint16).item()
        data = struct.pack(SCALARS[self.type], value)
        return data, len(data)


@dataclass
class Kernel:
    name: str
    parameters: list[Parameter]
    function: int  # an aclrtFuncHandle, or 0 if launches are only traced

    def __getitem__(self, blocks: Any) -> Callable[..., None]:
        return functools.partial(self._launch, blocks)

    def __call__(self, *values: Any) -> None:
        raise Failure(f"a launch names its blocks, as in kernels.{self.name}[8](...)")

    def _launch(self, blocks: Any, *values: Any) -> None:
        if len(values) != len(self.parameters):
            names = ", ".join(each.name for each in self.parameters)
            raise Failure(f"the kernel {self.name} takes ({names}), but was given {len(values)} arguments")
        if not self.function or operator.index(blocks) == 0:
            return
        if not 0 < blocks <= MOST_BLOCKS:
            raise Failure(f"the kernel {self.name} cannot have {blocks} blocks; the limit is {MOST_BLOCKS}")
        packed = b""
        for parameter, value in zip(self.parameters, values, strict=True):
            try:
                data, alignment = parameter.packed(value)
            except (TypeError, OverflowError, struct.error) as error:
                raise Failure(f"the parameter {parameter.name} of the kernel {self.name}: {error}") from None
            packed += bytes(-len(packed) % alignment) + data
        devices = {value.get_device() for value in values if isinstance(value, torch.Tensor)}
        if len(devices) > 1:
            raise Failure(f"the tensors of the kernel {self.name} must be on one NPU")
        words = memoryview(packed + bytes(-len(packed) % 8)).cast("q").tolist()
        device = devices.pop() if devices else torch.npu.current_device()
        binding.functions().launch_kernel(self.name, self.function, blocks, words, device)


class Kernels:
    def __init__(self, kernels: list[Kernel]) -> None:
        vars(self).update({kernel.name: kernel for kernel in kernels})

    def __getattr__(self, name: str) -> Kernel:
        raise AttributeError(f"the file has no kernel {name}; it has {', '.join(vars(self))}")


def _parameters(header: Path) -> list[Parameter]:
    return [
        Parameter(name, "struct" if is_struct else "pointer" if kind == "const void*" else kind)
        for kind, name, is_struct in PARAMETER.findall(header.read_text())
    ]


def build(path: Path, options: list[str]) -> list[Kernel]:
    """Compiles the file for this process's chip, unless that has been done, and loads it."""
    options = [f"--npu-soc={acl.chip()}", toolkit.gpu_option(), *options]
    folder = cache.folder_for("kernels", str(path), options)
    binary, headers, stamp = folder / "kernels.o", folder / "launchers", folder / "built"
    handle, function = ctypes.c_void_p(), ctypes.c_void_p()
    with locked(folder):
        inputs = digest(Source(path, options).digest(), toolkit.installation_stamp())
        if not cache.is_made_from(stamp, inputs):
            shutil.rmtree(headers, ignore_errors=True)
            products = ["--cce-aicore-only", f"--launcher-headers={headers}", "-o", str(binary)]
            cache.run_step(path, toolkit.COMPILER, *options, *products, "-x", "asc", path)
            write_file(stamp, inputs)
        signatures = {each.stem.removeprefix("aclrtlaunch_"): _parameters(each) for each in headers.glob("*.h")}
        if not signatures:
            raise Failure(f"{path} has no kernel that is not a template")
        acl.call("aclrtBinaryLoadFromFile", bytes(binary), None, ctypes.byref(handle))
    kernels = []
    for name, parameters in sorted(signatures.items()):
        acl.call("aclrtBinaryGetFunction", handle, name.encode(), ctypes.byref(function))
        kernels.append(Kernel(name, parameters, function.value or 0))
    return kernels
