"""Calls a package's generated aclnn functions on NumPy arrays."""

import ctypes
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np
from conftest import TOOLKIT

DTYPES = {"float32": 0, "float16": 1, "int8": 2, "int32": 3, "int64": 9, "float64": 11}
acl = ctypes.CDLL(str(TOOLKIT / "lib64/libascendcl.so"))
acl.aclGetRecentErrMsg.restype = ctypes.c_char_p


class Refused(Exception):
    pass


def must(status):
    if status:
        raise Refused(f"{status} {acl.aclGetRecentErrMsg().decode()}")


def create(kind, *arguments):
    function = acl[f"aclCreate{kind}"]
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def longs(values):
    return (c_int64 * len(values))(*values)


def allocate(size):
    address = c_void_p()
    must(acl.aclrtMalloc(byref(address), c_size_t(size + 1), 0))
    return address


class Tensor:
    """A copy on the device, with the array's order of dimensions."""

    def __init__(self, array):
        self.array = np.array(array, order="K")
        self.address = allocate(self.array.nbytes)
        self._copy(self.address, c_void_p(self.array.ctypes.data), 1)
        shape, strides = array.shape, [stride // array.itemsize for stride in self.array.strides]
        view = (longs(shape), c_uint64(len(shape)), DTYPES[array.dtype.name], longs(strides), c_int64(0), 2)
        self.handle = create("Tensor", *view, longs([array.size]), c_uint64(1), self.address)

    def _copy(self, to, source, kind):
        if self.array.size:
            must(acl.aclrtMemcpy(to, c_size_t(self.array.nbytes), source, c_size_t(self.array.nbytes), kind))

    def value(self):
        self._copy(c_void_p(self.array.ctypes.data), self.address, 2)
        return self.array

    def shape(self):
        dimensions, count = ctypes.POINTER(c_int64)(), c_uint64()
        must(acl.aclGetViewShape(self.handle, byref(dimensions), byref(count)))
        return dimensions[: count.value]


def argument(value):
    if isinstance(value, np.ndarray):
        return Tensor(value).handle
    if isinstance(value, np.generic):
        return create("Scalar", value.tobytes(), DTYPES[value.dtype.name])
    if isinstance(value, tuple):
        return create("IntArray", longs(value), c_uint64(len(value)))
    if isinstance(value, list):
        return create("TensorList", (c_void_p * len(value))(*map(argument, value)), c_uint64(len(value)))
    forms = {bool: ctypes.c_bool, int: c_int64, float: ctypes.c_double, str: str.encode, Tensor: lambda x: x.handle}
    return None if value is None else forms[type(value)](value)


class Package:
    def __init__(self, folder):
        acl.aclInit(None)
        must(acl.aclrtSetDevice(0))
        self.library = ctypes.CDLL(str(folder / "op_api/lib/libcust_opapi.so"))

    def __getattr__(self, name):
        def call(*values):
            size, executor = c_uint64(), c_void_p()
            must(self.library[f"aclnn{name}GetWorkspaceSize"](*map(argument, values), byref(size), byref(executor)))
            must(self.library[f"aclnn{name}"](allocate(size.value), size, executor, None))
            must(acl.aclrtSynchronizeStream(None))

        return call
