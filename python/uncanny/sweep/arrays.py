"""NumPy arrays as the device's tensors. Floats are held in 64 bits, which also spares NumPy a bfloat16."""

from typing import Any

import numpy as np

from uncanny.calling import acl
from uncanny.dtypes import DTYPES

SUPPORTED = DTYPES.keys() - {"int4", "uint1"}


def stored_type(dtype: str) -> Any:
    return np.dtype("uint16" if dtype == "bfloat16" else dtype)


def is_inexact(dtype: str) -> bool:
    return dtype == "bfloat16" or stored_type(dtype).kind in "fc"


def to_tensor(values: Any, dtype: str, tensor_format: str = "ND") -> acl.Tensor:
    array = np.asarray(values).astype("float32" if dtype == "bfloat16" else dtype)
    if dtype == "bfloat16":
        bits = np.where(np.isnan(array), np.float32("nan"), array).view(np.uint32)
        array = ((bits + (0x7FFF + (bits >> 16 & 1))) >> 16).astype(np.uint16)
    return acl.Tensor(array.shape, dtype, tensor_format, array.tobytes())


def to_array(tensor: acl.Tensor) -> Any:
    array = np.frombuffer(tensor.data, stored_type(tensor.dtype))
    if tensor.dtype == "bfloat16":
        array = (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.result_type(array, np.float64) if is_inexact(tensor.dtype) else array.dtype).reshape(
        tensor.shape
    )


def random_values(generator: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Integers are small, so that sums and products of a few do not overflow."""
    kind = "f" if dtype == "bfloat16" else stored_type(dtype).kind
    if kind in "fc":
        real = generator.standard_normal(shape, np.float32 if stored_type(dtype).itemsize <= 4 else np.float64)
        return real if kind == "f" else real + 1j * generator.standard_normal(shape)
    return generator.integers(-10 if kind == "i" else 0, 2 if kind == "b" else 11, shape)
