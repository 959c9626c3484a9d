"""Deletes synchronisation calls from working kernels, and counts the real hazards that the checker reports.

A deletion is a real hazard if it changes the output or the status when some pipe is delayed.
Run with -s for the figures.
"""

from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from cases import CASES, Case
from mutants import GROUPS, LONE, Mutant, list_mutants, read_trace

RACES = {"pipe-race", "core-race"}
TOLERANCES = {"float16": 1e-3, "float32": 1e-5, "int32": 0}

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


class Verdict(NamedTuple):
    case: Case
    mutant: Mutant
    is_hazard: bool
    kinds: set

    @property
    def is_caught(self):
        """Where the flags still balance, only a race is the right report."""
        return bool(self.kinds if self.mutant.group == LONE else self.kinds & RACES)


def outcome(result):
    return result.returncode, result.stdout


def judge(lab, case):
    original = lab.run(case, MUTANT_TRACE="1")
    assert original.returncode == 0 and not lab.reports(case), case.name
    assert all(outcome(lab.run(case, UNCANNY_DELAY_PIPE=pipe)) == outcome(original) for pipe in case.pipes), case.name
    for mutant in list_mutants(read_trace(original.stderr.decode())):
        runs = (lab.run(case, MUTANT=mutant.variable, UNCANNY_DELAY_PIPE=pipe) for pipe in case.pipes)
        is_hazard = any(outcome(run) != outcome(original) for run in runs)
        yield Verdict(case, mutant, is_hazard, lab.reports(case, MUTANT=mutant.variable))


def print_table(verdicts):
    print(f"\n{len({v.case.kernel for v in verdicts})} kernels, in {len({v.case.name for v in verdicts})} builds")
    print(f"{'deleted':30}mutants  hazards  reported  reported, no hazard  kinds of the hazards' reports")
    for group in GROUPS:
        members = [v for v in verdicts if v.mutant.group == group]
        hazards = [v for v in members if v.is_hazard]
        caught = sum(v.is_caught for v in hazards)
        others = sum(bool(v.kinds) for v in members if not v.is_hazard)
        kinds = Counter(kind for v in hazards for kind in sorted(v.kinds))
        listed = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common())
        print(f"{group:30}{len(members):7}{len(hazards):9}{caught:10}{others:21}  {listed}")


def describe(lab, verdict):
    sites = "; ".join(lab.sites[site] for site in sorted(verdict.mutant.sites))
    return f"{verdict.case.name}, MUTANT='{verdict.mutant.variable}', reports {sorted(verdict.kinds)}: {sites}"


@pytest.fixture(scope="module")
def verdicts(lab):
    verdicts = [verdict for case in CASES for verdict in judge(lab, case)]
    print_table(verdicts)
    return verdicts


@each_case
def test_kernel_is_right(lab, case):
    result = lab.run(case)
    assert result.returncode == 0, result.stderr.decode()
    wanted = case.answer(*(values.astype(float) for values in case.make_inputs())).ravel()
    bound = (case.tolerance or TOLERANCES[case.out]) * np.abs(wanted).max()
    np.testing.assert_allclose(np.frombuffer(result.stdout, case.out), wanted, rtol=0, atol=bound)


@each_case
def test_kernel_is_clean_and_the_same_under_every_delay(lab, case):
    wanted = outcome(lab.run(case))
    for checked, pipe in product((False, True), ("", *case.pipes)):
        result = lab.run(case, checked, UNCANNY_DELAY_PIPE=pipe)
        assert outcome(result) == wanted, f"{pipe=} {checked=}\n{result.stderr.decode()}"


@pytest.mark.parametrize("group", GROUPS)
def test_hazards_are_reported(lab, verdicts, group):
    hazards = [v for v in verdicts if v.mutant.group == group and v.is_hazard]
    missed = [describe(lab, v) for v in hazards if not v.is_caught]
    print(*(f"\nmissed: {line}" for line in missed))
    assert hazards
    assert len(missed) <= 0.02 * len(hazards), "\n".join(missed)


def test_every_kernel_has_a_race_that_a_delay_shows(verdicts):
    shown = {v.case.kernel for v in verdicts if v.is_hazard and v.mutant.group != LONE}
    assert shown == {case.kernel for case in CASES}
