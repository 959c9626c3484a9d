import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
TOOLKIT = Path(os.environ.get("UNCANNY_TOOLKIT", HERE.parents[1] / "build/toolkit")).resolve()
HEADLINE = re.compile(r"^(?:(.+):(\d+): )?error: ([a-z-]+): ", re.MULTILINE)


class Desk:
    """A user's folder, with a space in its name, and a shell that has not sourced set_env.sh."""

    toolkit = TOOLKIT
    uncanny = TOOLKIT / "bin/uncanny"
    programs = HERE / "programs"

    def __init__(self, root):
        self.folder = root / "my project"
        self.temporary = root / "temporary"
        self.folder.mkdir()
        self.temporary.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(root), "TMPDIR": str(self.temporary)}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def run(self, *command, folder=None, stdin="", **variables):
        return subprocess.run(
            [str(word) for word in command],
            cwd=folder or self.folder,
            env=self.environment | variables,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=100,
            check=False,
        )

    def must(self, *command, **options):
        result = self.run(*command, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def cc(self, *words, **options):
        return self.must(self.uncanny, "cc", "--no-gpu", *words, **options)

    def check(self, *words, **options):
        """The result has `faults`: the file, line and kind of each report."""
        result = self.run(self.uncanny, "check", *words, **options)
        result.faults = [(file, int(line or 0), kind) for file, line, kind in HEADLINE.findall(result.stderr)]
        assert not list(self.temporary.glob("uncanny*")), "temporary files were left behind"
        return result


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(scope="session")
def shared_desk(tmp_path_factory):
    return Desk(tmp_path_factory.mktemp("shared"))
