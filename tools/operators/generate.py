"""Makes each operator's C entries, header, prototype and row in the docs from its declaration in src/ops."""

import argparse
import functools
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DECLARATION = re.compile(r"^ACLNN\((\w+),\s*([\w,\s]+)\)\s*\(\s*Plan& (?:plan|/\*plan\*/)([^{;]*)\)\s*\{", re.MULTILINE)
PARAMETER = re.compile(r"(?:const )?(\w+)&? (?:/\*)?(\w+)(?:\*/)?")
NOTICE = "// Generated from the operators' declarations.\n"
# Only libopapi has the operators' own names. Programs link libascendcl ahead of a custom operator that reuses one.
CORE = "uncanny_"
# Their first phase has a second name, which asks for a workspace that suits any lengths. Theirs always does.
WITH_MAX_WORKSPACE = {f"FusedInferAttentionScoreV{version}" for version in (3, 4, 5)}

# The C type for each type of src/ops/operator.h. Outputs are const too, since the manual's prototypes vary.
HANDLES = {
    "const aclTensor*": [
        "Tensor",
        "Optional",
        "Packed",
        "Stored",
        "StoredOut",
        "Out",
        "OptionalOut",
        "InOut",
        "OptionalInOut",
        "PackedInOut",
    ],
    "const aclTensorList*": [
        "Tensors",
        "PackedTensors",
        "OptionalTensors",
        "OutTensors",
        "OptionalOutTensors",
        "InOutTensors",
    ],
    "const aclScalarList*": ["Scalars"],
    "const aclScalar*": ["Scalar", "OptionalScalar"],
    "const aclIntArray*": ["Ints", "OptionalInts"],
    "const aclFloatArray*": ["Floats"],
    "const aclBoolArray*": ["Bools", "OptionalBools"],
    "aclDataType": ["Dtype"],
    "const char*": ["Text"],
}
C_TYPES = {kind: c_type for c_type, kinds in HANDLES.items() for kind in kinds}
NUMBERS = {"bool", "int", "int8_t", "int32_t", "int64_t", "uint64_t", "float", "double"}


@dataclass
class Parameter:
    kind: str
    name: str  # as the manual spells it
    text: str

    def binding(self) -> str:
        method = re.sub(r"(?<=.)([A-Z])", r"_\1", self.kind).lower()
        return self.name if self.kind in NUMBERS else f'bind.{method}("{self.name}", {self.name})'


@dataclass
class Operator:
    name: str
    headers: list[str]
    domain: str
    family: str
    parameters: list[Parameter]

    def first_phase(self, prefix: str = "") -> str:
        arguments = [f"{C_TYPES.get(each.kind, each.kind)} {each.name}" for each in self.parameters]
        arguments += ["uint64_t* workspaceSize", "aclOpExecutor** executor"]
        return f"aclnnStatus {prefix}aclnn{self.name}GetWorkspaceSize({', '.join(arguments)})"

    def other_first_phases(self) -> list[str]:
        return [self.first_phase().replace("GetWorkspace", "GetMaxWorkspace")] * (self.name in WITH_MAX_WORKSPACE)

    def second_phase(self, prefix: str = "") -> str:
        arguments = "void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream"
        return f"aclnnStatus {prefix}aclnn{self.name}({arguments})"

    def prototype(self) -> str:
        return f"void {self.name}({', '.join(['Plan& plan', *(each.text for each in self.parameters)])});\n"

    def entries(self) -> str:
        """The bindings are statements, since the order of the arguments numbers them for address updates."""
        bindings = "".join(f"    const auto p{i} = {each.binding()};\n" for i, each in enumerate(self.parameters))
        arguments = "".join(f", p{i}" for i in range(len(self.parameters)))
        return (
            f"ACLNN_API {self.first_phase(CORE)} {{\n"
            f'  return api::prepare("aclnn{self.name}", workspaceSize, executor, [&](api::Binder& bind) {{\n'
            f"{bindings}    ops::{self.name}(bind.plan{arguments});\n"
            f'  }}, "aclnn{self.name}GetWorkspaceSize");\n}}\n'
            f"ACLNN_API {self.second_phase(CORE)} {{\n"
            f'  return api::launch("aclnn{self.name}", workspace, workspaceSize, executor, stream);\n}}\n'
        )

    def forwarders(self) -> str:
        """A tail call leaves no frame between the core and the caller, whom reports name."""
        first = ", ".join([*(each.name for each in self.parameters), "workspaceSize", "executor"])
        calls = {
            self.first_phase: f"GetWorkspaceSize({first})",
            self.second_phase: "(workspace, workspaceSize, executor, stream)",
        }
        return "".join(
            f"ACLNN_API {phase(CORE)};\n"
            f"ACLNN_API {phase()} {{ __attribute__((musttail)) return {CORE}aclnn{self.name}{call}; }}\n"
            for phase, call in calls.items()
        ) + "".join(
            f"ACLNN_API {phase} {{ __attribute__((musttail)) return {CORE}aclnn{self.name}GetWorkspaceSize({first}); }}\n"
            for phase in self.other_first_phases()
        )


