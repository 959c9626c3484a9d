"""What a host library says of its operators. src/oppkg/description.cpp writes it."""

import ctypes
import json
from pathlib import Path
from typing import Any, NamedTuple

from uncanny import toolkit
from uncanny.failure import Failure
from uncanny.names import snake_case

FILE_NAME = "uncanny_operators.json"


class Parameter(NamedTuple):
    name: str
    kind: str  # required, optional or dynamic
    form: str  # a letter of aclnn/custom_operator.h
    version: int
    dtypes: list[str]  # one for each variant
    formats: list[str]
    may_be_tensor: bool
    shape_is_computed: bool


class Attribute(NamedTuple):
    name: str
    type: str
    form: str
    version: int
    required: bool
    default: Any


class Variant(NamedTuple):
    """Of the inputs, and then of the outputs."""

    dtypes: tuple[str, ...]
    formats: tuple[str, ...]


class Operator(NamedTuple):
    """As it is defined for one series of chips."""

    type: str
    series: str
    inputs: list[Parameter]
    attributes: list[Attribute]
    outputs: list[Parameter]
    settings: dict[str, str]
    tilings: dict[int | None, Any]  # the structs that macros declared, by tiling key; None has the default

    @property
    def tensors(self) -> list[Parameter]:
        return self.inputs + self.outputs

    @property
    def file_stem(self) -> str:
        return self.settings.get("opFile.value", snake_case(self.type))

    @property
    def entry(self) -> str:
        return self.settings.get("opInterface.value", snake_case(self.type))

    def variants(self) -> list[Variant]:
        dtypes = zip(*(tensor.dtypes for tensor in self.tensors), strict=True)
        formats = zip(*(tensor.formats for tensor in self.tensors), strict=True)
        return list(dict.fromkeys(map(Variant, dtypes, formats)))


class Description(NamedTuple):
    format_version: int
    operators: list[Operator]


def describe(library: Path) -> str:
    """Loads the library into this process, for good."""
    core = ctypes.CDLL(str(toolkit.LIBRARY))
    core.aclGetRecentErrMsg.restype = ctypes.c_char_p
    text = ctypes.c_char_p()
    if core.uncanny_describe_operators(bytes(library.absolute()), ctypes.byref(text)) != 0 or text.value is None:
        raise Failure(core.aclGetRecentErrMsg().decode(errors="replace").removeprefix("uncanny_describe_operators: "))
    return text.value.decode()


def _parameter(fields: Any, form: str) -> Parameter:
    copied = (fields[key] for key in ("version", "dtypes", "formats", "mayBeTensor", "shapeIsComputed"))
    return Parameter(fields["name"], fields["kind"], form, *copied)


def _operator(fields: Any, series: str, all_tilings: dict[str, Any]) -> Operator:
    chip = fields["chips"][series]
    forms = iter(chip["forms"])
    inputs = [_parameter(each, next(forms)) for each in chip["inputs"]]
    attributes = [
        Attribute(each["name"], each["type"], next(forms), each["version"], each["required"], each["default"])
        for each in fields["attributes"]
    ]
    outputs = [_parameter(each, next(forms)) for each in chip["outputs"]]
    tilings: dict[int | None, Any] = {}
    for name, structure in all_tilings.items():
        owner, _, key = name.rpartition("_")
        if name == fields["type"]:
            tilings[None] = structure
        elif owner == fields["type"] and key.isdecimal():
            tilings[int(key)] = structure
    return Operator(fields["type"], series, inputs, attributes, outputs, chip["settings"], tilings)


def parse(text: str) -> Description:
    whole = json.loads(text)
    operators = [_operator(each, series, whole["tilings"]) for each in whole["operators"] for series in each["chips"]]
    return Description(whole["formatVersion"], operators)
