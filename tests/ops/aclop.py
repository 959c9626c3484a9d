"""Calls single operators by their type in the graph IR, on PyTorch's CPU tensors."""

import ctypes
from dataclasses import dataclass

import torch
from client import DTYPES, ND, Call, Handle, bytes_of


@dataclass
class Stored:
    """A storage, and the tensor that it holds."""

    tensor: torch.Tensor
    format: int
    shape: tuple
    origin_format: int = ND


def longs(values):
    return len(values), (ctypes.c_int64 * len(values))(*values)


def set_attribute(npu, attr, name, value):
    if isinstance(value, list) and isinstance(value[0], float):
        kind, arguments = "ListFloat", (len(value), (ctypes.c_float * len(value))(*value))
    elif isinstance(value, list):
        kind, arguments = "ListInt", longs(value)
    elif isinstance(value, str):
        kind, arguments = "String", [value.encode()]
    else:
        kinds = {bool: ("Bool", ctypes.c_uint8), int: ("Int", ctypes.c_int64), float: ("Float", ctypes.c_float)}
        kind, arguments = kinds[type(value)][0], [kinds[type(value)][1](value)]
    npu.check(f"aclopSetAttr{kind}", attr, name.encode(), *arguments)


def run(npu, op_type, inputs, outputs, **attributes):
    """Tensors must be whole storages, and go to the device. Numbers and lists stay on the host, and None is absent."""
    with Call(npu) as call:

        def create(kind, *arguments):
            function = npu.library[kind]
            function.restype = Handle
            handle = Handle(function(*arguments))
            call.callback(npu.library[kind.replace("Create", "Destroy")], handle)
            return handle

        def describe(value):
            if value is None:
                return create("aclCreateTensorDesc", -1, 0, None, -1), create("aclCreateDataBuffer", None, None)
            on_host = not isinstance(value, torch.Tensor | Stored)
            tensor = torch.as_tensor(value.tensor if isinstance(value, Stored) else value)
            stored = value if isinstance(value, Stored) else Stored(tensor, ND, tensor.shape)
            desc = create("aclCreateTensorDesc", DTYPES[tensor.dtype], *longs(stored.shape), stored.origin_format)
            npu.check("aclSetTensorFormat", desc, stored.format)
            npu.check("aclSetTensorShape", desc, *longs(tensor.shape))
            npu.check("aclSetTensorPlaceMent", desc, int(on_host))
            call.callback(tensor.dim)  # keeps it alive
            address = Handle(tensor.data_ptr()) if on_host else call.address_of(tensor)
            return desc, create("aclCreateDataBuffer", address, ctypes.c_size_t(len(bytes_of(tensor))))

        def arguments(values):
            pairs = [describe(value) for value in values]
            return len(pairs), *((Handle * len(pairs))(*(pair[part] for pair in pairs)) for part in range(2))

        attr = create("aclopCreateAttr")
        for name, value in attributes.items():
            set_attribute(npu, attr, name, value)
        operands = *arguments(inputs), *arguments(outputs)
        npu.check("aclopCompileAndExecute", op_type.encode(), *operands, attr, 0, 0, None, npu.stream)
        npu.check("aclrtSynchronizeStream", npu.stream)
        call.outputs += [each.tensor if isinstance(each, Stored) else each for each in outputs]
        call.bring_back()


def check(npu, op_type, inputs, wanted, tolerance=1e-5, **attributes):
    """`wanted` is the output, or a tuple of them."""
    wanted = wanted if isinstance(wanted, tuple) else (wanted,)
    outputs = [torch.full(each.shape, 77, dtype=each.dtype) for each in wanted]
    whole = [
        each.detach().clone(memory_format=torch.contiguous_format) if torch.is_tensor(each) else each for each in inputs
    ]
    run(npu, op_type, whole, outputs, **attributes)
    for got, each in zip(outputs, wanted, strict=True):
        torch.testing.assert_close(
            got, each, rtol=tolerance, atol=tolerance, equal_nan=True, msg=lambda m: f"{op_type}: {m}"
        )
