"""opc: compiles one variant of an operator, for a project that brings its own copy of CANN's CMake template."""

import argparse
import json
from pathlib import Path
from typing import Any

from uncanny import toolkit
from uncanny.failure import Failure, notice
from uncanny.files import write_file
from uncanny.project import adapter, binary, description
from uncanny.project.compiler import Compiler, Job
from uncanny.project.source import Source


def _description_file(near: Path, operator_type: str) -> Path:
    """op_build left it in the build folder. CANN's opc finds the same facts in the installed package."""
    for folder in near.absolute().parents:
        for path in sorted(
            [*folder.glob(f"autogen*/{description.FILE_NAME}"), *folder.glob(f"autogen*/*/{description.FILE_NAME}")]
        ):
            if any(operator.type == operator_type for operator in description.parse(path.read_text()).operators):
                return path
    raise Failure(f"no autogen folder above {near} describes {operator_type}; did op_build fail?")


def _variant(operator: description.Operator, request: Any) -> description.Variant:
    """The template may leave an optional tensor out, or give it any type."""
    given = [each[0] if isinstance(each, list) else each for each in request["inputs"] + request["outputs"]]
    for compares_optional in (True, False):
        for variant in operator.variants():
            if all(
                not tensor
                or (kind == "optional" and not compares_optional)
                or [tensor["dtype"], tensor["format"]] == own
                for tensor, kind, *own in zip(given, (each.kind for each in operator.tensors), *variant, strict=False)
            ):
                return variant
    raise Failure(f"{operator.type} has no variant with the types that {request['bin_filename']} asks for")


def _compile(options: argparse.Namespace, operator_type: str, request: Any) -> None:
    series, name = toolkit.series_of(options.soc_version), request["bin_filename"]
    if series not in toolkit.ARCHITECTURES:
        notice(f"{operator_type} is skipped for {options.soc_version}, which is not modelled")
        write_file(options.output / f"{name}.o", b"")
        write_file(options.output / f"{name}.json", "{}")
        return
    path = _description_file(options.input_param, operator_type)
    described = description.parse(path.read_text())
    operator = next((each for each in described.operators if (each.type, each.series) == (operator_type, series)), None)
    if operator is None:
        raise Failure(f"{operator_type} has no AddConfig for {series}")
    kernel, flags = adapter.kernel_and_options(options.adapter, options.main_func, options.soc_version, request)
    job = Job(operator, Source(kernel, flags), _variant(operator, request))
    (kernels,) = Compiler(path.with_name("kernel_cache")).compile([job])
    binary.write(options.output, name, job, kernels, described.format_version)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="opc", description=__doc__, epilog="CANN's other options have no effect.")
    parser.add_argument("adapter", type=Path)
    parser.add_argument("--main_func", required=True)
    parser.add_argument("--input_param", type=Path, required=True)
    parser.add_argument("--soc_version", required=True)
    parser.add_argument("--output", type=Path, required=True)
    options, _ = parser.parse_known_args(arguments)
    try:
        parameters = json.loads(options.input_param.read_bytes())
        operator_type, requests = parameters["op_type"], parameters["op_list"]
    except (ValueError, LookupError, TypeError) as error:
        raise Failure(f"{options.input_param} is not a list of variants: {error!r}") from None
    for request in requests:
        _compile(options, operator_type, request)
