"""HCCL among the devices of one process. tests/collectives has the cases that need several."""

import ctypes
import functools
import itertools
import math

import pytest
import torch
from cases import assert_close, refused, wide
from client import Call, Handle
from ranks import HCCL_DTYPES

SUM, PRODUCT, MAXIMUM, MINIMUM = range(4)
REDUCTIONS = {SUM: torch.sum, PRODUCT: torch.prod, MAXIMUM: torch.amax, MINIMUM: torch.amin}
REDUCIBLE = [torch.int8, torch.int16, torch.int32, torch.int64, torch.float16, torch.bfloat16, torch.float32]
BAD_PARAMETER, NULL_POINTER, NOT_SUPPORTED, PEER_FAILED = 1, 2, 5, 507049
SIZES = [1, 2, 3, 4]


class Item(ctypes.Structure):
    _fields_ = (
        ("receives", ctypes.c_int),
        ("data", Handle),
        ("count", ctypes.c_uint64),
        ("dtype", ctypes.c_int),
        ("peer", ctypes.c_uint32),
    )


def some_count(cases):
    """At times several steps of a reduction."""
    return cases.choice([0, 1, 7, 64, 1031, 8193, 40_001, 300_007])


def some_reduction(cases):
    dtype = cases.choice(REDUCIBLE)
    return dtype, cases.choice([SUM, MAXIMUM, MINIMUM] + [PRODUCT] * (dtype not in (torch.int16, torch.bfloat16)))


def assert_reduced(got, parts, op):
    stacked = wide(torch.stack(parts))
    largest = float(stacked.nan_to_num(0, 0, 0).abs().max()) if stacked.numel() and got.dtype == torch.float32 else 1e-3
    assert_close(got, REDUCTIONS[op](stacked, 0), scale=largest)


def scattered(cases, counts):
    """Where parts of those lengths lie: in any order, with gaps. And the length of the whole."""
    offsets, end = [0] * len(counts), 0
    for part in cases.sample(range(len(counts)), len(counts)):
        offsets[part] = end + cases.choice([0, 0, 5])
        end = offsets[part] + counts[part]
    return offsets, end


@pytest.fixture(params=["in shared memory", "on UCC"])
def group_of(group_of, request):
    return functools.partial(group_of, on_ucc=request.param == "on UCC")


@pytest.mark.parametrize("size", SIZES)
def test_all_reduce_and_reduce(group_of, cases, size):
    def check(count, dtype, op, root, in_place):
        parts = [cases.values([count], dtype, special=op != PRODUCT) for _ in range(size)]

        def work(rank):
            own, at_root = parts[rank.number].clone(), torch.zeros(count, dtype=dtype)
            out = own if in_place else torch.empty_like(own)
            rank.hccl("Reduce", own, at_root, count, dtype, op, root)
            rank.hccl("AllReduce", own, out, count, dtype, op)
            return out, at_root

        results = group_of(size).each(work)
        assert_reduced(results[0][0], parts, op)
        for number, (out, at_root) in enumerate(results):
            assert_close(out, results[0][0], ulps=0)
            assert_close(at_root, out if number == root else torch.zeros_like(out), ulps=0)

    for _ in range(12):
        check(some_count(cases), *some_reduction(cases), cases.randrange(size), cases.random() < 0.5)


@pytest.mark.parametrize("size", SIZES)
def test_reduce_scatter_and_all_gather(group_of, cases, size):
    def check(counts, dtype, op, is_even):
        offsets, length = (
            ([n * counts[0] for n in range(size)], size * counts[0]) if is_even else scattered(cases, counts)
        )
        wholes = [cases.values([length], dtype) for _ in range(size)]

        def work(rank):
            whole, count = wholes[rank.number].clone(), counts[rank.number]
            own = whole.narrow(0, offsets[rank.number], count)
            if is_even:
                rank.hccl("ReduceScatter", whole, own, count, dtype, op)
                rank.hccl("AllGather", own, whole, count, dtype)
            else:
                own = own.clone()
                rank.hccl("ReduceScatterV", whole, counts, offsets, own, count, dtype, op)
                rank.hccl("AllGatherV", own, count, whole, counts, offsets, dtype)
            return whole

        for whole, (offset, count) in itertools.product(group_of(size).each(work), zip(offsets, counts, strict=True)):
            assert_reduced(whole.narrow(0, offset, count), [each.narrow(0, offset, count) for each in wholes], op)

    for _ in range(3):
        check([some_count(cases)] * size, *some_reduction(cases), is_even=True)
        check([some_count(cases) for _ in range(size)], *some_reduction(cases), is_even=False)


@pytest.mark.parametrize("size", SIZES)
def test_broadcast_and_scatter(group_of, cases, size):
    def check(count, dtype, root):
        whole = cases.values([size, count], dtype)

        def work(rank):
            is_root = rank.number == root
            copy, part = whole.clone() if is_root else torch.zeros_like(whole), torch.zeros(count, dtype=dtype)
            rank.hccl("Scatter", copy if is_root else None, part, count, dtype, root)
            rank.hccl("Barrier")
            rank.hccl("Broadcast", copy, size * count, dtype, root)
            assert torch.equal(copy, whole) and torch.equal(part, whole[rank.number])

        group_of(size).each(work)

    for _ in range(4):
        check(some_count(cases), cases.choice(list(HCCL_DTYPES)), cases.randrange(size))


