"""An operator's first host and kernel sources. They take its tensors tile by tile, and leave the arithmetic to write."""

from pathlib import Path
from string import Template
from typing import Any

from uncanny.dtypes import DTYPES
from uncanny.generator.specification import Attribute, Operator, Tensor
from uncanny.names import snake_case

TEMPLATES = Path(__file__).with_name("operator")
# The kernel's own names, and the keywords that could pass for a tensor's.
RESERVED = {"workspace", "tiling", "data", "pipe", "count", "first", "end", "bool", "class", "default", "double"}
RESERVED |= {"float", "half", "int", "long", "new", "operator", "template", "this"}


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(_literal, value)) + "}"
    if isinstance(value, str):
        data = value.encode(errors="replace")
        return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'
    return str(value).lower()


def _tensor_definition(side: str, tensor: Tensor) -> str:
    dtypes = ", ".join(f"ge::{DTYPES[dtype].enumerator}" for dtype in tensor.dtypes)
    formats = ", ".join(f"ge::FORMAT_{name}" for name in tensor.formats)
    calls = [f"ParamType({tensor.kind.upper()})", f"DataType({{{dtypes}}})", f"Format({{{formats}}})"]
    calls += [f"UnknownShapeFormat({{{formats}}})", *(["AutoContiguous()"] if side == "Input" else [])]
    return f'    {side}("{tensor.name}")' + "".join(f"\n        .{call}" for call in calls) + ";\n"


def _attribute_definition(attribute: Attribute) -> str:
    default = "" if attribute.default is None else _literal(attribute.default)
    return f'    Attr("{attribute.name}").AttrType({attribute.kind.upper()}).{attribute.type}({default});\n'


def _inferred_dtype(operator: Operator, index: int) -> str:
    """It is that of an input with the same list, or else is looked up by the first input's."""
    dtypes = operator.outputs[index].dtypes
    names = [f"ge::{DTYPES[dtype].enumerator}" for dtype in dtypes]
    same = [i for i, tensor in enumerate(operator.inputs) if tensor.dtypes == dtypes and tensor.kind == "required"]
    value = f"context->GetRequiredInputDataType({same[0]})" if same else names[-1]
    if not same and operator.inputs and len(set(dtypes)) > 1:
        for own, leading in reversed(list(zip(names, operator.inputs[0].dtypes, strict=True))[:-1]):
            value = f"context->GetInputDataType(0) == ge::{DTYPES[leading].enumerator} ? {own} : {value}"
    return f"  context->SetOutputDataType({index}, {value});\n"


def _host_fields(operator: Operator, all_series: list[str]) -> dict[str, str]:
    definitions = [_tensor_definition("Input", tensor) for tensor in operator.inputs]
    definitions += [_tensor_definition("Output", tensor) for tensor in operator.outputs]
    definitions += map(_attribute_definition, operator.attributes)
    outputs = range(len(operator.outputs))
    shape = "*context->GetInputShape(0)" if operator.inputs else "gert::Shape({1})"
    return {
        "definitions": "".join(definitions),
        "configs": "".join(f'.AddConfig("{series}")' for series in all_series),
        "shapes": "".join(f"  *context->GetOutputShape({index}) = {shape};\n" for index in outputs),
        "dtypes": "".join(_inferred_dtype(operator, index) for index in outputs),
    }


def _kernel_fields(operator: Operator) -> dict[str, str]:
    inputs = {tensor.name for tensor in operator.inputs}
    parameters, tiles, arguments = [], [], []
    fields = dict.fromkeys(["streams", "reads", "takes", "gives", "zeros"], "")
    for index, tensor in enumerate(operator.inputs + operator.outputs):
        is_output = index >= len(operator.inputs)
        full_name = tensor.name + ("_ref" if is_output and tensor.name in inputs else "")
        name, dtype = full_name + "_" * (full_name in RESERVED), f"DTYPE_{full_name.upper()}"
        parameters.append(f"GM_ADDR {name}, ")
        if tensor.kind != "required":
            continue
        tiles.append(f"const LocalTensor<{dtype}>& {name}, ")
        arguments.append(f"{name}_tiles.Take({'count' * is_output}), ")
        fields["streams"] += f"  {'Writer' if is_output else 'Reader'}<{dtype}> {name}_tiles(pipe, {name});\n"
        if is_output:
            fields["gives"] += f"    {name}_tiles.Write(first, count);\n"
            fields["zeros"] += f"Zero({name}, count); "
        else:
            fields["reads"] += f"    {name}_tiles.Read(first, count);\n"
            fields["takes"] += f"    {name}_tiles.Free();\n"
    lists = {"parameters": parameters, "tiles": tiles, "arguments": arguments}
    return fields | {key: "".join(parts) for key, parts in lists.items()}


def files(operator: Operator, all_series: list[str]) -> dict[str, str]:
    stem = snake_case(operator.type)
    fields = {"Type": operator.type, "stem": stem}
    fields |= _host_fields(operator, all_series) | _kernel_fields(operator)
    names = {f"op_host/{stem}.cpp": "host", f"op_host/{stem}_tiling.h": "tiling", f"op_kernel/{stem}.cpp": "kernel"}
    return {path: Template((TEMPLATES / f"{name}.in").read_text()).substitute(fields) for path, name in names.items()}
