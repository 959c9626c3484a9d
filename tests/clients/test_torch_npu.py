"""The runtime features of the unmodified torch_npu wheel, against PyTorch on the CPU."""

import copy
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_npu
from torch.testing import assert_close

X = torch.randn(48, 48, generator=torch.Generator().manual_seed(0))


def in_new_process(script, **variables):
    """For settings that the wheel reads once, or cannot take back."""
    header = "import torch, torch_npu\nfrom torch.testing import assert_close\nx = torch.randn(600, 600)\n"
    done = subprocess.run(
        [sys.executable, "-c", header + script], env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "uncanny" not in done.stderr


def small_model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(48, 32), torch.nn.Tanh(), torch.nn.Linear(32, 8))


def test_describes_its_devices():
    properties = torch.npu.get_device_properties(0)
    assert (torch.npu.device_count(), properties.name, properties.cube_core_num) == (8, "Ascend910B3", 20)
    assert torch.npu.is_bf16_supported()


def test_the_task_queues_poller_does_not_interrupt_the_device():
    (X.npu() + 1).cpu()
    threads = {int(path.parent.name): path.read_text() for path in Path("/proc/self/task").glob("*/comm")}
    assert {os.sched_getscheduler(id_) for id_, name in threads.items() if name == "release_thread\n"} == {
        os.SCHED_BATCH
    }
    assert os.sched_getscheduler(0) == os.SCHED_OTHER


def test_tensors_move_between_devices():
    first = X.to("npu:1")
    second = (first + first).to("npu:2")
    assert second.device.index == 2
    assert_close((second * 3).cpu(), X * 6)


def test_streams_events_and_pinned_memory():
    side, (start, end) = torch.npu.Stream(), (torch.npu.Event(enable_timing=True) for _ in range(2))
    pinned = X.pin_memory()
    start.record()
    on_device = pinned.to("npu", non_blocking=True)
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        back = (on_device * 2).to("cpu", non_blocking=True)
        end.record()
    end.synchronize()
    assert pinned.is_pinned()
    assert side.query()
    assert start.elapsed_time(end) > 0
    assert torch.equal(back, X * 2)


def test_the_allocator_returns_memory_and_reports_too_little():
    torch.npu.empty_cache()
    free, total = torch.npu.mem_get_info()
    block = torch.empty(1 << 28, dtype=torch.uint8, device="npu")
    assert torch.npu.mem_get_info()[0] <= free - block.numel()
    del block
    torch.npu.empty_cache()
    assert torch.npu.mem_get_info()[0] == free
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(total + 1, dtype=torch.uint8, device="npu")


@pytest.mark.parametrize(
    "variables",
    [{"TASK_QUEUE_ENABLE": "0"}, {"TASK_QUEUE_ENABLE": "2", "PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}],
)
def test_queues_and_segments(variables):
    script = """
for count in (1, 40, 3):
    assert_close((torch.cat([x.npu()] * count) + 1).cpu(), torch.cat([x] * count) + 1)
    torch.npu.empty_cache()
"""
    in_new_process(script, **variables)


def test_save_and_load():
    file = io.BytesIO()
    torch.save({"x": X.npu().T}, file)
    file.seek(0)
    loaded = torch.load(file)["x"]
    assert loaded.is_npu
    assert torch.equal(loaded.cpu(), X.T)


def test_a_graph_replays_on_new_inputs():
    model, graph, given = small_model(), torch.npu.NPUGraph(), X.npu()
    on_device = copy.deepcopy(model).npu()
    with torch.no_grad(), torch.npu.graph(graph):
        result, noise = on_device(given), torch.rand(64, device="npu")
    draws = []
    for factor in (2, -3):
        given.copy_(X * factor)
        graph.replay()
        assert_close(result.cpu(), model(X * factor))
        draws.append(noise.cpu())
    assert not torch.equal(*draws)


def test_graphed_callables_train():
    model = small_model()
    graphed = torch.npu.make_graphed_callables(copy.deepcopy(model).npu(), (X.npu(),))
    graphed((X * 2).npu()).square().mean().backward()
    model(X * 2).square().mean().backward()
    assert_close(graphed[0].weight.grad.cpu(), model[0].weight.grad)


def test_mixed_precision_skips_a_step_that_overflows():
    model = small_model().npu()
    optimizer, scaler = torch.optim.SGD(model.parameters(), lr=0.1), torch.amp.GradScaler("npu", init_scale=2.0**30)
    changed = []
    for scale in (2.0**10, None):
        before = model[0].weight.detach().cpu()
        optimizer.zero_grad()
        with torch.autocast("npu", torch.float16):
            loss = model(X.npu()).float().square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update(scale)
        changed.append(not torch.equal(model[0].weight.cpu(), before))
    assert changed == [False, True]


def test_private_formats_and_compiled_operators():
    script = """
torch.npu.config.allow_internal_format = True
for format, shape in {29: [3, 17, 35], 3: [2, 19, 3, 4], 4: [18, 19, 3, 2], 32: [2, 19, 2, 3, 4]}.items():
    for plain in (torch.randn(shape).half(), (torch.randn(shape) * 9).char()):
        packed = torch_npu.npu_format_cast(plain.npu(), format)
        assert torch_npu.get_npu_format(packed) == format
        assert_close((packed + packed).cpu(), plain + plain)
weight = torch_npu.npu_format_cast(x.half().npu(), 29)
assert_close((x.half().npu() @ weight).cpu(), (x.half().float() @ x.half().float()).half(), atol=0.02, rtol=0.002)
torch.npu.set_compile_mode(jit_compile=True)
assert_close((x.npu() @ x.npu().T / 600).softmax(1).sum(0).cpu(), (x @ x.T / 600).softmax(1).sum(0))
"""
    in_new_process(script)


def test_the_silent_check_judges_a_gradient():
    grad, history, step = X.npu(), torch.zeros(3).npu(), torch.zeros(1, dtype=torch.int64).npu()
    result = torch_npu._npu_silent_check_v2(grad.norm(), grad, history, step, 100, 1e6, 1e5, 1e4, 5e3, 1)
    assert (result.item(), step.item()) == (0, 1)
    assert_close(history.cpu(), X.norm().expand(3))


def test_the_checker_finds_only_the_programs_own_faults():
    script = """
import sys, torch, torch_npu
x, side = torch.ones(64).npu(), torch.npu.Stream()
y = x + x
if sys.argv[1] == "ordered":
    side.wait_stream(torch.npu.current_stream())
with torch.npu.stream(side):
    y.add_(x)
torch.npu.synchronize()
"""

    def check(half):
        command = ["uncanny", "check", "--", sys.executable, "-c", script, half]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    ordered, racing = check("ordered"), check("racing")
    assert ordered.returncode == 0, ordered.stderr
    assert "error: stream-race" in racing.stderr