@pytest.mark.parametrize("size", SIZES)
def test_all_to_all(group_of, cases, size):
    def check(dtype):
        counts = [[some_count(cases) // 4 for _ in range(size)] for _ in range(size)]
        parts = [[cases.values([count], dtype) for count in row] for row in counts]
        columns = [list(column) for column in zip(*counts, strict=True)]
        places = [scattered(cases, column) for column in columns]

        def work(rank):
            own, (offsets, length) = rank.number, places[rank.number]
            sent, wanted = torch.cat(parts[own]), [row[own] for row in parts]
            got, starts = torch.zeros(length, dtype=dtype), [0, *itertools.accumulate(counts[own])][:-1]
            rank.hccl("AlltoAllV", sent, counts[own], starts, dtype, got, columns[own], offsets, dtype)
            assert all(
                torch.equal(got.narrow(0, at, len(part)), part) for at, part in zip(offsets, wanted, strict=True)
            )
            got = torch.zeros(sum(columns[own]), dtype=dtype)
            rank.hccl("AlltoAllVC", sent, list(itertools.chain(*counts)), dtype, got, dtype)
            assert torch.equal(got, torch.cat(wanted))

        group_of(size).each(work)

    for _ in range(3):
        check(cases.choice(list(HCCL_DTYPES)))


@pytest.mark.parametrize("shift", [0, 3, 70_000])
def test_buffers_may_overlap(group_of, cases, shift):
    count = 200_000
    wholes = cases.values([3, 3, count], torch.int32)

    def work(rank):
        memory = torch.zeros(3 * count + shift, dtype=torch.int32)
        sent, received = memory[: 3 * count], memory[shift:]
        sent.copy_(wholes[rank.number].flatten())
        rank.hccl("AlltoAll", sent, count, torch.int32, received, count, torch.int32)
        assert torch.equal(received, wholes[:, rank.number].flatten())
        sent.copy_(wholes[rank.number].flatten())
        rank.hccl("AllReduce", sent, received, 3 * count, torch.int32, SUM)
        assert torch.equal(received, wholes.sum(0, dtype=torch.int32).flatten())

    group_of(3).each(work)


@pytest.mark.parametrize("in_place", [False, True])
def test_all_to_all_v_may_leave_room_unused(group_of, in_place):
    def work(rank):
        sent = torch.arange(8) + 10 * rank.number
        got = sent if in_place else sent.clone()
        rank.hccl("AlltoAllV", sent, [1, 2], [0, 1], torch.int64, got, [4, 4], [0, 4], torch.int64)
        return got.tolist()

    assert group_of(2).each(work) == [[0, 1, 2, 3, 10, 5, 6, 7], [1, 2, 12, 13, 11, 12, 16, 17]]


def test_short_floats_are_rounded_once(group_of):
    def work(rank):
        value = torch.tensor([[256.0, 1, 1, 2][rank.number]], dtype=torch.bfloat16)
        rank.hccl("AllReduce", value, value, 1, torch.bfloat16, SUM)
        return value.item()

    assert group_of(4).each(work) == [260] * 4


def test_a_send_goes_down_a_chain(group_of, cases):
    message = cases.values([500_001], torch.float16)

    def work(rank):
        held = message.clone() if rank.number == 2 else torch.zeros_like(message)
        if rank.number < 2:
            rank.hccl("Recv", held, len(held), held.dtype, rank.number + 1)
        if rank.number > 0:
            rank.hccl("Send", held, len(held), held.dtype, rank.number - 1)
        assert torch.equal(held, message)

    group_of(3).each(work)


@pytest.mark.parametrize("size", [1, 2, 4])
@pytest.mark.parametrize("is_group", [False, True])
def test_a_batch_may_send_before_it_receives(group_of, cases, size, is_group):
    sent = [[cases.values([count], torch.int64) for count in (100_003, 0, 5)] for _ in range(size)]

    def work(rank):
        after, before = (rank.number + 1) % size, (rank.number - 1) % size
        got = [torch.zeros_like(each) for each in sent[before]]
        listed = [(0, each.clone(), after) for each in sent[rank.number]] + [(1, each, before) for each in got]
        with Call(rank) as call:
            items = [Item(way, rank.pointer(call, data), len(data), 5, peer) for way, data, peer in listed]
            if is_group:
                rank.check("HcclGroupStart")
                for item in items:
                    arguments = (Handle(item.data), ctypes.c_uint64(item.count), 5, item.peer, rank.comm, rank.stream)
                    rank.check("HcclRecv" if item.receives else "HcclSend", *arguments)
                rank.check("HcclGroupEnd")
            else:
                rank.check("HcclBatchSendRecv", (Item * 6)(*items), 6, rank.comm, rank.stream)
            rank.check("aclrtSynchronizeStream", rank.stream)
            call.bring_back()
        assert all(map(torch.equal, got, sent[before]))

    group_of(size).each(work)


def test_calls_on_two_streams_pair_in_the_order_that_they_were_made(group_of):
    def work(rank):
        other, values = Handle(), [torch.full([9], 10.0**power) for power in range(4)]
        rank.check("aclrtCreateStream", ctypes.byref(other))
        with Call(rank) as call:
            pointers = [rank.pointer(call, value) for value in values]
            for data, stream in zip(pointers, [rank.stream, other] * 2, strict=True):
                rank.check("HcclAllReduce", data, data, ctypes.c_uint64(9), 4, SUM, rank.comm, stream)
            for stream in [rank.stream, other][:: 1 if rank.number else -1]:
                rank.check("aclrtSynchronizeStream", stream)
            call.bring_back()
        rank.check("aclrtDestroyStream", other)
        return [value[0].item() for value in values]

    assert group_of(2).each(work) == [[2, 20, 200, 2000]] * 2


def test_a_captured_collective_runs_at_each_replay(group_of):
    def work(rank):
        value, graph = torch.ones(5), Handle()
        with Call(rank) as call:
            data = rank.pointer(call, value)
            rank.check("aclmdlRICaptureBegin", rank.stream, 2)
            rank.check("HcclAllReduce", data, data, ctypes.c_uint64(5), 4, SUM, rank.comm, rank.stream)
            rank.check("aclmdlRICaptureEnd", rank.stream, ctypes.byref(graph))
            for _ in range(3):
                rank.check("aclmdlRIExecuteAsync", graph, rank.stream)
            rank.check("aclrtSynchronizeStream", rank.stream)
            rank.check("aclmdlRIDestroy", graph)
            call.bring_back()
        return value.tolist()

    assert group_of(2).each(work) == [[8] * 5] * 2


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (("AllReduce", 7, torch.float32, SUM), r"in AllReduce, rank \d sends \d elements, but rank \d expects \d"),
        (("AllReduce", 8, torch.int32, SUM), "rank 2 calls AllReduce of INT32 by sum"),
        (("AllReduce", 8, torch.float32, MAXIMUM), "rank 2 calls AllReduce of FLOAT by maximum"),
        (("Reduce", 8, torch.float32, SUM, 1), "rank 2 calls Reduce of FLOAT by sum with root 1"),
    ],
)
def test_a_mismatch_fails_on_every_rank_and_writes_nothing(group_of, odd, words):
    def work(rank):
        name, *rest = odd if rank.number == 2 else ("AllReduce", 8, torch.float32, SUM)
        with Call(rank) as call:
            data, out = (call.address_of(torch.full([8], value)) for value in (1.0, math.pi))
            for _ in range(2):
                rank.check(
                    f"Hccl{name}", data, out, *(rank.argument(call, each) for each in rest), rank.comm, rank.stream
                )
                with refused(words, PEER_FAILED):
                    rank.check("aclrtSynchronizeStream", rank.stream)
            call.bring_back()
        result = ctypes.c_int()
        rank.check("HcclGetCommAsyncError", rank.comm, ctypes.byref(result))
        assert result.value == 21

    with group_of(3, own=True) as ranks:
        ranks.each(work)


