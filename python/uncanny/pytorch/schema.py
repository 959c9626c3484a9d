"""An operator's description, as PyTorch's schemas."""

from typing import Any, NamedTuple

from uncanny.names import python_name
from uncanny.project.description import Operator

TYPES = {
    "t": "Tensor",
    "l": "Tensor[]",
    "s": "Scalar",
    "S": "Scalar[]",
    "I": "int[]",
    "F": "float[]",
    "B": "bool[]",
    "c": "str",
    "i": "int",
    "d": "float",
    "b": "bool",
}


class Argument(NamedTuple):
    place: int  # among the inputs, attributes and outputs
    name: str
    type: str
    default: str | None = None
    is_keyword: bool = False


class Overload(NamedTuple):
    arguments: list[Argument]
    results: dict[int, str]  # each one's type, by its place

    def schema(self) -> str:
        words = []
        for _, name, kind, default, is_keyword in self.arguments:
            words += ["*"] if is_keyword and "*" not in words else []
            words.append(f"{kind} {name}" + (f"={default}" if default is not None else ""))
        results = ", ".join(self.results.values())
        return f"({', '.join(words)}) -> " + (results if len(self.results) == 1 else f"({results})")


def _literal(value: Any) -> str | None:
    """None if a schema cannot spell it."""
    if isinstance(value, list):
        items = list(map(_literal, value))
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if isinstance(value, str):
        return f'"{value}"' if value.isascii() and value.isprintable() and not {'"', "\\"} & set(value) else None
    return None if value is None else repr(value)


def _tensor_type(form: str, place: int, is_written: bool, is_optional: bool) -> str:
    kind = TYPES[form].replace("Tensor", f"Tensor(a{place}!)" if is_written else "Tensor")
    return kind + "?" * is_optional


def _given(operator: Operator) -> list[Argument]:
    """The inputs and attributes. What is left as None gets the definition's default."""
    written = {output.name for output in operator.outputs}
    arguments = []
    for place, each in enumerate(operator.inputs):
        is_optional = each.kind == "optional"
        kind = _tensor_type(each.form, place, each.name in written, is_optional)
        is_in_tail = all(later.kind == "optional" for later in operator.inputs[place:])
        may_be_left_out = is_in_tail and not any(attribute.required for attribute in operator.attributes)
        arguments.append(Argument(place, each.name, kind, "None" if may_be_left_out else None))
    is_keyword = follows_default = False
    for place, attribute in enumerate(operator.attributes, len(operator.inputs)):
        if attribute.form == "?":
            continue
        is_keyword |= follows_default and attribute.required
        follows_default |= not attribute.required
        kind, default = TYPES[attribute.form], None if attribute.required else _literal(attribute.default)
        if default is None and not attribute.required:
            kind, default = f"{kind}?", "None"
        arguments.append(Argument(place, attribute.name, kind, default, is_keyword))
    return arguments


def _named_apart(arguments: list[Argument]) -> list[Argument]:
    names: list[str] = []
    for argument in arguments:
        name = python_name(argument.name)
        while name in names:
            name += "_"
        names.append(name)
    return [argument._replace(name=name) for argument, name in zip(arguments, names, strict=True)]


def overloads(operator: Operator) -> dict[str, Overload]:
    """By their suffixes: one makes its outputs, and the other is given them."""
    given, first = _given(operator), len(operator.inputs) + len(operator.attributes)
    outputs = {place: each for place, each in enumerate(operator.outputs, first) if each.form != "-"}
    found = {"": Overload(_named_apart(given), {place: TYPES[each.form] for place, each in outputs.items()})}
    for place, each in outputs.items():
        kind = _tensor_type(each.form, place, True, each.kind == "optional")
        given.append(Argument(place, each.name, kind, "None" if each.kind == "optional" else None, is_keyword=True))
    return found | ({".out": Overload(_named_apart(given), {})} if outputs else {})
