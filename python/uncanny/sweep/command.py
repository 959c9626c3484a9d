"""The entry of `uncanny test`, which runs in the user's Python."""

import importlib.util
import sys

from uncanny.failure import Failure
from uncanny.sweep import options


def main(arguments: list[str]) -> int:
    chosen = options.parse(arguments)
    if importlib.util.find_spec("numpy") is None:
        raise Failure(f"{sys.executable} has no NumPy; install it, or put another python3 first on the PATH")
    from uncanny.sweep import plan

    return plan.run(chosen)
