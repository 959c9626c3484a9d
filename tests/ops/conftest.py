"""The conformance suite: each operator against PyTorch, through the installed toolkit and whichever back end it uses."""

import os
import sys
import zlib
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools/operators"))

from cases import Cases
from client import Client

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def npu():
    return Client(Path(os.environ.get("UNCANNY_TOOLKIT", ROOT / "build/toolkit")))


@pytest.fixture
def cases(request):
    """Seeded by the test's name. UNCANNY_TEST_SEED gives other cases."""
    return Cases(zlib.crc32(request.node.name.encode()) + int(os.environ.get("UNCANNY_TEST_SEED", "0")))
