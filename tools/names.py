"""Writes docs/names.md from what the compiler finds in a toolkit's headers for each chip."""

import argparse
import json
import re
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Node = dict[str, Any]

ARCHITECTURES = {"910B and 910_93": "dav-c220-vec", "310P": "dav-m200"}

# A level is a folder of include/ascendc, or of include. Names from any other folder are an error.
LEVELS = {
    "Keywords and built-in types": ["isa"],
    "Tensors, queues and buffers": ["frame"],
    "Basic API": ["basic"],
    "High-level API": ["adv", "adv_api", "lib", "kernel_tiling"],
    "Utilities": ["std"],
    "CCE intrinsics": ["cce"],
    "C API": ["asc", "c_api"],
    "Launches and tiling data": ["launch", "host_api", "ascendc"],
    "Host tiling": ["tiling", "graph"],
}

KINDS = {
    "Functions": ["FunctionDecl", "FunctionTemplateDecl"],
    "Types": [
        "CXXRecordDecl",
        "ClassTemplateDecl",
        "EnumDecl",
        "TypeAliasDecl",
        "TypeAliasTemplateDecl",
        "TypedefDecl",
    ],
    "Constants": ["VarDecl", "VarTemplateDecl", "EnumConstantDecl"],
    "Macros": [],
}

OPEN_NAMESPACES = ["AscendC", "matmul_config"]

INTRODUCTION = """# Names by level and chip

`./x names` writes this page from the headers. A name is listed for a chip if any of its overloads compiles for it.
Names under "None" belong to the Ascend 950, and calling one is a compile error. Members of classes and scoped enums are
not listed, and `AscendC::` is left out. [Chips](chips.md) says how the chips differ in types and results.
"""


class Name(NamedTuple):
    file: str
    kind: str
    text: str


def is_unavailable(node: Node) -> bool:
    children = node.get("inner", [])
    if node["kind"] == "FunctionTemplateDecl":
        return any(map(is_unavailable, children))
    return any(child.get("kind") == "UnavailableAttr" for child in children)


def declarations(parent: Node, prefix: str = "") -> Iterator[tuple[Name, bool]]:
    """Each name at namespace scope, and whether it is available."""
    for node in parent.get("inner", []):
        if node["kind"] == "UsingShadowDecl" and prefix == "Std::":
            node = {**node["target"], "loc": node["loc"]}
        name = node.get("name", "")
        if node["kind"] == "NamespaceDecl" and name == "uncanny":
            yield from declarations({"inner": [n for n in node.get("inner", []) if n.get("name") in OPEN_NAMESPACES]})
        if node.get("isImplicit") or name.startswith(("uncanny", "operator", "_", "<")) or name in ("std", "detail"):
            continue
        if node["kind"] == "NamespaceDecl":
            yield from declarations(node, prefix if name in OPEN_NAMESPACES else f"{prefix}{name}::")
        elif node["kind"] == "LinkageSpecDecl" or (node["kind"] == "EnumDecl" and "scopedEnumTag" not in node):
            yield from declarations(node, prefix)
        for kind, clang_kinds in KINDS.items():
            if name and node["kind"] in clang_kinds and "parentDeclContextId" not in node:
                file = node["loc"].get("expansionLoc", node["loc"]).get("file", "")
                yield Name(file, kind, prefix + name), not is_unavailable(node)


def parse_tree(text: str) -> Node:
    file = ""

    def complete(node: Node) -> Node:
        """Clang names a location's file only when it changes."""
        nonlocal file
        if "offset" in node:
            file = node.setdefault("file", file)
        return node

    tree: Node = json.loads(text, object_hook=complete)
    return tree


def macros(preprocessed: str) -> Iterator[Name]:
    file = ""
    defined = {}
    for match in re.finditer(r'^(?:# \d+ "(.*)"|#(define|undef) (\w+))', preprocessed, re.MULTILINE):
        file = match[1] or file
        if match[2] == "define":
            defined[match[3]] = file
        elif match[2]:
            defined.pop(match[3], None)
    return (Name(file, "Macros", name) for name, file in defined.items() if not name.startswith(("UNCANNY_", "_K_")))


def names_for(toolkit: Path, architecture: str) -> Iterator[tuple[Name, bool]]:
    headers = [toolkit / "include/ascendc/kernel_operator.h", toolkit / "include/tiling/tiling_api.h"]
    source = "".join(f'#include "{header}"\n' for header in headers + sorted(toolkit.glob("include/ascendc/**/*.h")))

    def compile_with(*flags: str) -> str:
        command = [str(toolkit / "bin/uncanny"), "cc", f"--npu-arch={architecture}", *flags, "-x", "asc", "-"]
        return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout

    yield from ((name, True) for name in macros(compile_with("-E", "-dD")))
    tree = compile_with("-fsyntax-only", "-Xclang", "-skip-function-bodies", "-Xclang", "-ast-dump=json")
    yield from declarations(parse_tree(tree))


def page(toolkit: Path) -> str:
    level_of = {folder: level for level, folders in LEVELS.items() for folder in folders}
    chips_of: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for chip, architecture in ARCHITECTURES.items():
        for name, is_available in names_for(toolkit, architecture):
            if folder := re.match(re.escape(f"{toolkit}/include/") + r"(?:ascendc/)?(\w+)/", name.file):
                chips_of[level_of[folder[1]], name.kind, name.text].update([chip] if is_available else [])

    groups = {"All": set(ARCHITECTURES)} | {chip: {chip} for chip in ARCHITECTURES} | {"None": set()}
    lines = [INTRODUCTION]
    for level in LEVELS:
        lines += [f"## {level}\n", "| Chips | Kind | Names |", "|---|---|---|"]
        for label, chips in groups.items():
            for kind in KINDS:
                names = sorted(key[2] for key, found in chips_of.items() if key[:2] == (level, kind) and found == chips)
                # Several rows keep lines short, so that a change is easy to see.
                for index, row in enumerate(textwrap.wrap(" ".join(f"`{name}`" for name in names), 400)):
                    lines.append(f"| {label} | {kind} | {row} |" if index == 0 else f"| | | {row} |")
        lines.append("")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolkit", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.write_text(page(arguments.toolkit.resolve()))


if __name__ == "__main__":
    main()
