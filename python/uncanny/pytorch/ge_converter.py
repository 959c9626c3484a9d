"""What TorchAir calls to put a project's operator in its graph, made from the operator's description."""

import importlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from uncanny.failure import Failure
from uncanny.project.description import Operator
from uncanny.pytorch.schema import Overload

ATTRIBUTES = {"i": "Int", "d": "Float", "b": "Bool", "c": "Str", "I": "ListInt", "F": "ListFloat", "B": "ListBool"}
_sources: dict[str, set[Path]] = defaultdict(set)


def attach(function: Any, source: Path, operator: Operator, overload: Overload, leading_list: int) -> None:
    """TorchAir is imported only if it compiles the operator."""
    _sources[operator.type].add(source)

    def convert(*positional: Any, **keywords: Any) -> Any:
        if len(_sources[operator.type]) > 1:
            raise Failure(f"a graph names an operator by its type, and several projects have {operator.type}")
        ge = importlib.import_module("torchair.ge")
        values: dict[int, Any] = {
            argument.place: positional[i] if i < len(positional) else keywords.get(argument.name)
            for i, argument in enumerate(overload.arguments)
        }
        attributes = {
            each.name: getattr(ge.attr, ATTRIBUTES[each.form])(values[place])
            for place, each in enumerate(operator.attributes, len(operator.inputs))
            if values.get(place) is not None
        }
        outputs = [
            (each.name, len(values[leading_list])) if each.form == "l" else each.name for each in operator.outputs
        ]
        inputs = {each.name: values[place] for place, each in enumerate(operator.inputs)}
        build = importlib.import_module("torchair._ge_concrete_graph.compat_ir").ge_op
        return build(operator.type, inputs=inputs, outputs=outputs, attrs=attributes)

    # As register_fx_node_ge_converter leaves it.
    function._ge_converter = convert
    function._ge_converter.require_meta = False
