"""Operator projects as PyTorch operators, through uncanny.load."""

import functools
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import uncanny
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close
from uncanny.failure import Failure

ROOT = Path(__file__).resolve().parents[2]
INFERRING, BARE = ROOT / "tests/sweep/project", ROOT / "tests/oppkg/project"
WRONG_TILING, CAPPED_INFERENCE = 8, 9
load = functools.cache(uncanny.load)


@pytest.fixture(autouse=True)
def afresh():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture
def plus():
    return load(INFERRING, "Plus")


def integers(*shape, dtype=torch.float32):
    return torch.randint(-9, 9, shape).to(dtype)


def compiled(function, **options):
    counter = CompileCounterWithBackend("aot_eager")
    return torch.compile(function, backend=counter, fullgraph=True, **options), counter


def both_ways(function):
    return function, compiled(function)[0]


def test_importing_it_leaves_torch_alone():
    subprocess.run([sys.executable, "-c", "import sys, uncanny; assert 'torch' not in sys.modules"], check=True)


def test_schemas_follow_the_definitions(plus):
    assert plus is torch.ops.uncanny.plus
    assert str(plus.default._schema) == "uncanny::plus(Tensor x, Tensor y, int bug=0) -> Tensor"
    assert str(load(BARE, "scale").default._schema) == (
        "uncanny::scale(Tensor x, Tensor? bias, float factor, bool negates=False, int[] steps=[1, 2, 3], "
        'str fault="none") -> Tensor'
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (7, 331), (2, 3, 4, 5), (2, 1, 3, 1, 5), (300_001,)])
def test_any_shape_stride_and_offset(plus, shape, dtype):
    x, y, row = integers(*shape[::-1], dtype=dtype), integers(*shape, 3, dtype=dtype), integers(2, dtype=dtype)

    def views(x, y, row):
        return x.permute(*reversed(range(x.dim())), *[]) if x.dim() else x, y[..., 1], row[1].expand(shape)

    a, b, c = views(x.npu(), y.npu(), row.npu())
    assert_close(plus(plus(a, b), c).cpu(), sum(views(x, y, row)), rtol=0, atol=0)


def test_optional_inputs_defaults_and_several_outputs():
    row_sums, x, bias = load(INFERRING, "row_sums"), integers(5, 7, dtype=torch.bfloat16), integers(7)

    def calls(x, bias):
        return *row_sums(x), *row_sums(x, bias, lambda_=2, label="名", flags=[False], weights=[])

    sums = x.float().sum(1)
    for function in both_ways(calls):
        found = function(x.npu(), bias.npu())
        assert_close(found, (sums, x.ravel() / 2, sums, (2 * x + bias).bfloat16().ravel()), check_device=False)


def test_attributes_of_each_type_reach_the_tiling():
    scale, x = load(BARE, "Scale"), integers(6)
    assert torch.equal(scale(x.npu(), None, 2).cpu(), 2 * x + torch.tensor([1, 2, 3] * 2) + 100)
    assert torch.equal(scale(x.npu(), x.npu(), 0.5, True, (4, 5, 6)).cpu(), -(1.5 * x + torch.tensor([4, 5, 6] * 2)))


@pytest.mark.parametrize("count", [1, 20])
def test_lists(count):
    negate_each, terms = load(INFERRING, "NegateEach"), integers(count, 3, 4, dtype=torch.int8)
    for function in both_ways(lambda terms: torch.stack(negate_each([each.T for each in terms], terms[0].T))):
        assert torch.equal(function(terms.npu()).cpu(), (terms[0] - terms).mT)


@pytest.mark.parametrize("least", [-20, 2, 20])
def test_a_scalar_a_written_input_and_a_computed_shape(least):
    take_above, x = load(INFERRING, "TakeAbove"), integers(6, 9, dtype=torch.int32)
    for function in both_ways(lambda x: take_above(x.T, least) * 2):
        on_device = x.npu()
        assert torch.equal(function(on_device).cpu(), x.T[x.T.gt(least)] * 2)
        assert torch.equal(on_device.cpu(), x.where(x <= least, 0))


