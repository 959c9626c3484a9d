"""Makes all_ops.h and the graph engine's table of specifications, or the page that lists what graphs may hold."""

import argparse
import json
import re
from dataclasses import dataclass
from pathlib import Path

GRAPH = Path(__file__).resolve().parents[2] / "src" / "graph"
FRAMEWORKS = {"ONNX": "onnx/*.cpp", "TensorFlow": "tensorflow.cpp", "Caffe": "caffe.cpp"}


@dataclass
class Attribute:
    name: str
    kind: str
    default: str | None


@dataclass
class Spec:
    type: str
    inputs: list[str]
    attributes: list[Attribute]
    outputs: list[str]
    line: str


def read_specs() -> list[Spec]:
    specs = []
    for line in (GRAPH / "specs.txt").read_text().splitlines():
        if match := re.fullmatch(r"(\w+)\(([^;]*)(?:; (.*))?\) -> ?(.*)", line):
            found = re.findall(r'(\w+): (\w+)(?: = (\{.*?\}|".*?"|[^,]+))?', match[3] or "")
            attributes = [Attribute(name, kind, default or None) for name, kind, default in found]
            inputs, outputs = (re.findall(r"\w+[?*]?", match[group]) for group in (2, 4))
            specs.append(Spec(match[1], inputs, attributes, outputs, line))
        elif not line.startswith("#"):
            raise SystemExit(f"specs.txt: cannot read {line}")
    return sorted(specs, key=lambda spec: spec.type)


def registration(spec: Spec) -> str:
    prefixes = {"?": "OPTIONAL_", "*": "DYNAMIC_"}
    lines = [f"REG_OP({spec.type})"]
    for role, names in (("INPUT", spec.inputs), ("OUTPUT", spec.outputs)):
        lines += [f".{prefixes.get(name[-1], '')}{role}({name.rstrip('?*')}, TensorType::ALL())" for name in names]
    for each in spec.attributes:
        if each.kind.endswith("Graph"):
            lines.append(f".{'GRAPH' if each.kind == 'Graph' else 'DYNAMIC_GRAPH'}({each.name})")
        elif each.default is None:
            lines.append(f".REQUIRED_ATTR({each.name}, {each.kind})")
        else:
            lines.append(f".ATTR({each.name}, {each.kind}, {'Tensor()' if each.default == 'none' else each.default})")
    return "\n    ".join([*lines, f".UNCANNY_END_OF_BUILT_IN({spec.type})"])


def header(specs: list[Spec]) -> str:
    body = "\n\n".join(map(registration, specs))
    start = '// The built-in operator types, as ge::op::*. Generated.\n#pragma once\n\n#include "graph/operator_reg.h"'
    return f"{start}\n\nnamespace ge {{\n\n{body}\n\n}}  // namespace ge\n"


def fallback(attribute: Attribute) -> str:
    if attribute.default is None or attribute.default == "none":
        return "{}"
    kinds = {"Float": "double{%s}", "String": "std::string(%s)", "ListInt": "List%s"}
    return kinds.get(attribute.kind, "int64_t{%s}") % attribute.default.replace("DT_", "ge::DT_")


def table(specs: list[Spec]) -> str:
    def parameters(names: list[str]) -> str:
        arities = {"?": "optional", "*": "list"}
        return ", ".join(f'{{"{name.rstrip("?*")}", {arities.get(name[-1], "one")}}}' for name in names)

    rows = []
    for spec in specs:
        options = ", ".join(f"{{{json.dumps(a.name)}, {json.dumps(a.kind)}, {fallback(a)}}}" for a in spec.attributes)
        sides = f"{{{parameters(spec.inputs)}}}, {{{parameters(spec.outputs)}}}"
        rows.append(f'  all.push_back({{"{spec.type}", {sides}, {{{options}}}}});\n')
    return (
        '#include "graph/spec.h"\n#include "graph/types.h"\n\n'
        "std::vector<uncanny::graph::Spec> uncanny::graph::generated_specs() {\n"
        f"  using enum Spec::Arity;\n  std::vector<Spec> all;\n{''.join(rows)}  return all;\n}}\n"
    )


def framework_types(pattern: str) -> list[str]:
    names = set()
    for source in (GRAPH / "frameworks").glob(pattern):
        rules = re.split(r"^UNCANNY_\w+\(", source.read_text(), flags=re.MULTILINE)[-1]
        names |= set(re.findall(r'\{"([A-Z]\w*)",\s+[a-z\[]', rules))
    return sorted(names, key=str.lower)


def page(specs: list[Spec]) -> str:
    parts = ["# Operators in graphs\n\n`./x names` writes this page. [Graphs](graphs.md) gives the limits.\n"]
    for framework, pattern in FRAMEWORKS.items():
        names = framework_types(pattern)
        parts.append(f"## {framework}\n\n{len(names)} types: {', '.join(names)}.\n")
    lines = "\n".join(spec.line for spec in specs)
    parts.append(
        f"## The Ascend IR\n\n{len(specs)} types, which `all_ops.h` declares. `?` marks an optional tensor and `*` a list."
        f" An attribute with no default is required.\n\n```\n{lines}\n```\n"
    )
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=Path, help="the folder for generated code")
    parser.add_argument("--page", type=Path)
    options = parser.parse_args()
    specs = read_specs()
    if options.sources:
        (options.sources / "include").mkdir(parents=True, exist_ok=True)
        (options.sources / "include" / "all_ops.h").write_text(header(specs))
        (options.sources / "graph_specs.cpp").write_text(table(specs))
    if options.page:
        options.page.write_text(page(specs))


if __name__ == "__main__":
    main()
