"""The installation that this package is part of."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
COMPILER = ROOT / "bin" / "bisheng"
LIBRARY = ROOT / "lib64" / "libuncanny.so"
OPERATORS = ROOT / "lib64" / "libopapi.so"

# The chips of a series share an operator's binaries.
ARCHITECTURES = {"ascend910b": "dav-c220", "ascend910_93": "dav-c220", "ascend310p": "dav-m200"}
_SERIES = [*ARCHITECTURES, "ascend310b", "ascend910c", "ascend950"]


def series_of(chip: str) -> str:
    """Takes a chip, such as Ascend910B1, or a series. It need not be one that is modelled."""
    name = chip.lower()
    first_generation = ("ascend910a", "ascend910proa", "ascend910prob", "ascend910premiuma")
    return "ascend910" if name in first_generation else next(filter(name.startswith, _SERIES), name)


def gpu_option() -> str:
    """The compiler's default, spelled out so that it is part of a cache's key."""
    return "--gpu" if os.environ.get("UNCANNY_BACKEND") == "cuda" else "--no-gpu"


def installation_stamp() -> int:
    return (ROOT / "libexec" / "uncanny" / "installed").stat().st_mtime_ns
