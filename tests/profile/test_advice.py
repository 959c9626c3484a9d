import pytest


@pytest.fixture(scope="module")
def kernels(shared_desk):
    return shared_desk.kernels(shared_desk.build("programs/tuning.asc", "tuning"))


def test_a_tuned_kernel_gets_none(kernels):
    assert kernels["tuned"]["advice"] == []
    assert kernels["tuned"]["bound"]["name"] == "V"


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("few_cores", {"idle-cores"}),
        ("one_buffer", {"no-double-buffering"}),
        ("small_tile", {"small-copies", "small-tiles"}),
        ("same_banks", {"bank-conflict"}),
        ("barrier", {"pipe-all"}),
        ("two_calls", {"unfused"}),
        ("scalars", {"scalar-loop"}),
        ("strided", {"narrow-rows"}),
    ],
)
def test_each_fault_costs_time_and_is_named_at_its_line(kernels, name, kinds):
    advice = kernels[name]["advice"]
    assert {each["kind"] for each in advice} == kinds
    assert {each["kind"] for each in advice if each["kind"] in each["text"].partition("//")[2]} == kinds
    assert kernels[name]["estimated_us"] > kernels["tuned"]["estimated_us"]


@pytest.mark.parametrize(("name", "kind"), [("uneven", "unbalanced-cores"), ("two_releases", "extra-flags")])
def test_other_advice(kernels, name, kind):
    assert any(each["kind"] == kind and kind in each["text"] for each in kernels[name]["advice"])
