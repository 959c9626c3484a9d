"""UNCANNY_DELAY_PIPE, on which the mutation test's idea of a hazard rests."""

import numpy as np
import pytest
from cases import CASES, MIX
from mutants import ANY

CASE_NAMED = {case.name: case for case in CASES}


def without(lab, *calls):
    """The mutant that lacks every call whose text holds one of these."""
    sites = [site for site, text in enumerate(lab.sites) if any(call in text for call in calls)]
    assert sites
    return " ".join(f"{site} {ANY} {ANY}" for site in sites)


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("add_single_buffer", "MTE2_V"),
        ("add_single_buffer", "V_MTE2"),
        ("add_single_buffer", "V_MTE3"),
        ("add_single_buffer", "MTE3_V"),
        ("product_ping_pong", "MTE2_MTE1"),
        ("product_ping_pong", "MTE1_MTE2"),
        ("product_ping_pong", "MTE1_M"),
        ("product_ping_pong", "M_MTE1"),
        ("product_ping_pong", "M_FIX"),
        ("product_ping_pong", "FIX_M"),
        ("softmax_rows-no-auto-sync", "V_S"),
        ("running_sums-no-auto-sync", "MTE2_S"),
        ("running_sums-no-auto-sync", "MTE3_S"),
    ],
)
def test_a_missing_flag_shows_only_when_its_setter_is_late(lab, name, event):
    case, mutant = CASE_NAMED[name], without(lab, f"<{event}>")
    right = lab.run(case).stdout
    assert lab.run(case, MUTANT=mutant).stdout == right
    late = lab.run(case, MUTANT=mutant, UNCANNY_DELAY_PIPE=event.split("_")[0])
    assert late.returncode == 0 and late.stdout != right


def test_a_late_store_takes_the_next_tiles_sum(lab):
    case = CASE_NAMED["add_single_buffer"]
    sums = np.add(*case.make_inputs())
    late = lab.run(case, MUTANT=without(lab, "<MTE3_V>"), UNCANNY_DELAY_PIPE="MTE3")
    got = np.frombuffer(late.stdout, case.out).reshape(sums.shape)
    np.testing.assert_array_equal(got, np.broadcast_to(sums[:, -1:], sums.shape))


@pytest.mark.parametrize("name", ["softmax_rows", "embedding_lookup", "histograms", "running_sums"])
def test_auto_sync_stands_in_for_the_scalar_units_flags(lab, name):
    case, mutant = CASE_NAMED[name], without(lab, "_S>", "<S_")
    right = lab.run(case).stdout
    for pipe in case.pipes:
        assert lab.run(case, MUTANT=mutant, UNCANNY_DELAY_PIPE=pipe).stdout == right, pipe
    assert not lab.reports(case, MUTANT=mutant)


@pytest.mark.parametrize("pipe", MIX)
def test_a_deadlock_is_still_found(lab, pipe):
    result = lab.run(CASE_NAMED["exp_in_place"], MUTANT=without(lab, "SetFlag<MTE2_V>"), UNCANNY_DELAY_PIPE=pipe)
    assert result.returncode == 3
    assert b"507034" in result.stderr and b"flag MTE2_V" in result.stderr


@pytest.mark.parametrize("name", ["S", "ALL", "mte2", "V,M"])
def test_an_unknown_pipe_is_refused(lab, name):
    result = lab.run(CASE_NAMED["exp_in_place"], UNCANNY_DELAY_PIPE=name)
    assert f"UNCANNY_DELAY_PIPE is '{name}'".encode() in result.stderr