def parse_parameter(text: str, place: str) -> Parameter:
    text = " ".join(text.split())
    match = PARAMETER.fullmatch(text)
    if not match or match[1] not in C_TYPES.keys() | NUMBERS:
        raise SystemExit(f"{place}: the parameter `{text}` has no C form")
    return Parameter(match[1], re.sub(r"_(\w)", lambda letter: letter[1].upper(), match[2]), text)


def family_files() -> list[Path]:
    return sorted((ROOT / "src" / "ops").glob("*/*.cpp"))


@functools.cache
def read_operators() -> list[Operator]:
    operators = []
    for path in family_files():
        source = path.read_text(encoding="utf-8")
        declarations = DECLARATION.findall(source)
        if len(declarations) != source.count("\nACLNN("):
            raise SystemExit(f"{path}: a declaration does not have the form of src/ops/operator.h")
        for name, headers, rest in declarations:
            parameters = [parse_parameter(text, f"{path}: {name}") for text in rest.split(",")[1:]]
            operators.append(Operator(name, re.findall(r"\w+", headers), path.parent.name, path.stem, parameters))
    return sorted(operators, key=lambda operator: operator.name)


def with_c_linkage(text: str) -> str:
    return f'#ifdef __cplusplus\nextern "C" {{\n#endif\n\n{text}\n#ifdef __cplusplus\n}}\n#endif\n'


def prototypes(operators: list[Operator]) -> str:
    return f"namespace uncanny::ops {{\n{''.join(operator.prototype() for operator in operators)}}}\n"


def sources(operators: list[Operator]) -> dict[str, str]:
    headers: dict[str, str] = defaultdict(str)
    for operator in operators:
        for header in operator.headers:
            phases = [operator.first_phase(), *operator.other_first_phases(), operator.second_phase()]
            headers[header] += "".join(f"ACLNN_API {phase};\n" for phase in phases)
    files = {}
    for name, text in headers.items():
        extra = f"aclnn/extra/{name}.h"  # functions that are no operators
        includes = "".join(
            f'#include "{path}"\n' for path in ("aclnn/aclnn_base.h", extra) if (ROOT / "include" / path).exists()
        )
        files[f"include/aclnnop/aclnn_{name}.h"] = f"#pragma once\n\n{includes}\n{with_c_linkage(text)}"
    for path in family_files():
        own = [each for each in operators if (each.domain, each.family) == (path.parent.name, path.stem)]
        files[f"ops/declared/{path.parent.name}/{path.stem}.h"] = (
            f'#pragma once\n\n#include "ops/operator.h"\n\n{prototypes(own)}'
        )
    for domain in {path.parent.name for path in family_files()}:
        own = [each for each in operators if each.domain == domain]
        entries = with_c_linkage("".join(operator.entries() for operator in own))
        files[f"entries/{domain}.cpp"] = (
            f'#include "api/aclnn/executor.h"\n\n{prototypes(own)}\nusing namespace uncanny;\n\n{entries}'
        )
    files["opapi.c"] = '#include "aclnn/aclnn_base.h"\n\n' + "".join(each.forwarders() for each in operators)
    return {name: NOTICE + text for name, text in files.items()}


def table(operators: list[Operator]) -> str:
    text = "# Operators\n\n`./x names` writes this page from the operators' declarations. [The aclnn page](aclnn.md) says how to call them.\n"
    for domain in sorted({operator.domain for operator in operators}):
        text += f"\n## {domain}\n\n| Operator | Header in `aclnnop/` | Parameters |\n|---|---|---|\n"
        for operator in (each for each in operators if each.domain == domain):
            parameters = ", ".join(each.name + "?" * each.kind.startswith("Optional") for each in operator.parameters)
            text += f"| `aclnn{operator.name}` | `aclnn_{operator.headers[0]}.h` | {parameters} |\n"
    return text


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=Path, metavar="FOLDER")
    parser.add_argument("--table", type=Path, metavar="FILE")
    options = parser.parse_args()
    operators = read_operators()
    if options.sources:
        files = {options.sources / name: text for name, text in sources(operators).items()}
        for stale in set(options.sources.rglob("*.h")) - files.keys():
            stale.unlink()
        for path, text in files.items():
            write_if_changed(path, text)
    if options.table:
        write_if_changed(options.table, table(operators))


if __name__ == "__main__":
    main()
