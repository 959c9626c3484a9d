"""The part of `uncanny profile` that follows the run. The `uncanny` program has checked the arguments."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from uncanny.files import write_file
from uncanny.profile.diff import compare
from uncanny.profile.document import document_of
from uncanny.profile.records import read_records
from uncanny.profile.report import report_of
from uncanny.profile.summary import summary_of
from uncanny.profile.trace import trace_of

MOST_TIMELINES = 16  # of the costliest kernels


def show(folder: str, json_path: str, trace_path: str, report_path: str) -> int:
    records = read_records(Path(folder))
    document = document_of(records)
    if records.processes or records.kernels:
        print(f"\n{summary_of(document)}", file=sys.stderr)
    else:
        cause = "no process of the command loaded Uncanny's library, outside `uncanny check`, and ended normally"
        print(f"uncanny profile: nothing was profiled: {cause}", file=sys.stderr)
    pictured = records.kernels[:MOST_TIMELINES]
    outputs: list[tuple[str, Callable[[], str]]] = [
        (json_path, lambda: json.dumps(document, indent=1) + "\n"),
        (trace_path, lambda: trace_of(records, pictured)),
        (report_path, lambda: report_of(document, pictured)),
    ]
    for path, make in outputs:
        if path == "-":
            sys.stdout.write(make())
        elif path:
            write_file(Path(path), make())
            print(f"uncanny profile: wrote {path}", file=sys.stderr)
    return 0


def diff(first: str, second: str, most_percent: str) -> int:
    text, growth = compare(Path(first), Path(second))
    print(text)
    if most_percent and 100 * growth > float(most_percent):
        print(f"uncanny profile: an estimate has grown by {growth:.1%}, more than {most_percent}%", file=sys.stderr)
        return 1
    return 0


def main(arguments: list[str]) -> int:
    return diff(*arguments[1:]) if arguments[0] == "diff" else show(*arguments[1:])
