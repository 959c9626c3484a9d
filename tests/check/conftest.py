import re
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from desk import Desk

HEADLINE = re.compile(r"^(?:(.+):(\d+): )?error: ([a-z-]+): ", re.MULTILINE)


class CheckingDesk(Desk):
    programs = HERE / "programs"

    def check(self, *words, **options):
        """The result has `faults`: the file, line and kind of each report."""
        result = self.run(self.uncanny, "check", *words, **options)
        result.faults = [(file, int(line or 0), kind) for file, line, kind in HEADLINE.findall(result.stderr)]
        assert not list(self.temporary.glob("uncanny*")), "temporary files were left behind"
        return result


@pytest.fixture
def desk(tmp_path):
    return CheckingDesk(tmp_path)


@pytest.fixture(scope="session")
def shared_desk(tmp_path_factory):
    return CheckingDesk(tmp_path_factory.mktemp("shared"))
