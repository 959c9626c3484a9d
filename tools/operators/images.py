"""Calls the acldvpp operators on NumPy arrays."""

import ctypes
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from compiled import NUMBERS, Acl, Handle, Size

NCHW, NHWC, ND = 0, 1, 2


@dataclass
class Tensor:
    handle: Handle
    address: Handle
    shape: Sequence[int]
    dtype: Any


class Operators(ExitStack):
    """What it makes lasts until it is closed."""

    def __init__(self, acl: Acl) -> None:
        super().__init__()
        self.acl = acl
        self._workspace, self._room = Handle(), 0

    def tensor(self, array: Any, layout: int = NHWC) -> Tensor:
        address = self.acl.upload(array)
        self.callback(self.acl.aclrtFree, address)
        shape, rank = (ctypes.c_int64 * array.ndim)(*array.shape), Size(array.ndim)
        described = (shape, rank, NUMBERS[array.dtype], None, ctypes.c_int64(0), layout, shape, rank, address)
        handle = self.acl.value(Handle, "aclCreateTensor", *described)
        self.callback(self.acl.aclDestroyTensor, handle)
        return Tensor(handle, address, array.shape, array.dtype)

    def read(self, tensor: Tensor) -> Any:
        return self.acl.download(tensor.address, tensor.shape, tensor.dtype)

    def caller(self, name: str, *arguments: Any) -> Callable[[], None]:
        """Both phases. A list of integers or of floats stands for an array."""
        given = [self._argument(argument) for argument in arguments]
        size, executor = Size(), Handle()
        prepare, launch = (getattr(self.acl, f"acldvpp{name}{phase}") for phase in ("GetWorkspaceSize", ""))

        def call() -> None:
            prepare(*given, ctypes.byref(size), ctypes.byref(executor))
            if size.value > self._room:
                self._workspace, self._room = self.acl.allocate(size.value), size.value
                self.callback(self.acl.aclrtFree, self._workspace)
            launch(self._workspace, size, executor, None)
            self.acl.aclrtSynchronizeStream(None)

        return call

    def _argument(self, value: Any) -> Any:
        if isinstance(value, list):
            kind, dtype = ("Int", np.int64) if isinstance(value[0], int) else ("Float", np.float32)
            handle = self.acl.value(Handle, f"aclCreate{kind}Array", np.array(value, dtype).tobytes(), Size(len(value)))
            self.callback(getattr(self.acl, f"aclDestroy{kind}Array"), handle)
            return handle
        if isinstance(value, Tensor):
            return value.handle
        return ctypes.c_float(value) if isinstance(value, float) else value


def photograph(height: int, width: int, seed: int = 0) -> Any:
    """RGB whose detail falls with its frequency, and whose colours go together, as in photographs."""
    noise = np.random.default_rng(seed).normal(size=(height, width, 3))
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 0.002
    spectrum = np.fft.rfft2(noise @ (np.eye(3) + 1), axes=(0, 1)) / frequency[..., None] ** 1.25
    picture = np.fft.irfft2(spectrum, (height, width), axes=(0, 1))
    return np.clip(128 + 50 * (picture - picture.mean()) / picture.std(), 0, 255).astype(np.uint8)
