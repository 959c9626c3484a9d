"""The command line of `uncanny test`."""

import argparse
import re
import shlex
from pathlib import Path

SECONDS = 20.0


def _shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"(\d+(,\d+)*)?", text, re.ASCII):
        raise argparse.ArgumentTypeError(f'"{text}" is not a shape such as 8,2048')
    return tuple(map(int, re.findall(r"\d+", text)))


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="uncanny test",
        description="Runs a project's operators on edge shapes, in each dtype and on each kind of chip, under the "
        "checker, and compares them with a reference. --op, --chip, --dtype and --shape may be repeated.",
        epilog="The reference is a Python file with a function for each operator, on NumPy's arrays or PyTorch's "
        "tensors: `def add_custom(x, y): return x + y`. If the inputs are not all of one shape, a second function "
        'gives them: `def matmul_inputs(m, k, n): return {"a": (m, k), "b": (k, n)}`.',
    )
    add = parser.add_argument
    add("project", type=Path, help="an operator project, or a package that is built")
    add("--reference", type=Path, metavar="FILE", help="the default is reference.py in the project")
    add("--op", action="append", metavar="TYPE", help="only this operator")
    add("--chip", action="append", help="this chip, such as Ascend910B1")
    add("--dtype", action="append", help="only the variants whose list of dtypes starts so, such as float16,int32")
    add("--shape", action="append", type=_shape, help="this shape, such as 8,2048, in place of the edges")
    add("--optional", choices=["with", "without"], help="only with, or only without, the optional inputs")
    add("--seed", type=int, default=0, help="for the values and the random shapes")
    add("--timeout", type=float, default=SECONDS, metavar="SECONDS", help="for one case; the default is %(default)g")
    add("--suppress", type=Path, metavar="FILE", help="as for `uncanny check`")
    add("--no-check", action="store_true", help="run without the checker")
    options = parser.parse_args(arguments)
    if options.seed < 0 or not 0.001 <= options.timeout <= 1e6:
        parser.error("--seed cannot be negative, and --timeout must be from 0.001 to 1000000")
    return options


def command_line(options: argparse.Namespace, **narrowed: object) -> str:
    """Repeats the run, for one case."""
    kept = {"reference": options.reference, "suppress": options.suppress, "seed": options.seed or None}
    kept["timeout"] = options.timeout if options.timeout != SECONDS else None
    words = [f"--{name}={value}" for name, value in (kept | narrowed).items() if value is not None]
    return shlex.join(["uncanny", "test", str(options.project), *words, *["--no-check"] * options.no_check])
