"""Finds the tiling keys that a kernel must be compiled for, in its preprocessed text."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from uncanny.dtypes import DTYPES
from uncanny.failure import Failure

MOST_KEYS = 4096
_KINDS = ("DTYPE", "DATATYPE", "FORMAT", "UINT", "BOOL")
_MACROS = ["TILING_KEY_IS", "TILING_KEY_LIST", "KERNEL_TASK_TYPE"]
_MACROS += [f"ASCENDC_TPL_{name}" for name in ("ARGS_DECL", "ARGS_SEL", "SEL", "KERNEL_TYPE_SEL")]
_MACROS += [f"ASCENDC_TPL_{kind}_{role}" for kind in _KINDS for role in ("DECL", "SEL")]

# With this ahead of the kernel, the preprocessor leaves these macros in place and expands their arguments.
PROLOGUE = (
    '#include "ascendc/launch/launch.h"\n'
    '#include "ascendc/launch/tiling_data.h"\n'
    '#include "ascendc/host_api/tiling/template_argument.h"\n'
) + "".join(f"#undef {name}\n" for name in _MACROS)
TELLTALES = ("TILING_KEY_IS", "TILING_KEY_LIST", "KERNEL_TASK_TYPE(", "ASCENDC_TPL_")

_CONSTANTS = {"true": 1, "false": 0} | {f"C_{dtype.enumerator}": dtype.value for dtype in DTYPES.values()}
_KERNEL_TYPES = {dtype.value: dtype.kernel_type for dtype in DTYPES.values()}
_LIST = 1  # ASCENDC_TPL_UI_LIST


class Instance(NamedTuple):
    key: int
    kernel_type: str = ""  # if one is declared for this key
    template_arguments: str = ""


class _Call(NamedTuple):
    name: str
    arguments: list[str]


def _calls(text: str, name_pattern: str) -> Iterator[_Call]:
    for match in re.finditer(rf"\b({name_pattern})\s*\(", text):
        arguments, start, depth = [], match.end(), 1
        for mark in re.compile(r"[(),]").finditer(text, start):
            depth += (mark[0] == "(") - (mark[0] == ")")
            if depth == 0 or (depth == 1 and mark[0] == ","):
                arguments.append(text[start : mark.start()].strip())
                start = mark.end()
            if depth == 0:
                break
        yield _Call(match[1], arguments)


def _number(text: str, macro: str) -> int:
    bare = text.strip("() \t\n")
    if bare in _CONSTANTS:
        return _CONSTANTS[bare]
    literal = re.fullmatch(r"(0x[0-9a-f]+|0b[01]+|[1-9]\d*|(0[0-7]*))[ul]*", bare.lower().replace("'", ""))
    if not literal:
        raise Failure(f"{macro} takes numbers, or macros that stand for them, but has `{text}`")
    return int(literal[1], 8 if literal[2] else 0)


def _values(call: _Call) -> list[int]:
    numbers = [_number(argument, call.name) for argument in call.arguments[1:]]
    if "_UINT_" not in call.name:
        return numbers
    numbers = numbers[call.name.endswith("_DECL") :]
    if len(numbers) < 2:
        raise Failure(f"{call.name} gives {call.arguments[0]} no values")
    if numbers[0] == _LIST:
        return numbers[1:]
    ends, singles = numbers[2 : 2 + 2 * numbers[1]], numbers[2 + 2 * numbers[1] :]
    ranges = (range(first, last + 1) for first, last in zip(ends[::2], ends[1::2], strict=False))
    return [*itertools.islice(itertools.chain(*ranges), 1 << 20), *singles]


class _TemplateParameter:
    """Its part of a key is what GET_TPL_TILING_KEY gives it."""

    def __init__(self, call: _Call) -> None:
        self.name, self.kind = call.arguments[0], call.name.split("_")[2]
        self.codes = {value: place if self.kind == "UINT" else value for place, value in enumerate(_values(call))}
        self.bits = _number(call.arguments[1], call.name) if self.kind == "UINT" else 1 if self.kind == "BOOL" else 8

    def code_of(self, value: int) -> int:
        if value not in self.codes or self.codes[value] >> self.bits:
            cause = f"does not fit its {self.bits} bits" if value in self.codes else "is not declared"
            raise Failure(f"ASCENDC_TPL_SEL gives {self.name} the value {value}, which {cause}")
        return self.codes[value]

    def argument(self, value: int) -> str:
        return _KERNEL_TYPES.get(value, str(value)) if self.kind == "DATATYPE" else str(value)


def _template_instances(text: str) -> Iterator[Instance]:
    kinds = "|".join(_KINDS)
    parameters = [_TemplateParameter(call) for call in _calls(text, f"ASCENDC_TPL_(?:{kinds})_DECL")]
    shifts = [0, *itertools.accumulate(parameter.bits for parameter in parameters)]
    for selection in _calls(text, "ASCENDC_TPL_ARGS_SEL"):
        body = ",".join(selection.arguments)
        chosen = {call.arguments[0]: _values(call) for call in _calls(body, f"ASCENDC_TPL_(?:{kinds})_SEL")}
        types = [call.arguments[0] for call in _calls(body, "ASCENDC_TPL_KERNEL_TYPE_SEL")]
        kernel_type = types[0].removeprefix("ASCENDC_TPL_") if types else ""
        for values in itertools.product(*(chosen.get(each.name, each.codes) for each in parameters)):
            pairs = list(zip(parameters, values, strict=True))
            key = sum(each.code_of(value) << shift for (each, value), shift in zip(pairs, shifts, strict=False))
            yield Instance(key, kernel_type, ", ".join(each.argument(value) for each, value in pairs))


def instances(preprocessed: str) -> list[Instance]:
    text = re.sub(r'"(?:\\.|[^"\\\n])*"', '""', preprocessed)
    found = list(itertools.islice(_template_instances(text), MOST_KEYS + 1))
    if len(found) > MOST_KEYS:
        raise Failure(f"ASCENDC_TPL_SEL selects over {MOST_KEYS} instances")
    if not found:
        calls = _calls(text, "TILING_KEY_(?:IS|LIST)")
        found = [Instance(_number(key, call.name)) for call in calls for key in call.arguments] or [Instance(0)]
    types = {_number(call.arguments[0], call.name): call.arguments[-1] for call in _calls(text, "KERNEL_TASK_TYPE")}
    return sorted(
        {each.key: each._replace(kernel_type=types.get(each.key, each.kernel_type)) for each in found}.values()
    )