def test_writing_an_input_is_known_to_autograd():
    x = torch.arange(5.0).npu()
    version = x._version
    assert load(BARE, "Cumsum")(x, [4]) is None
    assert x.tolist() == [0, 1, 3, 6, 4] and x._version > version


def test_an_operator_without_inference_is_given_its_outputs():
    sum_of_list, above, terms = load(BARE, "SumOfList"), load(BARE, "Above"), integers(3, 4, 2, dtype=torch.int32)
    with pytest.raises(RuntimeError, match="SumOfList has no InferShape"):
        sum_of_list(list(terms.npu()))

    def total(terms):
        result = terms.new_empty(2, 4).T
        sum_of_list.out(list(terms), sum=result)
        return result + 1

    for function in both_ways(total):
        assert torch.equal(function(terms.npu()).cpu(), terms.sum(0).int() + 1)
    x, y = integers(30), torch.empty(30).npu()
    above.out(x.npu(), 0.5, y=y)
    assert torch.equal(y.cpu(), x[x > 0.5])


def test_it_follows_the_deterministic_setting():
    repeat, x = load(BARE, "Repeat"), torch.ones(1, dtype=torch.int32).npu()
    found = []
    for is_on, follows_an_operator in [(True, False), (False, False), (True, True), (False, False), (False, True)]:
        torch.use_deterministic_algorithms(is_on)
        found.append(repeat(x + 0 if follows_an_operator else x, None, x, 9))
    assert [each.item() for each in found] == [10, 9, 10, 9, 9]


def test_calls_keep_their_order_on_each_stream_and_thread(plus):
    def chain(device):
        x, y = integers(64, 256), integers(64, 256)
        with torch.npu.stream(torch.npu.Stream(device)):
            on_device, found, expected = x.to(device), y.to(device), y
            for step in range(100):
                found, expected = plus(on_device + step, -found), x + step - expected
            return torch.equal(found.cpu(), expected)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(chain, ["npu:0", "npu:0", "npu:1"]))


def test_it_runs_on_its_tensors_device_from_any_thread(plus):
    x, z = torch.ones(9, device="npu:1"), torch.zeros(9, device="npu:0")
    assert plus(x, x).device == x.device and plus(x, x).sum().item() == 18 and torch.npu.current_device() == 0
    ones = x.to(z.device)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(plus.out, ones, ones, z=z).result()
    assert z.sum().item() == 18


def test_a_graph_replays_it(plus):
    x, graph = integers(99).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        found = plus(x + 1, x) * 3
    for values in (integers(99), integers(99)):
        x.copy_(values)
        graph.replay()
        assert torch.equal(found.cpu(), (2 * values + 1) * 3)


def test_one_graph_serves_every_length(plus):
    row_sums = load(INFERRING, "RowSums")
    function, counter = compiled(lambda x, y: [each * 2 for each in row_sums(plus(x, y).bfloat16())], dynamic=True)
    for shape in [(3, 5), (4, 9), (70, 2), (8, 8)]:
        x, y = integers(*shape), integers(*shape)
        expected = [2 * (x + y).sum(1), (x + y).bfloat16().ravel()]
        assert_close(function(x.npu(), y.npu()), expected, check_device=False)
    assert counter.frame_count == 1


def test_inference_that_follows_no_rule_is_asked_for_each_length(plus):
    function, counter = compiled(
        lambda x: plus(x, x, CAPPED_INFERENCE).new_ones(()).expand(plus(x, x, CAPPED_INFERENCE).shape), dynamic=True
    )
    assert [len(function(torch.ones(length).npu())) for length in (20, 51, 20)] == [20, 50, 20]
    assert counter.frame_count == 2


def test_pytorchs_own_checks_of_an_operator_pass(plus):
    x = integers(4, 6).npu()
    torch.library.opcheck(
        plus.default, (x.T, x.T), test_utils=("test_schema", "test_faketensor", "test_aot_dispatch_dynamic")
    )
    assert plus(x.to("meta").half(), x.to("meta").half()).dtype == torch.float16


