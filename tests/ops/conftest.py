"""The conformance suite: each operator against PyTorch, through the installed toolkit and whichever back end it uses."""

import contextlib
import functools
import os
import sys
import zlib
from pathlib import Path
from unittest import mock

import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
TOOLKIT = Path(os.environ.get("UNCANNY_TOOLKIT", ROOT / "build/toolkit"))
sys.path.insert(0, str(ROOT / "tools/operators"))

from cases import Cases
from client import Client
from ranks import Ranks

torch.set_num_threads(1)


def pytest_configure(config):
    config.addinivalue_line("markers", "after_the_whole_suite: runs last, if this process runs every usual case")


def pytest_collection_modifyitems(config, items):
    has_every_file = {item.path for item in items} >= set(Path(__file__).parent.glob("test_*.py"))
    is_partial = config.option.keyword or hasattr(config, "workerinput") or "UNCANNY_TEST_SEED" in os.environ
    is_whole = has_every_file and not is_partial
    last = [item for item in items if item.get_closest_marker("after_the_whole_suite")]
    items[:] = [item for item in items if item not in last] + last * is_whole


@pytest.fixture(scope="session")
def npu():
    return Client(TOOLKIT)


@pytest.fixture(scope="session")
def group_of(npu):
    """`group_of(4)` is four ranks in this process. With `own=True` they are the caller's to spoil."""
    with contextlib.ExitStack() as stack:

        def new(size, on_ucc):
            with mock.patch.dict(os.environ, HCCL_INTRA_ROCE_ENABLE=str(int(on_ucc))):
                return Ranks(TOOLKIT, size, npu.called)

        shared = functools.cache(lambda *key: stack.enter_context(new(*key)))
        yield lambda size, own=False, on_ucc=False: (new if own else shared)(size, on_ucc)


@pytest.fixture
def cases(request):
    """Seeded by the test's name. UNCANNY_TEST_SEED gives other cases."""
    return Cases(zlib.crc32(request.node.name.encode()) + int(os.environ.get("UNCANNY_TEST_SEED", "0")))
