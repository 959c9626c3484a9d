import math

import pytest
import torch
from cases import FAULT, refused

NORMAL, ERROR, WARNING = 0, 1, 2


class Checked:
    def __init__(self, npu, detect):
        self.npu, self.detect = npu, detect
        self.grad, self.step, self.result = torch.ones(5), torch.tensor([0]), torch.tensor([9], dtype=torch.int32)
        self.history, self.average = torch.zeros(3), torch.tensor([2.0])

    def first(self, value):
        thresholds = 3, 1e6, 100, 1e4, 10
        self.npu.SilentCheck(
            torch.tensor(value), self.grad, self.history, self.step, *thresholds, self.detect, self.result
        )
        return self.result.item()

    def second(self, value):
        value, view = torch.tensor([value]), ([5], [1], [0])
        self.npu.SilentCheckV2(
            value, value, self.average, self.grad, self.step, *view, 1e3, 10, 0.5, self.detect, self.result
        )
        return self.result.item()


@pytest.mark.parametrize(
    ("value", "level"),
    [(4.0, NORMAL), (22.0, NORMAL), (24.0, WARNING), (300.0, ERROR), (math.nan, ERROR), (-math.inf, ERROR)],
)
def test_jumps_count_once_there_is_a_history(npu, capfd, value, level):
    checked = Checked(npu, detect=1)
    assert [checked.first(each) for each in (2.0, 4.0, 3.0)] == [NORMAL] * 3
    assert checked.history.tolist() == [3, 2, 4]
    assert checked.first(value) == level
    assert checked.history.tolist() == ([value, 2, value] if math.isfinite(value) else [3, 2, 4])
    assert (checked.step.item(), checked.grad.sum()) == (4, 5)
    printed = capfd.readouterr().err
    assert printed == "" if level == NORMAL else f"level {level}" in printed


def test_absolute_thresholds_count_from_the_start(npu):
    checked = Checked(npu, detect=1)
    assert [checked.first(each) for each in (9e3, 2e4, 2e6)] == [NORMAL, WARNING, ERROR]


def test_the_second_version_compares_with_a_moving_average(npu):
    checked = Checked(npu, detect=1)
    assert checked.second(18.0) == NORMAL  # against 2
    assert checked.average.item() == 10
    assert checked.second(210.0) == WARNING  # against 10 / (1 - 0.5)
    assert checked.second(1.4e5) == WARNING  # against 110 / (1 - 0.25)
    assert checked.second(1e9) == ERROR
    assert checked.step.item() == 4


@pytest.mark.parametrize("version", [Checked.first, Checked.second])
def test_an_error_can_stop_the_stream(npu, capfd, version):
    with refused("level 1 fault", FAULT):
        version(Checked(npu, detect=2), math.nan)
    assert version(Checked(npu, detect=3), 1.5) == NORMAL
    assert "1.5 is normal" in capfd.readouterr().err
    with refused("npuAsdDetect is 4"):
        version(Checked(npu, detect=4), 1.0)
