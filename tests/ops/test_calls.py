"""What holds for every operator."""

from pathlib import Path

import pytest
import torch
from cases import NULL_PARAMETER, refused
from client import FRACTAL_NZ, Described
from generate import table

HERE = Path(__file__).parent


@pytest.mark.after_the_whole_suite
def test_every_operator_has_run(npu):
    never_run = [name for name in npu.operators if f"aclnn{name}" not in npu.called]
    assert not never_run, " ".join(never_run)


def test_the_table_is_current(npu):
    assert (HERE.parents[1] / "docs/operators.md").read_text() == table([*npu.operators.values()]), "run ./x names"


def test_an_input_may_overlap_an_output(npu, cases):
    for _ in range(30):
        memory = cases.values([40, 40], torch.float32)
        views = [memory, memory.t(), memory[1:], memory[:-1], memory[:, 3:]]
        to, source = (cases.choice(views)[:37, :37] for _ in range(2))
        wanted = source.clone()
        npu.InplaceCopy(to, source)
        assert torch.equal(to, wanted)


def test_bad_tensors_are_refused(npu):
    x = torch.zeros(4, 8)
    with refused("src is null", NULL_PARAMETER):
        npu.InplaceCopy(x, None)
    with refused("selfRef has the strides"):
        npu.InplaceCopy(x[0].expand(4, 8), x)
    with refused("src has the format 29"):
        npu.InplaceCopy(x, Described(x, FRACTAL_NZ))
    with refused("selfRef has 9 dimensions"):
        npu.InplaceCopy(torch.zeros([1] * 9), x[0, 0])
    with refused("src.*allocation"):
        npu.InplaceCopy(x, Described(x.clone(), strides=[100, 1]))
    with refused("negative", status=0):
        npu.InplaceCopy(x, Described(x, strides=[-8, 1]))
    with refused("2\\^48", status=0):
        npu.InplaceCopy(x, Described(x, shape=[1 << 40, 1 << 40]))


def test_the_hosts_float_mode_has_no_effect(npu):
    tiny, out = torch.full([8], 1e-40), torch.zeros(8, dtype=torch.float64)
    torch.set_flush_denormal(True)
    try:
        npu.InplaceCopy(out, tiny)
    finally:
        torch.set_flush_denormal(False)
    assert torch.equal(out, tiny.double())
