"""Calls aclnn operators on PyTorch's CPU tensors through the C interface alone, so it serves any back end."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from generate import Parameter, read_operators

Handle = ctypes.c_void_p

DTYPES = {
    torch.float32: 0,
    torch.float16: 1,
    torch.int8: 2,
    torch.int32: 3,
    torch.uint8: 4,
    torch.int16: 6,
    torch.uint16: 7,
    torch.uint32: 8,
    torch.int64: 9,
    torch.uint64: 10,
    torch.float64: 11,
    torch.bool: 12,
    torch.complex64: 16,
    torch.complex128: 17,
    torch.bfloat16: 27,
}
INT4 = 29
NCHW, NHWC, ND, FRACTAL_NZ, NCDHW, NCL = 0, 1, 2, 29, 30, 47
NUMBERS: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "int8_t": ctypes.c_int8,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
ARRAYS: dict[str, tuple[str, Any]] = {
    "Ints": ("Int", ctypes.c_int64),
    "Floats": ("Float", ctypes.c_float),
    "Bools": ("Bool", ctypes.c_bool),
}


class StatusError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


@dataclass
class Described:
    """A tensor's memory, described otherwise than PyTorch would."""

    tensor: torch.Tensor
    format: int = ND
    dtype: int | None = None
    shape: Sequence[int] | None = None
    strides: Sequence[int] | None = None
    offset: int | None = None
    storage_shape: Sequence[int] | None = None


def bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())


class Client:
    """A device and one stream. `client.Add(a, b, 1, out)` runs aclnnAdd on copies, and brings the results back."""

    def __init__(self, toolkit: Path, device: int = 0) -> None:
        self.library = ctypes.CDLL(str(toolkit / "lib64" / "libopapi.so"))
        self.library.aclGetRecentErrMsg.restype = ctypes.c_char_p
        self.operators = {operator.name: operator for operator in read_operators()}
        self.called: set[str] = set()
        self.stream = Handle()
        self.library.aclInit(None)  # the process may have done so already
        self.check("aclrtSetDevice", device)
        self.check("aclrtCreateStream", ctypes.byref(self.stream))

    def check(self, function: str, *arguments: object) -> None:
        if status := self.library[function](*arguments):
            raise StatusError(status, (self.library.aclGetRecentErrMsg() or b"").decode())
        self.called.add(function)

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: self.run(name, *arguments)

    def run(self, name: str, *values: object) -> None:
        with Call(self) as call:
            arguments = call.arguments(name, values)
            size, executor = ctypes.c_uint64(), Handle()
            self.check(f"aclnn{name}GetWorkspaceSize", *arguments, ctypes.byref(size), ctypes.byref(executor))
            workspace = call.allocate(size.value) if size.value else None
            self.check(f"aclnn{name}", workspace, size, executor, self.stream)
            self.check("aclrtSynchronizeStream", self.stream)
            call.bring_back()


class Call(ExitStack):
    """The handles and the device memory of one call. Tensors that share a storage share its copy."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client
        self._copies: dict[int, tuple[torch.Tensor, Handle]] = {}
        self.outputs: list[torch.Tensor] = []

    def allocate(self, size: int) -> Handle:
        address = Handle()
        self._client.check("aclrtMalloc", ctypes.byref(address), ctypes.c_size_t(max(size, 1)), 0)
        self.callback(self._client.check, "aclrtFree", address)
        return address

    def arguments(self, name: str, values: Sequence[object]) -> list[object]:
        return [self._argument(*pair) for pair in zip(self._client.operators[name].parameters, values, strict=True)]

    def bring_back(self) -> None:
        """Fails if any byte outside the outputs has changed."""
        for key, (host, address) in self._copies.items():
            after = torch.empty_like(host)
            self._copy(Handle(after.data_ptr()), address, host.numel(), kind=2)
            for output in (each for each in self.outputs if each.untyped_storage().data_ptr() == key):
                size = output.element_size()
                view = ((*output.shape, size), (*(stride * size for stride in output.stride()), 1))
                start = int(output.storage_offset()) * size
                host.as_strided(*view, start).copy_(after.as_strided(*view, start))
            if not torch.equal(host, after):
                raise AssertionError("the operator wrote outside its outputs")

    def address_of(self, tensor: torch.Tensor) -> Handle:
        key = tensor.untyped_storage().data_ptr()
        if key not in self._copies:
            host = bytes_of(tensor)
            self._copies[key] = host, self.allocate(host.numel())
            self._copy(self._copies[key][1], Handle(key), host.numel(), kind=1)
        return self._copies[key][1]

    def _copy(self, to: Handle, source: Handle, size: int, kind: int) -> None:
        if size:
            self._client.check("aclrtMemcpy", to, ctypes.c_size_t(size), source, ctypes.c_size_t(size), kind)

    def _create(self, kind: str, *arguments: object, owned: bool = True) -> Handle:
        function = self._client.library[f"aclCreate{kind}"]
        function.restype = Handle
        handle = Handle(function(*arguments))
        if not handle:
            raise StatusError(0, self._client.library.aclGetRecentErrMsg().decode())
        if owned:
            self.callback(self._client.check, f"aclDestroy{kind}", handle)
        return handle

    def _tensor(self, value: torch.Tensor | Described | None, is_output: bool, owned: bool = True) -> Handle:
        if value is None:
            return Handle()
        given = value if isinstance(value, Described) else Described(value)
        tensor = given.tensor
        shape = tensor.shape if given.shape is None else given.shape
        strides = tensor.stride() if given.strides is None else given.strides
        offset = int(tensor.storage_offset()) if given.offset is None else given.offset
        if is_output:
            self.outputs.append(tensor)
        longs = ctypes.c_int64 * len(shape)
        stored = given.storage_shape or [tensor.untyped_storage().nbytes() // tensor.element_size()]
        dtype = DTYPES[tensor.dtype] if given.dtype is None else given.dtype
        view = (longs(*shape), ctypes.c_uint64(len(shape)), dtype, longs(*strides), ctypes.c_int64(offset))
        storage = ((ctypes.c_int64 * len(stored))(*stored), ctypes.c_uint64(len(stored)), self.address_of(tensor))
        return self._create("Tensor", *view, given.format, *storage, owned=owned)

    def _scalar(self, value: Any, owned: bool = True) -> Handle:
        """From a Python number, which counts as 64 bits, or a tensor of no dimensions."""
        scalar = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
        return self._create("Scalar", Handle(scalar.data_ptr()), DTYPES[scalar.dtype], owned=owned)

    def _argument(self, parameter: Parameter, value: Any) -> object:
        kind = parameter.kind.removeprefix("Optional") or "Tensor"
        if kind in NUMBERS:
            return NUMBERS[kind](value)
        if kind == "Dtype":
            return ctypes.c_int(DTYPES.get(value, value))
        if value is None:
            return Handle()
        if kind == "Text":
            return ctypes.c_char_p(value.encode())
        if kind in ARRAYS:
            name, element = ARRAYS[kind]
            return self._create(f"{name}Array", (element * len(value))(*value), ctypes.c_uint64(len(value)))
        if kind == "Scalar":
            return self._scalar(value)
        if kind == "Scalars":
            members = [self._scalar(member, owned=False) for member in value]
            return self._create("ScalarList", (Handle * len(members))(*members), ctypes.c_uint64(len(members)))
        if kind.endswith("Tensors"):
            members = [self._tensor(member, "Out" in kind, owned=False) for member in value]
            return self._create("TensorList", (Handle * len(members))(*members), ctypes.c_uint64(len(members)))
        return self._tensor(value, "Out" in kind)
