"""Where things are built on first use, and how."""

import os
import subprocess
from pathlib import Path

from uncanny import toolkit
from uncanny.failure import Failure
from uncanny.files import digest

MOST_LINES_SHOWN = 60


def folder_for(name: str, *key: object) -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("UNCANNY_CACHE") or caches / "uncanny")
    return root.absolute() / f"{name}-{digest(str(toolkit.ROOT), *key)}"


def is_made_from(stamp: Path, inputs: str) -> bool:
    """If it is not, the stamp goes, so that a build which is cut short is not taken for a finished one."""
    if stamp.exists() and stamp.read_text() == inputs:
        return True
    stamp.unlink(missing_ok=True)
    return False


def run_step(source: Path, *command: str | Path, folder: Path | None = None) -> None:
    """Runs it as after set_env.sh. Its output is shown only if it fails."""
    result = subprocess.run(
        ["bash", "-c", 'source "$0" && exec "$@"', toolkit.ROOT / "set_env.sh", *command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if result.returncode:
        raise Failure("\n".join([f"{source} does not build:", *result.stdout.splitlines()[-MOST_LINES_SHOWN:]]))