def test_a_gradient_can_be_registered():
    plus = uncanny.load(INFERRING, "Plus", namespace="differentiable")
    torch.library.register_autograd("differentiable::plus", lambda context, gradient: (gradient, gradient, None))
    for function in both_ways(lambda x: plus(x, x * x).sum()):
        x = integers(8).npu().requires_grad_()
        function(x).backward()
        assert torch.equal(x.grad, 1 + 2 * x)


def test_a_bad_call_is_refused_at_once_and_harms_no_later_one(plus):
    x = torch.ones(8).npu()
    for arguments, message in [
        ((x, x.cpu()), "Plus: y is on cpu, but all tensors must be on one NPU"),
        ((x.cpu(), x.cpu()), "Plus: x is on cpu"),
        ((x, x.to("npu:1")), "Plus: y is on npu:1"),
        ((x, x.half()), r"Plus does not take x as float32, y as float16; it takes \(float16, float16\) or"),
        ((x, x, WRONG_TILING), "the tiling function of Plus returned GRAPH_FAILED"),
        ((x.view([1] * 8 + [8]),) * 2, "x has 9 dimensions"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            plus(*arguments)
    assert plus(x, x).sum().item() == 16


def test_a_bad_load_is_refused(tmp_path):
    for arguments, message in [
        ((tmp_path / "none",), "there is no project or kernel file"),
        ((tmp_path,), "is not an operator project"),
        ((INFERRING,), "has the operators NegateEach, Plus, RowSums, TakeAbove; give load the name of one"),
        ((INFERRING, "Minus"), "has no operator Minus"),
    ]:
        with pytest.raises(Failure, match=message):
            uncanny.load(*arguments)
    with pytest.raises(Failure, match="torch.ops.aten.cumsum exists"):
        uncanny.load(BARE, "Cumsum", namespace="aten")


def test_a_sweep_takes_a_reference_in_pytorch(tmp_path):
    reference = tmp_path / "reference.py"
    reference.write_text(
        "import torch\n"
        "def row_sums(x): return x.sum(dim=1), (x / 2).bfloat16().flatten()\n"
        "def row_sums_inputs(m, n): return {'x': torch.arange(m * n).view(m, n).bfloat16()}\n"
    )
    command = ["uncanny", "test", INFERRING, "--reference", reference, "--shape=3,5"]
    subprocess.run(
        command, env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}, check=True
    )


def test_the_readmes_five_commands_and_then_edits(tmp_path):
    folder = tmp_path / "my 算子"
    shutil.copytree(ROOT / "examples/operator", folder / "examples/operator")
    (folder / "build").mkdir()
    (folder / "build/toolkit").symlink_to(os.environ["ASCEND_HOME_PATH"])
    commands = re.search(r"## A custom operator.*?```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert len(commands.splitlines()) == 5
    variables = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HOME": str(tmp_path)}
    variables |= {name: os.environ[name] for name in {"UNCANNY_CACHE"} & os.environ.keys()}
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=folder, env=variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "cases passed under the checker" in done.stdout and "agrees with PyTorch" in done.stdout
    assert "uncanny check: no faults in 2 launches" in done.stderr

    project, x = folder / "AddCustom", torch.full((5,), 3.0).npu()
    add, kernel = uncanny.load(project), project / "op_kernel/add_custom.cpp"
    # Another process rebuilds it before this one has read any kernel.
    kernel.write_text(kernel.read_text().replace("Add(z,", "Mul(z,"))
    subprocess.run([sys.executable, "-c", "import uncanny; uncanny.load('AddCustom')"], cwd=folder, check=True)
    before = add(x, x)
    assert uncanny.load(project) is add
    assert (before.tolist(), add(x, x).tolist()) == ([6] * 5, [9] * 5)

    host = project / "op_host/add_custom.cpp"
    host.write_text(host.read_text().replace("    SetInferShape", '    Attr("added").Int();\n    SetInferShape'))
    with pytest.raises(Failure, match="the parameters of uncanny::add_custom have changed"):
        uncanny.load(project)
    assert uncanny.load(project, namespace="second")(x, x, added=1).tolist() == [9] * 5
