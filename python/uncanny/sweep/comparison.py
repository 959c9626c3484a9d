"""Whether an output is near enough to the reference's."""

from typing import Any

import numpy as np

from uncanny.calling import acl
from uncanny.sweep import arrays
from uncanny.sweep.protocol import UNWRITTEN

# A few units in the last place of the narrow types. Those of the wide types leave room for long sums.
TOLERANCES = {"float16": 4e-3, "bfloat16": 2e-2, "float32": 1e-4, "complex64": 1e-4, "double": 1e-9, "complex128": 1e-9}
FEW = 32


def _typical_size(expected: Any) -> float:
    """A result that is small through cancellation has the error of its neighbours. A few results show no scale."""
    sizes = np.abs(expected[:: max(expected.size // 4096, 1)])
    sizes = sizes[np.isfinite(sizes) & (sizes != 0)]
    return max(float(np.median(sizes)) if sizes.size else 0.0, 1.0 if sizes.size < FEW else 0.0)


def _are_close(found: Any, expected: Any, dtype: str, tolerance: float) -> Any:
    if not arrays.is_inexact(dtype):
        return (found == expected) if tolerance == 0 else np.abs(found.astype(float) - expected) <= tolerance
    limits = np.finfo("float32" if dtype == "bfloat16" else dtype)
    if not np.iscomplexobj(found):  # an overflow gives infinity on some chips, and saturates on others
        found, expected = (np.clip(each, float(limits.min), float(limits.max)) for each in (found, expected))
    least = tolerance * _typical_size(expected) + float(limits.smallest_subnormal)
    return np.isclose(found, expected, rtol=tolerance, atol=least, equal_nan=True)


def difference(name: str, output: acl.Tensor, expected: Any, tolerances: dict[str, float]) -> str | None:
    if output.shape != expected.shape:
        return f"{name} has the shape {list(output.shape)}, but the reference gives {list(expected.shape)}"
    found = arrays.to_array(output).ravel()
    tolerance = (TOLERANCES | tolerances).get(output.dtype, 0)
    width = arrays.stored_type(output.dtype).itemsize
    words = np.frombuffer(output.data, f"u{min(width, 8)}")[:: max(width // 8, 1)]
    is_unwritten = words == int.from_bytes(bytes([UNWRITTEN]) * words.itemsize, "little")
    wanted = expected.ravel().astype(np.result_type(expected, found))
    is_wrong = ~_are_close(found, wanted, output.dtype, tolerance)
    if arrays.is_inexact(output.dtype) or output.dtype == "bool":  # it is no value that a kernel would write
        is_wrong |= is_unwritten
    wrong = np.flatnonzero(is_wrong)
    if not wrong.size:
        return None

    def element(index: int) -> str:
        return f"{name}{list(map(int, np.unravel_index(index, output.shape)))}"

    first, style = wrong[0], ".8g" if arrays.is_inexact(output.dtype) else ""
    value = "was never written" if is_unwritten[first] else f"is {found[first]:{style}}"
    text = f"{element(first)} {value}, but should be {wanted[first]:{style}}"
    return text if wrong.size == 1 else f"{text}; {wrong.size} of {found.size} are wrong, up to {element(wrong[-1])}"
