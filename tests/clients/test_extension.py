"""An Ascend C kernel as a PyTorch operator, among torch_npu's own."""

import os
import subprocess
from pathlib import Path

import pytest
import torch
import torch_npu
from torch.utils import cpp_extension

WHEEL = Path(torch_npu.__file__).parent


@pytest.fixture(scope="module")
def twice_plus(tmp_path_factory):
    # The wheel bundles CANN's headers, which may not be used here. Only its own are put on the path.
    folder = tmp_path_factory.mktemp("extension")
    (folder / "torch_npu").symlink_to(WHEEL / "include/torch_npu")
    (folder / "third_party/hccl/inc/hccl").mkdir(parents=True)
    (folder / "third_party/hccl/inc/hccl/hccl.h").write_text("#include <hccl/hccl.h>\n")
    command = [Path(os.environ["ASCEND_HOME_PATH"], "bin/bisheng"), Path(__file__).with_name("extension.asc")]
    command += ["--cce-aicore-arch=dav-c220-vec", "-std=c++20", "-shared", "-o", folder / "extension.so"]
    command += [f"-isystem{path}" for path in [folder, *cpp_extension.include_paths()]]
    command += [f"-L{path}" for path in [WHEEL / "lib", *cpp_extension.library_paths()]]
    subprocess.run([*command, "-ltorch_npu", "-ltorch_cpu", "-lc10"], check=True)
    torch.ops.load_library(folder / "extension.so")
    return torch.ops.extension.twice_plus


def integers(seed):
    return torch.randint(-99, 99, (64, 256), generator=torch.Generator().manual_seed(seed)).float()


@pytest.mark.parametrize("queued", [False, True])
def test_launches_keep_their_order_among_operators(twice_plus, queued):
    x, y = integers(0), integers(1)
    found, expected = y.npu(), y
    for step in range(50):
        found = twice_plus(x.npu() + step, -found, queued)
        expected = 2 * (x + step) - expected
    assert torch.equal(found.cpu(), expected)


@pytest.mark.parametrize("queued", [False, True])
def test_a_graph_replays_a_launch(twice_plus, queued):
    x, y = integers(0).npu(), integers(1).npu()
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        found = twice_plus(x + 1, y, queued) * 3
    for seed in (2, 3):
        x.copy_(integers(seed))
        graph.replay()
        assert torch.equal(found.cpu(), (2 * (integers(seed) + 1) + integers(1)) * 3)
