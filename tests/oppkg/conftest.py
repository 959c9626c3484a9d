import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
TOOLKIT = Path(os.environ.get("UNCANNY_TOOLKIT", HERE.parents[1] / "build/toolkit")).resolve()


class Shell:
    """A user's shell, which has sourced set_env.sh, in a folder with an awkward name and with an opp of its own."""

    def __init__(self, root):
        self.folder = root / "my 算子"
        self.opp = root / "opp"
        self.folder.mkdir()

    def __call__(self, script, ok=True):
        """Gives all that it printed. With ok=False it must fail, without a crash or a traceback."""
        whole = f'source "$0/set_env.sh"; export ASCEND_OPP_PATH="$1"; {script}'
        result = subprocess.run(
            ["bash", "-euc", whole, TOOLKIT, self.opp],
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=300,
            check=False,
        )
        assert result.returncode == 0 if ok else 0 < result.returncode < 128, result.stdout
        assert "Traceback" not in result.stdout
        return result.stdout

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(content))
        return path


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A shell in whose folder `project` has been built."""
    shell = Shell(tmp_path_factory.mktemp("built"))
    shutil.copytree(HERE / "project", shell.folder / "project")
    shell.output = shell("cmake -S project -B build; cmake --build build -j2 --target binary package")
    shell.package = shell.folder / "build/packages/vendors/tested"
    return shell
