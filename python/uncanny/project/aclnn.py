"""Writes an operator's aclnn functions. They only hand their arguments to aclnn/custom_operator.h."""

from typing import NamedTuple

from uncanny.failure import notice
from uncanny.names import camel_case, snake_case
from uncanny.project.description import Attribute, Operator, Parameter

NOTICE = "// Generated from the operator's definition.\n"
C_TYPES = {
    "t": "const aclTensor*",
    "l": "const aclTensorList*",
    "s": "const aclScalar*",
    "S": "const aclScalarList*",
    "I": "const aclIntArray*",
    "F": "const aclFloatArray*",
    "B": "const aclBoolArray*",
    "c": "const char*",
    "i": "int64_t",
    "d": "double",
    "b": "bool",
}
NUMBERS = "idb"
# The functions' own parameters, and the keywords that could pass for a tensor's name.
RESERVED = {"workspaceSize", "executor", "bool", "class", "default", "delete", "double", "float", "int", "long", "new"}
RESERVED |= {"operator", "signed", "template", "this", "unsigned"}


class Argument(NamedTuple):
    form: str
    name: str


def _arguments(operator: Operator, version: int, as_tensors: bool) -> list[Argument]:
    written = {output.name for output in operator.outputs}
    taken = set(RESERVED)

    def argument(parameter: Parameter | Attribute, form: str, name: str, is_optional: bool) -> Argument:
        name += "Optional" if is_optional and form not in NUMBERS else ""
        while name in taken:
            name += "_"
        taken.add(name)
        return Argument(form if parameter.version <= version else "-", name)

    arguments = []
    for tensor in operator.inputs:
        form = "t" if as_tensors and tensor.may_be_tensor else tensor.form
        name = camel_case(tensor.name) + ("Ref" if tensor.name in written else "")
        arguments.append(argument(tensor, form, name, tensor.kind == "optional"))
    arguments += [argument(each, each.form, camel_case(each.name), not each.required) for each in operator.attributes]
    for tensor in operator.outputs:
        name = "out" if len(operator.outputs) == 1 else camel_case(tensor.name) + "Out"
        arguments.append(argument(tensor, tensor.form, name, tensor.kind == "optional"))
    return arguments


def _first_phase(operator: Operator, name: str, twin: str, arguments: list[Argument]) -> tuple[str, str]:
    """Its prototype and its body."""
    parameters = "".join(f"{C_TYPES[each.form]} {each.name}, " for each in arguments if each.form != "-")
    addresses = ", ".join("nullptr" if form == "-" else "&" * (form in NUMBERS) + name for form, name in arguments)
    forms = "".join(each.form for each in arguments)
    prototype = (
        f"aclnnStatus {name}{twin}GetWorkspaceSize({parameters}uint64_t* workspaceSize, aclOpExecutor** executor)"
    )
    return prototype, (
        f'  static UncannyOperatorSite uncanny_site = {{"{name}", "{operator.type}", "{forms}", nullptr, nullptr}};\n'
        f"  const void* const uncanny_arguments[] = {{{addresses}}};\n"
        "  return uncanny_prepare_operator(&uncanny_site, uncanny_arguments, workspaceSize, executor);\n"
    )


def _second_phase(name: str) -> tuple[str, str]:
    prototype = (
        f"aclnnStatus {name}(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream)"
    )
    return prototype, (
        f'  static const UncannyOperatorSite site = {{"{name}", nullptr, nullptr, nullptr, nullptr}};\n'
        "  return uncanny_launch_operator(&site, workspace, workspaceSize, executor, stream);\n"
    )


def sources(operator: Operator, prefix: str) -> dict[str, str]:
    """A header and a source for each version of the operator, by their names."""
    if any(attribute.form == "?" for attribute in operator.attributes):
        notice(f"{operator.type} gets no aclnn function, since aclnn cannot pass a list of lists")
        return {}
    twins = ["", "Tensor"] if any(tensor.may_be_tensor for tensor in operator.inputs) else [""]
    versions = {each.version for each in operator.tensors} | {each.version for each in operator.attributes}
    files = {}
    for version in versions | {0}:
        name = f"{prefix}{operator.type}" + (f"V{version}" if version else "")
        stem = f"{prefix}_{snake_case(operator.type)}" + (f"_v{version}" if version else "")
        functions = [_first_phase(operator, name, twin, _arguments(operator, version, bool(twin))) for twin in twins]
        functions.append(_second_phase(name))
        declarations = "".join(f"ACLNN_API {prototype};\n" for prototype, _ in functions)
        files[f"{stem}.h"] = (
            f'{NOTICE}#pragma once\n\n#include "aclnn/aclnn_base.h"\n\n'
            f'#ifdef __cplusplus\nextern "C" {{\n#endif\n\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n'
        )
        definitions = "".join(f"\n{prototype} {{\n{body}}}\n" for prototype, body in functions)
        files[f"{stem}.cpp"] = f'{NOTICE}#include "{stem}.h"\n\n#include "aclnn/custom_operator.h"\n{definitions}'
    return files
