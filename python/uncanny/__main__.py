"""The commands that the `uncanny` program and the toolkit's CMake functions hand to Python."""

import importlib
import os
import sys

MODULES = {
    "msopgen": "generator.msopgen",
    "op_build": "project.op_build",
    "op_definitions": "project.definitions",
    "op_kernels": "project.kernel_library",
    "op_package": "project.package",
    "opc": "project.opc",
    "profile": "profile.command",
    "test": "sweep.command",
    "test_worker": "sweep.worker",
}


def main() -> int:
    # This runs as a file, so that it needs no PYTHONPATH. Its own folder must not shadow other modules.
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [*(path for path in sys.path if path != here), os.path.dirname(here)]
    from uncanny.failure import Failure

    name, *arguments = sys.argv[1:]
    try:
        return int(importlib.import_module(f"uncanny.{MODULES[name]}").main(arguments) or 0)
    except (Failure, OSError) as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
