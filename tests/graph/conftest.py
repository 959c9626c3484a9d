import os
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tools/operators"), str(ROOT / "tests")]

from compiled import Acl


@pytest.fixture(scope="session")
def acl():
    return Acl(Path(os.environ.get("UNCANNY_TOOLKIT", ROOT / "build/toolkit")))


@pytest.fixture
def random(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
