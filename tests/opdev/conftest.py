import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PACKAGES = HERE.with_name("oppkg")
sys.path.append(str(PACKAGES))
spec = importlib.util.spec_from_file_location("shells", PACKAGES / "conftest.py")
shells = importlib.util.module_from_spec(spec)
spec.loader.exec_module(shells)
TOOLKIT = shells.TOOLKIT


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A shell in whose folder `project` has been built."""
    shell = shells.Shell(tmp_path_factory.mktemp("built"))
    shutil.copytree(HERE / "project", shell.folder / "project")
    shell("cmake -S project -B build; cmake --build build -j2 --target binary package")
    shell.package = shell.folder / "build/packages/vendors/written"
    return shell
