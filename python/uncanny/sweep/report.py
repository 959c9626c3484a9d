"""What a sweep prints."""

import argparse
import functools
import math
import shutil
import sys
import textwrap

from uncanny.sweep.options import command_line
from uncanny.sweep.sweep import Failed, Sweep


def _dtypes(sweep: Sweep) -> str:
    """One name stands for all, unless another variant starts with it too."""
    own = sweep.setting.variant.dtypes
    variants = {each.dtypes for each in sweep.cases.operator.variants() if each.dtypes[0] == own[0]}
    return own[0] if len(variants) == 1 else ",".join(own)


def _optional(sweep: Sweep) -> str | None:
    return ("with" if sweep.setting.has_optional_inputs else "without") if sweep.cases.has_optional_inputs() else None


def title(sweep: Sweep) -> str:
    optional = f" {_optional(sweep)} optional inputs" if _optional(sweep) else ""
    return f"{sweep.cases.operator.type} in {_dtypes(sweep)} on {sweep.device.chip}{optional}"


def show_progress(sweep: Sweep | None = None, text: str = "") -> None:
    """On a line that the next one replaces."""
    if sys.stderr.isatty():
        line = f"{title(sweep)}: {text}" if sweep else ""
        print(f"\r\033[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)


def show_counts(sweep: Sweep, total: int) -> None:
    left = total - sweep.passed - len(sweep.failures) - sum(sweep.skipped.values())
    counts = {"passed": sweep.passed, "FAILED": len(sweep.failures), "not run": left}
    counts |= {f"skipped ({reason})": count for reason, count in sweep.skipped.items()}
    show_progress()
    print(f"{title(sweep)}: {', '.join(f'{count} {what}' for what, count in counts.items() if count)}", flush=True)


def _size(sweep: Sweep, failed: Failed) -> str:
    named = ", ".join(f"{name}={length}" for name, length in zip(sweep.cases.lengths, failed.shape, strict=False))
    return named or f"the shape {list(failed.shape)}"


def show_failures(sweeps: list[Sweep], options: argparse.Namespace) -> None:
    """The smallest of each kind, for each operator."""
    kinds: dict[tuple[str, str], list[tuple[Sweep, Failed]]] = {}
    for sweep in sweeps:
        for failed in sweep.failures:
            kinds.setdefault((sweep.cases.operator.type, failed.problem.kind), []).append((sweep, failed))
    for (operator_type, kind), failures in kinds.items():
        sweep, first = min(failures, key=lambda pair: (math.prod(pair[1].shape), not pair[1].shape))
        failed = sweep.shrunk(first, functools.partial(show_progress, sweep))
        sweep.device.close()
        origin = f", shrunk from {list(first.shape)}" if failed.shape != first.shape else ""
        shape = ",".join(map(str, failed.shape))
        narrowed = {"chip": sweep.device.chip, "dtype": _dtypes(sweep), "optional": _optional(sweep), "shape": shape}
        show_progress()
        print(f"\n{title(sweep)}: {kind} with {_size(sweep, failed)}{origin}")
        print(textwrap.indent(failed.problem.text, "  "))
        print(f"  repeat: {command_line(options, op=operator_type, **narrowed)}", flush=True)
