import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from desk import UserFolder


class Workshop(UserFolder):
    programs = HERE / "programs"

    def run(self, *command, ok=True, stdin="", **variables):
        """Checks that the command succeeds or, with ok=False, that it fails without crashing."""
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment | variables,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=200,
            check=False,
        )
        assert result.returncode == 0 if ok else 0 < result.returncode < 128, result.stdout + result.stderr
        return result

    def uncanny(self, *words, **options):
        return self.run(self.toolkit / "bin/uncanny", *words, **options)

    def cc(self, *words, **options):
        return self.uncanny("cc", "-I", self.programs, *words, **options)

    def output_of(self, *words):
        self.cc(*words, "-o", "program")
        return self.run("./program").stdout

    def shell(self, script, **options):
        return self.run("bash", "-euc", f'source "$0/set_env.sh"; {script}', self.toolkit, **options)


@pytest.fixture
def shop(tmp_path):
    workshop = Workshop(tmp_path)
    yield workshop
    assert not list(workshop.temporary.glob("uncanny*")), "temporary files were left behind"
