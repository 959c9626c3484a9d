"""Compiles models with atc, and runs them on NumPy arrays through aclmdl."""

import ctypes
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

Handle = ctypes.c_void_p
Size = ctypes.c_size_t
NAMES = "float32 float16 int8 int32 uint8 - int16 uint16 uint32 int64 uint64 float64 bool - - - complex64 complex128"
DTYPES = {number: np.dtype(name) for number, name in enumerate(NAMES.split()) if name != "-"}
DTYPES[27] = np.dtype(ml_dtypes.bfloat16)
NUMBERS = {dtype: number for number, dtype in DTYPES.items()}


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Dims(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 128), ("count", Size), ("dims", ctypes.c_int64 * 128))


class Acl:
    """Device 0. `acl.aclrtFree(address)` raises for a status, and `acl.value(...)` calls what gives a value."""

    def __init__(self, toolkit: Path) -> None:
        self.toolkit = toolkit
        self.library = ctypes.CDLL(str(toolkit / "lib64" / "libascendcl.so"))
        self.library.aclInit(None)  # the process may have done so already
        self.aclrtSetDevice(0)

    def __getattr__(self, function: str) -> Any:
        def call(*arguments: object) -> None:
            if status := self.value(ctypes.c_int, function, *arguments):
                message = self.value(ctypes.c_char_p, "aclGetRecentErrMsg") or b""
                raise RefusedError(status, message.decode(errors="replace"))

        return call

    def value(self, kind: Any, function: str, *arguments: object) -> Any:
        found = self.library[function]
        found.restype = kind
        result = found(*arguments)
        return Handle(result) if kind is Handle else result

    def allocate(self, size: int) -> Handle:
        address = Handle()
        self.aclrtMalloc(ctypes.byref(address), Size(max(size, 1)), 0)
        return address

    def upload(self, array: Any, room: int = 0) -> Handle:
        data = np.asarray(array).tobytes()
        address = self.allocate(max(len(data), room))
        if data:
            self.aclrtMemcpy(address, Size(len(data)), data, Size(len(data)), 1)
        return address

    def download(self, address: Handle, shape: Sequence[int], dtype: Any) -> Any:
        array = np.empty(shape, dtype)
        if array.size:
            self.aclrtMemcpy(Handle(array.ctypes.data), Size(array.nbytes), address, Size(array.nbytes), 2)
        return array

    def describe(self, array: Any, layout: int = 2) -> Any:
        lengths = (ctypes.c_int64 * array.ndim)(*array.shape)
        return self.value(Handle, "aclCreateTensorDesc", NUMBERS[array.dtype], array.ndim, lengths, layout)

    def atc(self, model: Path, framework: int = 5, **flags: object) -> Path:
        """The compiled model lies beside the source."""
        output = model.with_suffix("")
        flags = {"model": model, "framework": framework, "output": output, "soc_version": "Ascend310P3"} | flags
        command = [str(self.toolkit / "bin" / "atc"), *(f"--{name}={value}" for name, value in flags.items())]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300, check=False)
        if result.returncode:
            raise RefusedError(result.returncode, result.stderr)
        return Path(f"{flags['output']}.om")


class Model(ExitStack):
    def __init__(self, acl: Acl, path: Path) -> None:
        super().__init__()
        self.acl, self.id = acl, ctypes.c_uint32()
        acl.aclmdlLoadFromFile(bytes(path), ctypes.byref(self.id))
        self.callback(acl.aclmdlUnload, self.id)
        self.description = acl.value(Handle, "aclmdlCreateDesc")
        self.callback(acl.aclmdlDestroyDesc, self.description)
        acl.aclmdlGetDesc(self.description, self.id)

    def sizes(self, side: str) -> list[int]:
        count = self.acl.value(Size, f"aclmdlGetNum{side}s", self.description)
        return [self.acl.value(Size, f"aclmdlGet{side}SizeByIndex", self.description, Size(i)) for i in range(count)]

    def dims(self, side: str, index: int = 0) -> tuple[str, list[int]]:
        found = Dims()
        getattr(self.acl, f"aclmdlGet{side}Dims")(self.description, Size(index), ctypes.byref(found))
        return found.name.decode(), found.dims[: found.count]

    def datasets(self, arrays: Sequence[Any]) -> tuple[Handle, Handle]:
        """They last as long as the model. Inputs that are left out get zeros."""
        acl = self.acl
        inputs, outputs = (acl.value(Handle, "aclmdlCreateDataset") for _ in range(2))
        for index, size in enumerate(self.sizes("Input")):
            array = np.asarray(arrays[index]) if index < len(arrays) else np.zeros(size, np.uint8)
            self._add(inputs, acl.upload(array, size), max(size, array.nbytes))
            description = acl.describe(array)
            acl.aclmdlSetDatasetTensorDesc(inputs, description, Size(index))
            acl.value(None, "aclDestroyTensorDesc", description)
        for size in self.sizes("Output"):
            self._add(outputs, acl.allocate(size) if size else Handle(), size)
        return inputs, outputs

    def results(self, outputs: Handle) -> list[Any]:
        acl, arrays = self.acl, []
        for index in range(acl.value(Size, "aclmdlGetDatasetNumBuffers", outputs)):
            description = acl.value(Handle, "aclmdlGetDatasetTensorDesc", outputs, Size(index))
            shape = [ctypes.c_int64() for _ in range(acl.value(Size, "aclGetTensorDescNumDims", description))]
            for axis, length in enumerate(shape):
                acl.aclGetTensorDescDimV2(description, Size(axis), ctypes.byref(length))
            buffer = acl.value(Handle, "aclmdlGetDatasetBuffer", outputs, Size(index))
            dtype = DTYPES[acl.value(ctypes.c_int, "aclGetTensorDescType", description)]
            address = acl.value(Handle, "aclGetDataBufferAddr", buffer)
            arrays.append(acl.download(address, [length.value for length in shape], dtype))
        return arrays

    def run(self, *arrays: Any, prepare: Any = None) -> list[Any]:
        inputs, outputs = self.datasets(arrays)
        if prepare:
            prepare(inputs)
        self.acl.aclmdlExecute(self.id, inputs, outputs)
        return self.results(outputs)

    def _add(self, dataset: Handle, address: Handle, size: int) -> None:
        buffer = self.acl.value(Handle, "aclCreateDataBuffer", address, Size(size))
        self.acl.aclmdlAddDatasetBuffer(dataset, buffer)
        self.callback(self._free, buffer)

    def _free(self, buffer: Handle) -> None:
        if address := self.acl.value(Handle, "aclGetDataBufferAddr", buffer):
            self.acl.aclrtFree(address)
        self.acl.aclDestroyDataBuffer(buffer)
