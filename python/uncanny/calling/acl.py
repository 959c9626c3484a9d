"""The toolkit's C interface, for calling an operator by its description. See aclnn/custom_operator.h."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from ctypes import byref, c_bool, c_char_p, c_double, c_float, c_int, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

from uncanny import toolkit
from uncanny.dtypes import DTYPES, FORMATS
from uncanny.failure import Failure
from uncanny.project.description import Operator

NUMBERS: dict[str, Any] = {"b": c_bool, "i": c_int64, "d": c_double}
ARRAYS: dict[str, Any] = {"B": ("BoolArray", c_bool), "I": ("IntArray", c_int64), "F": ("FloatArray", c_float)}
DTYPE_NAMES = {dtype.value: name for name, dtype in DTYPES.items()}


class Refusal(Failure):
    """The library returned an error."""


class Tensor(NamedTuple):
    """A dense one."""

    shape: tuple[int, ...]
    dtype: str
    format: str = "ND"
    data: bytes = b""


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(toolkit.LIBRARY))
    loaded.aclGetRecentErrMsg.restype = loaded.aclrtGetSocName.restype = c_char_p
    return loaded


def _refusal() -> Refusal:
    return Refusal((library().aclGetRecentErrMsg() or b"").decode(errors="replace"))


def call(function: str, *arguments: object) -> None:
    if getattr(library(), function)(*arguments):
        raise _refusal()


def chip() -> str:
    name: bytes | None = library().aclrtGetSocName()
    if name is None:
        raise _refusal()
    return name.decode()


def forms_of(operator: Operator) -> str:
    """A list of lists cannot be passed, so such an attribute keeps its default."""
    for attribute in operator.attributes:
        if attribute.form == "?" and attribute.required:
            raise Failure(f"{operator.type} cannot be called: its attribute {attribute.name} is a list of lists")
    sides = (operator.inputs, operator.attributes, operator.outputs)
    return "".join(each.form for side in sides for each in side).replace("?", "-")


def members(value: Any) -> list[Any]:
    """Of a parameter that may be absent, single or a list."""
    return [] if value is None else value if isinstance(value, list) else [value]


class Site(ctypes.Structure):
    _fields_ = [*((name, c_char_p) for name in ("name", "type", "forms", "package")), ("found", c_void_p)]

    def __init__(self, package: Path, operator: Operator) -> None:
        name = operator.type.encode()
        super().__init__(name, name, forms_of(operator).encode(), os.fsencode(package), None)


class Arguments(ExitStack):
    """The handles of one call, which has a value for each of the site's forms. `place` gives a tensor its address."""

    def __init__(self, site: Site, values: Sequence[Any], place: Callable[[Tensor], int] = lambda tensor: 0) -> None:
        super().__init__()
        self._place = place
        self.tensors: list[list[c_void_p]] = []  # of each value
        self._pointers = []
        for form, value in zip(site.forms.decode(), values, strict=True):
            self.tensors.append([])
            self._pointers.append(None if value is None or form == "-" else self._pointer(form, value))
        self._as_parameter_ = (c_void_p * len(values))(*(ctypes.cast(each or 0, c_void_p) for each in self._pointers))

    def _pointer(self, form: str, value: Any) -> Any:
        if form in NUMBERS:
            return ctypes.pointer(NUMBERS[form](value))
        if form == "c":
            return c_char_p(value.encode())
        if form in ARRAYS:
            kind, element = ARRAYS[form]
            return self._owned(kind, _created(kind, *_array(element, value)))
        kind, make = ("Tensor", self._tensor) if form in "tl" else ("Scalar", _scalar)
        if form in "ts":
            return self._owned(kind, make(value))
        return self._owned(f"{kind}List", _created(f"{kind}List", *_array(c_void_p, list(map(make, value)))))

    def _owned(self, kind: str, handle: c_void_p) -> c_void_p:
        self.callback(call, f"aclDestroy{kind}", handle)
        return handle

    def _tensor(self, tensor: Tensor) -> c_void_p:
        shape = _array(c_int64, tensor.shape)
        layout = (DTYPES[tensor.dtype].value, None, c_int64(0), FORMATS[tensor.format])
        self.tensors[-1].append(_created("Tensor", *shape, *layout, *shape, c_void_p(self._place(tensor))))
        return self.tensors[-1][-1]


def _array(element: Any, values: Sequence[Any]) -> tuple[Any, c_uint64]:
    return (element * len(values))(*values), c_uint64(len(values))


def _created(kind: str, *arguments: object) -> c_void_p:
    function = getattr(library(), f"aclCreate{kind}")
    function.restype = c_void_p
    if not (handle := function(*arguments)):
        raise _refusal()
    return c_void_p(handle)


def _scalar(value: float) -> c_void_p:
    form, dtype = (
        ("b", "bool") if isinstance(value, bool) else ("i", "int64") if isinstance(value, int) else ("d", "double")
    )
    return _created("Scalar", byref(NUMBERS[form](value)), DTYPES[dtype].value)


def described(handle: c_void_p) -> Tensor:
    lengths, rank, dtype = ctypes.POINTER(c_int64)(), c_uint64(), c_int()
    call("aclGetViewShape", handle, byref(lengths), byref(rank))
    shape = tuple(lengths[: rank.value])
    library()["_ZdaPv"](lengths)  # delete[]
    call("aclGetDataType", handle, byref(dtype))
    return Tensor(shape, DTYPE_NAMES.get(dtype.value, f"the data type {dtype.value}"))


def infer(site: Site, given: Sequence[Any], counts: Sequence[int]) -> list[list[Tensor]]:
    """What the operator makes of its inputs and attributes, if each output has that many members."""
    blank = Tensor((), "float32")
    forms = site.forms.decode()[len(given) :]
    outputs = [
        [blank] * count if form == "l" else blank if count else None for form, count in zip(forms, counts, strict=True)
    ]
    with Arguments(site, [*given, *outputs]) as arguments:
        call("uncanny_infer_operator", byref(site), arguments)
        return [list(map(described, handles)) for handles in arguments.tensors[len(given) :]]
