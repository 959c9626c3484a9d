"""A package's index of operators. Templates that bring their own CMake make its JSON from an .ini file."""

from uncanny.project.description import Attribute, Description, Operator

Entry = dict[str, dict[str, str]]


def _default_text(attribute: Attribute) -> str:
    """Templates paste it into Python. A default that they could not take is left to the host library."""
    value = attribute.default
    if isinstance(value, str):
        return value if value.isprintable() and not set(value) & set('"\\=') else ""
    return str(value).lower() if isinstance(value, bool) else str(value).replace(" ", "")


def _entry(operator: Operator, format_version: int) -> Entry:
    entry: Entry = {}
    for side, tensors in (("input", operator.inputs), ("output", operator.outputs)):
        for index, tensor in enumerate(tensors):
            entry[f"{side}{index}"] = {
                "name": tensor.name,
                "dtype": ",".join(tensor.dtypes),
                "format": ",".join(tensor.formats),
                "shape": "all",
                "paramType": tensor.kind,
            }
    if operator.attributes:
        entry["attr"] = {"list": ",".join(attribute.name for attribute in operator.attributes)}
    for attribute in operator.attributes:
        fields = {"type": attribute.type, "value": "all", "paramType": "required" if attribute.required else "optional"}
        entry[f"attr_{attribute.name}"] = fields | (
            {} if attribute.required else {"defaultValue": _default_text(attribute)}
        )
    settings = {
        "dynamicShapeSupport.flag": "true",
        **operator.settings,
        "opFile.value": operator.file_stem,
        "opInterface.value": operator.entry,
        "uncanny.formatVersion": str(format_version),
    }
    for key, value in settings.items():
        group, _, field = key.partition(".")
        entry.setdefault(group, {})[field or "value"] = value
    return entry


def index(description: Description, series: str) -> dict[str, Entry]:
    return {
        operator.type: _entry(operator, description.format_version)
        for operator in description.operators
        if operator.series == series
    }


def as_ini(entries: dict[str, Entry]) -> str:
    lines = []
    for operator_type, entry in entries.items():
        lines.append(f"[{operator_type}]")
        lines += [f"{group}.{key}={value}" for group, fields in entry.items() for key, value in fields.items()]
    return "".join(f"{line}\n" for line in lines)
