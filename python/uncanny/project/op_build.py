"""op_build: writes the sources and indexes that follow from the definitions in a host library."""

import argparse
import os
from pathlib import Path

from uncanny import toolkit
from uncanny.failure import Failure
from uncanny.files import write_file
from uncanny.project import aclnn, description, ops_info


def generated_files(text: str, prefix: str) -> dict[str, str]:
    described = description.parse(text)
    files = {description.FILE_NAME: text, "op_proto.h": aclnn.NOTICE + "#pragma once\n", "op_proto.cc": aclnn.NOTICE}
    for series in {operator.series for operator in described.operators}:
        files[f"aic-{series}-ops-info.ini"] = ops_info.as_ini(ops_info.index(described, series))
    # One prototype serves all chips, so it is that of a modelled one if there is any.
    ordered = sorted(described.operators, key=lambda operator: operator.series in toolkit.ARCHITECTURES)
    for operator in {operator.type: operator for operator in ordered}.values():
        files |= aclnn.sources(operator, prefix)
    return files


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="op_build", description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--compute_unit", help="has no effect")
    options = parser.parse_args(arguments)
    # A project that writes its own aclnn functions has the generated ones named aclnnInner.
    prefix = os.environ.get("OPS_PROJECT_NAME", "")
    prefix = prefix if prefix.startswith("aclnn") and prefix.isidentifier() else "aclnn"
    text = description.describe(options.library)
    if not description.parse(text).operators:
        raise Failure(f"{options.library} defines no operator; each needs an OP_ADD")
    files = generated_files(text, prefix)
    for path in options.folder.glob(f"{prefix}_*"):
        if path.name not in files and path.read_bytes().startswith(aclnn.NOTICE.encode()):
            path.unlink()
    for name, content in files.items():
        write_file(options.folder / name, content)
