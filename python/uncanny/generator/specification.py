"""Reads the JSON that describes operators to msopgen."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

from uncanny.dtypes import DTYPES, FORMATS
from uncanny.failure import Failure

MOST_BYTES = 10 << 20
_DTYPE_NAMES = {name: name for name in DTYPES} | {dtype.enumerator.lower(): name for name, dtype in DTYPES.items()}
_DTYPE_NAMES |= {"float": "float32", "fp32": "float32", "fp16": "float16", "half": "float16", "bf16": "bfloat16"}
_DTYPE_NAMES |= {"float64": "double"}
_FORMAT_NAMES = {name.lower(): name for name in FORMATS}
# By the methods of OpAttrDef.
_ATTRIBUTE_TYPES = {kind.lower(): kind for kind in ("Int", "Float", "Bool", "String")} | {"str": "String"}
_ATTRIBUTE_TYPES |= {kind.lower(): kind for kind in ("ListInt", "ListFloat", "ListBool", "ListListInt")}


class Tensor(NamedTuple):
    name: str
    kind: str
    dtypes: list[str]
    formats: list[str]


class Attribute(NamedTuple):
    name: str
    kind: str
    type: str
    default: Any  # None if it has none


class Operator(NamedTuple):
    type: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    attributes: list[Attribute]


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:80]


def _field(fields: object, key: str, place: str) -> Any:
    if not isinstance(fields, dict):
        raise Failure(f"{place} must be an object, but is {_shown(fields)}")
    if key not in fields:
        raise Failure(f'{place} has no "{key}"')
    return fields[key]


def _identifier(fields: object, key: str, place: str) -> str:
    name = _field(fields, key, place)
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w{0,127}", name, re.ASCII):
        raise Failure(f'the "{key}" of {place} must be a C identifier, but is {_shown(name)}')
    return name


def _choice(value: object, choices: dict[str, str], what: str) -> str:
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise Failure(f"{what} is {_shown(value)}; choose among {', '.join(dict.fromkeys(choices.values()))}")
    return choices[value.strip().lower()]


def _choices(values: object, choices: dict[str, str], what: str) -> list[str]:
    listed = (
        values.split(",") if isinstance(values, str) else values if isinstance(values, list) and values else [values]
    )
    return [_choice(value, choices, what) for value in listed]


def _kind(fields: dict[str, Any], place: str, *kinds: str) -> str:
    return _choice(fields.get("param_type", "required"), {kind: kind for kind in kinds}, f'the "param_type" of {place}')


def _tensor(fields: Any, side: str, operator: str) -> Tensor:
    name = _identifier(fields, "name", f"an {side} of {operator}")
    place = f"the {side} {name} of {operator}"
    dtypes = _choices(_field(fields, "type", place), _DTYPE_NAMES, f'a "type" of {place}')
    formats = _choices(fields.get("format", "ND"), _FORMAT_NAMES, f'a "format" of {place}')
    return Tensor(name, _kind(fields, place, "required", "optional", "dynamic"), dtypes, formats)


def _fits(value: object, kind: str) -> bool:
    if kind.startswith("List"):
        return isinstance(value, list) and all(_fits(each, kind[4:]) for each in value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return kind == "Bool" and isinstance(value, bool)
    if kind == "Int":
        return isinstance(value, int) and abs(value) < 1 << 63
    return kind == "Float" and abs(value) < 1 << 128 and math.isfinite(value)


def _attribute(fields: Any, operator: str) -> Attribute:
    name = _identifier(fields, "name", f"an attribute of {operator}")
    place = f"the attribute {name} of {operator}"
    # One of Huawei's samples has "dtype".
    spelled = _field(fields, "dtype" if "dtype" in fields and "type" not in fields else "type", place)
    kind = _choice(
        spelled.replace("_", "") if isinstance(spelled, str) else spelled, _ATTRIBUTE_TYPES, f'the "type" of {place}'
    )
    default = given = fields.get("default_value")
    if kind != "String" and isinstance(given, str):
        try:
            default = json.loads(given.lower() or "null")
        except (ValueError, RecursionError):
            default = given
    if default is not None and not (isinstance(default, str) if kind == "String" else _fits(default, kind)):
        raise Failure(f'the "default_value" of {place} is {_shown(given)}, which is no {kind}')
    return Attribute(name, _kind(fields, place, "required", "optional"), kind, default)


def _list(fields: dict[str, Any], key: str, operator: str) -> list[Any]:
    value = fields.get(key, [])
    if not isinstance(value, list):
        raise Failure(f'the "{key}" of {operator} must be a list, but is {_shown(value)}')
    return value


def _require_distinct(names: list[str], what: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name.lower() in seen:
            raise Failure(f"two {what} are named {name}")
        seen.add(name.lower())


def _operator(fields: Any, number: int) -> Operator:
    name = _identifier(fields, "op", f"operator {number}")
    inputs = [_tensor(each, "input", name) for each in _list(fields, "input_desc", name)]
    outputs = [_tensor(each, "output", name) for each in _list(fields, "output_desc", name)]
    attributes = [_attribute(each, name) for each in _list(fields, "attr", name)]
    if not outputs:
        raise Failure(f'{name} has no "output_desc"')
    _require_distinct(
        [each.name for each in inputs] + [each.name for each in attributes], f"inputs or attributes of {name}"
    )
    _require_distinct([each.name for each in outputs], f"outputs of {name}")
    variants = max(len(values) for tensor in inputs + outputs for values in (tensor.dtypes, tensor.formats))

    def spread(tensor: Tensor) -> Tensor:
        for key, values in (("type", tensor.dtypes), ("format", tensor.formats)):
            if len(values) not in (1, variants):
                raise Failure(f'{name} has {variants} variants, but the "{key}" of {tensor.name} lists {len(values)}')
        return tensor._replace(
            dtypes=(tensor.dtypes * variants)[:variants], formats=(tensor.formats * variants)[:variants]
        )

    return Operator(name, list(map(spread, inputs)), list(map(spread, outputs)), attributes)


def read(path: Path) -> list[Operator]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Failure(f"it is larger than {MOST_BYTES >> 20} MiB")
        whole = json.loads(path.read_bytes())
        operators = [_operator(each, i + 1) for i, each in enumerate(whole if isinstance(whole, list) else [whole])]
        if not operators:
            raise Failure("it lists no operator")
        _require_distinct([operator.type for operator in operators], "operators")
    except json.JSONDecodeError as error:
        before = re.findall(r'"op"\s*:\s*"(\w+)"', error.doc[: error.pos])
        raise Failure(
            f"{path}:{error.lineno}:{error.colno}: {error.msg}" + (f", in {before[-1]}" if before else "")
        ) from None
    except RecursionError:
        raise Failure(f"{path}: it is nested too deeply") from None
    except (Failure, ValueError) as error:
        raise Failure(f"{path}: {error}") from None
    return operators
