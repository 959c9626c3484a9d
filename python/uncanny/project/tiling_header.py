"""The kernel's copy of the tiling structs that the host declared with macros."""

from typing import Any

from uncanny.project.description import Operator


def _define(structure: Any, definitions: dict[str, str]) -> None:
    members = ""
    for field in structure["fields"]:
        member_type = field["type"].rpartition("::")[2]
        if "structure" in field:
            _define(field["structure"], definitions)
            member_type = field["structure"]["name"]
        extent = f"[{field['count']}]" if field["count"] else ""
        members += f"  {'alignas(8) ' * field['isStruct']}{member_type} {field['name']}{extent};\n"
    name = structure["name"]
    definitions[name] = (
        f"struct {name} {{\n{members}}};\n"
        f'static_assert(sizeof({name}) == {structure["bytes"]}, "the host lays {name} out in another way");\n'
    )


def structure_for(operator: Operator, key: int) -> Any:
    """None if the operator's tiling data is a plain struct."""
    return operator.tilings.get(key, operator.tilings.get(None))


def text(operator: Operator, key: int) -> str:
    definitions: dict[str, str] = {}
    for structure in operator.tilings.values():
        _define(structure, definitions)
    header = '#include "kernel_tiling/kernel_tiling.h"\n' + "".join(definitions.values())
    if structure := structure_for(operator, key):
        header += f"using TheStructOf_REGISTER_TILING_DEFAULT = {structure['name']};\n"
    return header
