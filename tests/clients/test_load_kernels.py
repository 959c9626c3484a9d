"""Kernel files as PyTorch operators, through uncanny.load."""

import ctypes
import runpy
from pathlib import Path

import pytest
import torch
import uncanny
from torch._dynamo.testing import CompileCounterWithBackend
from uncanny.failure import Failure

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
EVERY_TYPE = """
#include "kernel_operator.h"
#include "offset.h"
enum class Mode : int16_t { kOne = 1 };
struct Pair { char small; double large; };
__global__ __vector__ void store(bool a, __gm__ float* out, int8_t b, half c, uint64_t d, bfloat16_t e, Mode f, Pair g,
                                 float h, GM_ADDR absent) {
  const float all[] = {float(a), float(b), float(c), float(d), float(e), float(f), float(g.small), float(g.large), h,
                       float(absent == nullptr), OFFSET + OPTION};
  for (int i = 0; i < 11; ++i) out[i] += all[i];
}
"""


class Pair(ctypes.Structure):
    _fields_ = [("small", ctypes.c_int8), ("large", ctypes.c_double)]


@pytest.fixture(scope="module")
def scale():
    return runpy.run_path(EXAMPLES / "operator/scale.py")["function"]


def test_the_example_keeps_its_order_and_takes_any_strides(scale):
    assert str(scale.default._schema) == "uncanny::multiply(Tensor x, float factor=2.) -> Tensor"
    x = torch.arange(70_000.0).view(100, 700)
    found, expected = x.npu(), x
    for step in range(40):
        found, expected = scale(found.T + step, -1), -(expected.T + step)
    assert torch.equal(found.cpu(), expected)
    assert scale(torch.empty(0, 3).npu()).shape == (0, 3)


def test_one_graph_serves_every_length(scale):
    counter = CompileCounterWithBackend("aot_eager")
    function = torch.compile(lambda x: scale(x.T + 1) - 1, backend=counter, fullgraph=True, dynamic=True)
    for shape in [(3, 5), (40, 333)]:
        x = torch.randint(9, shape).float()
        assert torch.equal(function(x.npu()).cpu(), 2 * x.T + 1)
    assert counter.frame_count == 1


def test_a_graph_replays_it(scale):
    x, graph = torch.ones(9).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        found = scale(x + 1)
    x.fill_(4)
    graph.replay()
    assert found.tolist() == [10] * 9


def test_every_type_of_parameter_a_written_argument_and_an_edit(tmp_path):
    def store(kernels, out: torch.Tensor) -> None:
        kernels.store[1](True, out, -2, 0.5, 2**40, 3.0, 1, Pair(5, 6.5), 7, None)

    path = tmp_path / "内核 1.cpp"
    path.write_text(EVERY_TYPE)
    for offset in (10, 20):
        (tmp_path / "offset.h").write_text(f"#define OFFSET {offset}\n")
        function = uncanny.load(path, store, options=["-DOPTION=3"], mutates=["out"])
        out = torch.zeros(11, 2).npu()
        function(out[:, 0])
        torch.compile(lambda out, function=function: function(out[:, 1]), backend="aot_eager", fullgraph=True)(out)
        assert out.T.tolist() == [[1, -2, 0.5, 2**40, 3, 1, 5, 6.5, 7, 1, offset + 3]] * 2


def test_mistakes_are_named(tmp_path):
    def wrong(kernels, x: torch.Tensor, which: int) -> None:
        launches[which][0](kernels, x)

    launches = [
        (lambda kernels, x: kernels.sub[1](), "the file has no kernel sub; it has add"),
        (lambda kernels, x: kernels.add(x, x, x, 1), r"as in kernels.add\[8\]"),
        (lambda kernels, x: kernels.add[1](x), r"takes \(x, y, z, length\), but was given 1"),
        (lambda kernels, x: kernels.add[70000](x, x, x, 1), "cannot have 70000 blocks"),
        (lambda kernels, x: kernels.add[1](x, x.cpu(), x, 1), "parameter y of the kernel add: it takes a tensor on an"),
        (lambda kernels, x: kernels.add[1](x, x, x, -1), "parameter length of the kernel add"),
        (lambda kernels, x: kernels.add[1](x, x, x, 1.5), "parameter length of the kernel add"),
    ]
    function = uncanny.load(EXAMPLES / "add.asc", wrong)
    for which, (_, message) in enumerate(launches):
        with pytest.raises((Failure, AttributeError), match=message):
            function(torch.ones(8).npu(), which)

    def unannotated(kernels, x): ...

    (tmp_path / "broken.asc").write_text("int a = b;")
    (tmp_path / "empty.asc").write_text("")
    for arguments, message in [
        ((EXAMPLES / "add.asc",), "load also needs a function"),
        ((EXAMPLES / "add.asc", unannotated), "unannotated must take the kernels, and annotate"),
        ((tmp_path / "broken.asc", wrong), "does not build:\n.*broken.asc:1:9: error"),
        ((tmp_path / "empty.asc", wrong), "has no kernel"),
        ((EXAMPLES / "operator/scale.asc", wrong), "uncanny::wrong was loaded from .*add.asc"),
    ]:
        with pytest.raises(Failure, match=message):
            uncanny.load(*arguments)
