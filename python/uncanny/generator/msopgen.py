"""Makes an operator project from a JSON file that describes its operators."""

import argparse
import os
import re
import shutil
from pathlib import Path

from uncanny import toolkit
from uncanny.failure import Failure, notice
from uncanny.files import write_file
from uncanny.generator import sources, specification

PROJECT = Path(__file__).with_name("template")


def _series(units: str) -> list[str]:
    matches = [
        re.fullmatch(r"(?:ai|vector)_core-([\w-]+)", unit.strip(), re.ASCII | re.IGNORECASE)
        for unit in units.split(",")
    ]
    if not all(matches):
        raise Failure(f'-c takes a list such as ai_core-Ascend910B1,ai_core-Ascend310P3, not "{units}"')
    all_series = list(dict.fromkeys(toolkit.series_of(match[1]) for match in matches if match))
    for series in set(all_series) - toolkit.ARCHITECTURES.keys():
        notice(f"{series} is not modelled, so the build will skip it")
    return all_series


def _project_files(all_series: list[str], framework: str) -> dict[str, str]:
    package_type = "SHARED" if framework.lower() == "aclnn" else "RUN"
    return {
        str(path.relative_to(PROJECT)): path.read_text()
        .replace("@series@", ";".join(all_series))
        .replace("@type@", package_type)
        for path in filter(Path.is_file, PROJECT.rglob("*"))
    }


def _write_all(folder: Path, files: dict[str, str]) -> None:
    """It writes over nothing, and leaves nothing if it fails."""
    for name in files:
        if os.path.lexists(folder / name):
            raise Failure(f"{folder / name} exists; choose another -out, or add an operator to a project with -m 1")
    is_new = not folder.exists()
    try:
        for name, text in files.items():
            write_file(folder / name, text, executable=name.endswith(".sh"))
    except BaseException:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        for name in files:
            (folder / name).unlink(missing_ok=True)
        raise


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="msopgen", description=__doc__)
    parser.add_argument("command", choices=["gen"])
    parser.add_argument("-i", "--input", type=Path, required=True, metavar="JSON")
    parser.add_argument("-c", "--compute_unit", required=True, metavar="ai_core-CHIP[,...]")
    parser.add_argument("-out", "--output", type=Path, default=Path(), metavar="FOLDER")
    parser.add_argument("-op", "--operator", metavar="TYPE", help="only this one of the file's operators")
    parser.add_argument("-m", "--mode", choices=["0", "1"], default="0", help="1 adds to a project that exists")
    parser.add_argument("-lan", "--language", type=str.lower, choices=["cpp"], default="cpp")
    parser.add_argument("-f", "--framework", default="", help="aclnn makes a library that needs no installing")
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> None:
    options = _parse(arguments)
    all_series = _series(options.compute_unit)
    operators = [each for each in specification.read(options.input) if options.operator in (None, each.type)]
    if not operators:
        raise Failure(f"{options.input} has no operator {options.operator}")
    files = _project_files(all_series, options.framework)
    if options.mode == "1":
        if not (options.output / "op_host").is_dir():
            raise Failure(f"{options.output} is not an operator project")
        files = {
            name: text for name, text in files.items() if name.endswith(".h") and not (options.output / name).exists()
        }
    for operator in operators:
        files |= sources.files(operator, all_series)
    _write_all(options.output, files)
    print(f"Wrote {', '.join(operator.type for operator in operators)} in {options.output}")
