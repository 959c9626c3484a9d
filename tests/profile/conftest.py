import json
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from desk import Desk


class ProfilingDesk(Desk):
    def build(self, source, name="program"):
        self.cc(HERE / source, "-o", name)
        return self.folder / name

    def profile(self, *words, **options):
        result = self.run(self.uncanny, "profile", *words, **options)
        assert not list(self.temporary.glob("uncanny*")), "temporary files were left behind"
        return result

    def kernels(self, *command, **options):
        result = self.profile("--json", "--", *command, **options)
        assert result.returncode == 0, result.stderr
        return {kernel["name"]: kernel for kernel in json.loads(result.stdout)["kernels"]}


@pytest.fixture
def desk(tmp_path):
    return ProfilingDesk(tmp_path)


@pytest.fixture(scope="session")
def shared_desk(tmp_path_factory):
    return ProfilingDesk(tmp_path_factory.mktemp("shared"))
