"""Prints the translation units of a build that use any of the files named on standard input."""

import json
import os
import subprocess
import sys
from pathlib import Path


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    changed = {str(Path(name).resolve()) for name in sys.stdin.read().splitlines()}
    ninja = Path(sys.executable).with_name("ninja")
    units = set()
    for command in json.loads((build / "compile_commands.json").read_text()):
        if command["file"].endswith(".cu"):  # clang-tidy cannot read nvcc's command lines
            continue
        output = (build / command["output"]).relative_to(build)
        listing = subprocess.run([ninja, "-C", build, "-t", "deps", output], capture_output=True, text=True, check=True)
        if changed & {os.path.normpath(build / line.strip()) for line in listing.stdout.splitlines()}:
            units.add(command["file"])
    print(*sorted(units), sep="\n")


if __name__ == "__main__":
    main()