def test_a_message_of_another_length_fails_at_both_ends(group_of):
    def work(rank):
        with refused("rank 0 sends 4 elements, but rank 1 expects 5", PEER_FAILED):
            rank.hccl(["Send", "Recv"][rank.number], torch.ones(8), 4 + rank.number, torch.float32, 1 - rank.number)

    with group_of(2, own=True) as ranks:
        ranks.each(work)


def test_refusals(group_of):
    def work(rank):
        x = torch.ones(8)
        for status, words, name, *arguments in [
            (NOT_SUPPORTED, "does not reduce DOUBLE", "AllReduce", x, x, 4, torch.float64, SUM),
            (NOT_SUPPORTED, "no product of BFLOAT16", "AllReduce", x, x, 4, torch.bfloat16, PRODUCT),
            (NOT_SUPPORTED, "op is 4", "AllReduce", x, x, 4, x.dtype, 4),
            (NOT_SUPPORTED, "data type 99", "Broadcast", x, 4, 99, 0),
            (NULL_POINTER, "is null", "AllReduce", None, x, 4, x.dtype, SUM),
            (BAD_PARAMETER, "recvBuf", "AllGather", torch.ones(900), x, 900, x.dtype),
            (BAD_PARAMETER, "too many", "AllGather", x, x, 2**63, x.dtype),
            (BAD_PARAMETER, "not device memory", "Broadcast", Handle(x.data_ptr()), 4, x.dtype, 0),
            (BAD_PARAMETER, "root is 2, of 2 ranks", "Broadcast", x, 4, x.dtype, 2),
            (BAD_PARAMETER, "peer is rank 7", "Send", x, 4, x.dtype, 7),
            (BAD_PARAMETER, "the caller itself", "Recv", x, 4, x.dtype, rank.number),
        ]:
            with refused(words, status):
                rank.hccl(name, *arguments)
        with refused("no communicator", BAD_PARAMETER):
            rank.check("HcclBarrier", rank.stream, rank.stream)
        rank.hccl("Barrier")

    group_of(2).each(work)
