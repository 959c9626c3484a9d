"""Runs an operator's cases on one chip with one set of dtypes, and shrinks one that fails."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from uncanny.sweep import judgement, shapes
from uncanny.sweep.cases import Cases, Setting, Skipped
from uncanny.sweep.device import TIMEOUT, Device, Problem
from uncanny.sweep.shapes import Shape

# More would seldom tell anything new, and each may cost a process.
MOST_FAILURES = 5
SHRINKING_SECONDS = 60


class Failed(NamedTuple):
    shape: Shape
    problem: Problem


@dataclass
class Sweep:
    cases: Cases
    device: Device
    setting: Setting
    tolerances: dict[str, float]
    passed: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by the reason
    failures: list[Failed] = field(default_factory=list)

    def run(self, all_shapes: list[Shape], show_progress: Callable[[str], None]) -> None:
        for number, shape in enumerate(all_shapes, 1):
            show_progress(f"{number} of {len(all_shapes)}: {list(shape)}")
            try:
                problem = self._problem_at(shape)
            except Skipped as reason:
                self.skipped[str(reason)] += 1
                continue
            if problem is None:
                self.passed += 1
                continue
            self.failures.append(Failed(shape, problem))
            if len(self.failures) == MOST_FAILURES or problem.kind == TIMEOUT:
                return

    def shrunk(self, failed: Failed, show_progress: Callable[[str], None]) -> Failed:
        end, tried = time.monotonic() + SHRINKING_SECONDS, {failed.shape}
        while time.monotonic() < end:
            shape = next(
                (each for each in shapes.smaller(failed.shape, self.cases.rank is None) if each not in tried), None
            )
            if shape is None:
                break
            tried.add(shape)
            show_progress(f"shrinking {list(failed.shape)}: {list(shape)}")
            try:
                problem = self._problem_at(shape)
            except Skipped:
                continue
            if problem and problem.kind == failed.problem.kind:
                failed = Failed(shape, problem)
        return failed

    def _problem_at(self, shape: Shape) -> Problem | None:
        case = self.cases.make(shape, self.setting)
        outcome = self.device.run(case.request)
        return outcome if isinstance(outcome, Problem) else judgement.problem_in(case, outcome, self.tolerances)
