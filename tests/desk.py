import os
import subprocess
from pathlib import Path

TOOLKIT = Path(os.environ.get("UNCANNY_TOOLKIT", Path(__file__).resolve().parents[1] / "build/toolkit")).resolve()


class UserFolder:
    """A user's folder, with a space in its name, and a shell that has not sourced set_env.sh."""

    toolkit = TOOLKIT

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


class Desk(UserFolder):
    uncanny = TOOLKIT / "bin/uncanny"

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
