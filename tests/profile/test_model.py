"""Estimates against times worked out by hand from the published costs, for the 910B3."""

import pytest

ISSUE, LATENCY, CROSS_FLAG = 10, 24, 200
TILE = 16 << 10
MISS = 126 / 47
LOAD, RELOAD, STORE = 193 + TILE / 47, 193 + TILE / 126, 88 + TILE / 73
DIVIDE = 64 * 4 + LATENCY
MEMORY_RATE, L2_RATE = 1.6 * 2**40 / 1.8e9, 7e12 / 1.8e9  # bytes in a cycle


@pytest.fixture(scope="module")
def program(shared_desk):
    return shared_desk.build("programs/timings.asc", "timings")


@pytest.fixture(scope="module")
def kernels(shared_desk, program):
    return shared_desk.kernels(program)


@pytest.mark.parametrize(
    ("name", "cycles"),
    [
        ("one_load", ISSUE + LOAD),
        ("one_store", ISSUE + STORE),
        ("narrow_rows", ISSUE + 193 + 128 * 128 / 47),
        ("overlapped", ISSUE + LOAD),
        ("flagged", ISSUE + LOAD + DIVIDE),
        ("awaited_first", ISSUE + LOAD + DIVIDE),
        ("full_queue", 2 * ISSUE + ISSUE + 7 * DIVIDE + int(LOAD) + 39 * int(RELOAD)),
        ("read_back", ISSUE + DIVIDE + 10 + 193),
        ("one_wave", ISSUE + 10 * DIVIDE),
        ("three_waves", 3 * (ISSUE + 10 * DIVIDE)),
        ("relay", ISSUE + 10 * DIVIDE + CROSS_FLAG + ISSUE + 206 + MISS * TILE / 174),
    ],
)
def test_time(kernels, name, cycles):
    assert kernels[name]["estimated_cycles"] == pytest.approx(cycles, abs=2)


def test_cores_that_meet_wait_for_the_last(kernels):
    assert kernels["meeting"]["estimated_cycles"] == pytest.approx(20 * DIVIDE + CROSS_FLAG, abs=60)


@pytest.mark.parametrize(
    ("name", "in_a_repeat"),
    [("apart", 1), ("read_read", 2), ("same_source", 1), ("read_write", 1.125), ("stride_8", 4), ("stride_16", 8)],
)
def test_banks(kernels, name, in_a_repeat):
    assert kernels[f"banks_{name}"]["estimated_cycles"] == ISSUE + 64 * in_a_repeat + LATENCY


def test_cores_share_the_bandwidth_of_memory(kernels):
    kernel = kernels["streamed"]
    assert kernel["traffic_bytes"]["read_misses"] == 80 << 20
    assert kernel["estimated_cycles"] == pytest.approx((80 << 20) / MEMORY_RATE, rel=0.01)
    assert kernel["bound"]["name"] == "memory"


def test_l2_keeps_what_fits(kernels):
    cached, evicted = kernels["cached"], kernels["evicted"]
    assert (cached["traffic_bytes"]["read"], cached["traffic_bytes"]["read_misses"]) == (320 << 20, 10 << 20)
    assert 1 <= cached["estimated_cycles"] / ((320 << 20) / L2_RATE) < 1.12
    assert cached["bound"]["name"] == "L2"
    assert evicted["traffic_bytes"]["read_misses"] > 0.95 * (480 << 20)


def test_a_product(kernels):
    (kernel,) = (each for name, each in kernels.items() if name.startswith("gemm"))
    cycles = {}
    for line in kernel["lines"]:
        cycles[line["pipe"]] = cycles.get(line["pipe"], 0) + line["cycles"] * (not line["is_wait"])
    assert cycles["M"] == 4 * 23 + 128 * 256 * 256 / 16**3
    assert cycles["MTE1"] == (64 << 10) / 256 + (128 << 10) / 128
    # The operands begin at one address, so the second finds the first in L2.
    assert cycles["MTE2"] == pytest.approx(2 * 808 + (MISS * (128 << 10) + (64 << 10)) / 157, abs=2)
    assert cycles["FIX"] == pytest.approx(44 + (64 << 10) / 150, abs=1)
    assert kernel["roofline"]["units"][0]["operations"] == 2 * 128 * 256 * 256
    assert {name: use["peak"] >> 10 for name, use in kernel["memories"].items()} == {
        "L1": 384,
        "L0A": 32,
        "L0B": 64,
        "L0C": 128,
    }


def test_threads_change_nothing(shared_desk, program, kernels):
    assert shared_desk.kernels(program, UNCANNY_THREADS="1") == kernels


def test_the_chip_counts(shared_desk, program, kernels):
    slower = shared_desk.kernels(program, SOC_VERSION="Ascend910B4")
    assert slower["one_load"]["estimated_us"] == pytest.approx(kernels["one_load"]["estimated_us"] * 1800 / 1650)
    assert slower["streamed"]["estimated_us"] == pytest.approx(2 * kernels["streamed"]["estimated_us"], rel=0.01)


@pytest.mark.parametrize("example", ["flash_attention", "matmul_epilogue"])
def test_mix_kernels_take_as_long_as_their_busiest_pipe_at_least(desk, example):
    program = desk.build(f"../../examples/{example}.asc")
    kernels = desk.kernels(program)
    (kernel,) = kernels.values()
    assert all(0 < share < 1 for shares in kernel["pipes"].values() for share in shares.values())
    assert {"M", "MTE1", "FIX"} < kernel["pipes"]["cube"].keys()
    assert any(line["is_wait"] and line["share"] > 0.1 for line in kernel["lines"])
    assert desk.kernels(program, UNCANNY_THREADS="1") == kernels
