"""The two ends of a model whose attention and experts run on different devices."""

import ctypes
import struct
import threading

import pytest
import torch
from cases import FAULT, NOT_IMPLEMENTED, assert_close, refused
from client import Call
from test_moe_rows import numbers

SESSIONS, BATCHES, TOKENS, CHOICES, WIDTH, PITCH, EXPERTS = 4, 3, 5, 3, 40, 512, 7
PAIRS, STRAY = TOKENS * CHOICES, 2**31 - 1
RUNS, ATTENTION, ATTENTION_BATCH, FFN, FFN_BATCH, LISTS, LISTED = 128, 256, 288, 384, 416, 512, 576


@pytest.fixture
def windows(npu):
    """Device memory that outlasts a call."""
    with Call(npu) as call:
        yield call


def context_of(windows, *areas):
    context = bytearray(1024)
    struct.pack_into("6I", context, 0, SESSIONS, BATCHES, TOKENS, CHOICES, EXPERTS, PITCH)
    struct.pack_into("i", context, RUNS, 1)
    for offset, tensors in areas:
        for i, tensor in enumerate(tensors):
            struct.pack_into("2Q", context, offset + 16 * i, windows.address_of(tensor).value, tensor.nbytes)
    return torch.frombuffer(context, dtype=torch.int8)


def word(context, offset):
    return context.view(torch.int32)[offset // 4]


def copy(npu, to, source, size, kind):
    npu.check("aclrtMemcpy", to, ctypes.c_size_t(size), source, ctypes.c_size_t(size), kind)


def on_device(npu, windows, tensor):
    now = torch.empty_like(tensor)
    copy(npu, ctypes.c_void_p(now.data_ptr()), windows.address_of(tensor), now.nbytes, kind=2)
    return now


@pytest.mark.parametrize(("dtype", "waits"), [(torch.float16, 0), (torch.bfloat16, 1)])
def test_results_arrive_and_are_combined(npu, cases, windows, dtype, waits):
    flags, rows = torch.ones(BATCHES, PAIRS).int(), cases.values([BATCHES, TOKENS, CHOICES, WIDTH], dtype)
    context = context_of(windows, (ATTENTION, [flags, rows]))
    word(context, ATTENTION_BATCH).fill_(BATCHES - 1)
    for batch in range(BATCHES):
        if not waits:
            npu.InplaceAttentionWorkerScheduler(context)
        scales, y = cases.tensor([TOKENS, CHOICES - 1], torch.float32), cases.tensor([TOKENS, WIDTH], dtype)
        layer, next_layer = torch.tensor([[7], [0]]).int()
        npu.AttentionWorkerCombine(context, scales, layer, WIDTH, 0, waits, y, next_layer)
        assert_close(y, (rows[batch, :, :-1] * scales[..., None].double()).sum(1) + rows[batch, :, -1], scale=1e-2)
        assert (next_layer, word(context, ATTENTION_BATCH)) == (8, batch)
        assert on_device(npu, windows, flags).sum(1).tolist() == [PAIRS * (i > batch) for i in range(BATCHES)]


def test_the_wait_ends_with_the_last_flag_or_a_stop(npu, windows):
    flags = torch.ones(BATCHES, PAIRS).int()
    flags[1, -1] = 0
    context = context_of(windows, (ATTENTION, [flags]))

    def send():
        npu.check("aclrtSetDevice", 0)
        last = ctypes.c_void_p(windows.address_of(flags).value + 4 * (2 * PAIRS - 1))
        copy(npu, last, ctypes.byref(ctypes.c_int32(1)), 4, kind=1)

    word(context, RUNS).fill_(0)
    npu.InplaceAttentionWorkerScheduler(context)
    assert word(context, ATTENTION_BATCH) == 0
    word(context, RUNS).fill_(1)
    sender = threading.Timer(0.02, send)
    sender.start()
    npu.InplaceAttentionWorkerScheduler(context)
    assert not on_device(npu, windows, flags)[1].any()
    assert word(context, ATTENTION_BATCH) == 1
    sender.join()


def batch(npu, context, dtype, waits, sessions=SESSIONS):
    count = sessions * PAIRS
    y, groups = torch.zeros(count, WIDTH, dtype=dtype), torch.zeros(EXPERTS, 2, dtype=torch.int64)
    origins, scales, total = torch.zeros(4, count).int(), torch.zeros(count), torch.zeros(1, dtype=torch.int64)
    options = EXPERTS, [sessions, TOKENS, CHOICES, WIDTH], [torch.float16, torch.bfloat16, torch.int8].index(dtype)
    npu.FfnWorkerBatching(context, *options, waits, 0, y, groups, *origins, scales, total)
    return y[:total], groups, origins[:, :total], scales[:total]


def ffn_side(cases, windows, dtype):
    heads = numbers(cases, 0, EXPERTS + 1, [SESSIONS, BATCHES, 2 + PAIRS]).contiguous().clone()
    heads[heads == EXPERTS] = STRAY
    heads[..., 0] = torch.tensor([[1, 1, 1], [0, 1, 1], [0, 1, 1], [1, 0, 1]])
    window = cases.values([SESSIONS, BATCHES, TOKENS, CHOICES, PITCH // dtype.itemsize], dtype)
    lists = [torch.zeros(SESSIONS, length).int() for length in (1, 1, 1, PAIRS)]
    return context_of(windows, (FFN, [heads, window]), (LISTS, lists)), heads, window, lists


@pytest.mark.parametrize(
    ("dtype", "group", "sessions", "micro_batch"),
    [
        (torch.float16, 1, [0, 3], 0),
        (torch.bfloat16, 2, [0, 1], 1),
        (torch.int8, 4, [0, 1, 2, 3], 2),
        (torch.int8, None, [0, 1, 2, 3], 2),
    ],
)
def test_sessions_arrive_and_are_batched(npu, cases, windows, dtype, group, sessions, micro_batch):
    context, heads, window, lists = ffn_side(cases, windows, dtype)
    if group:
        npu.InplaceFfnWorkerScheduler(context, group, 0)
        assert word(context, LISTED) == len(sessions)
        assert_close(on_device(npu, windows, lists[0])[: len(sessions), 0], heads[sessions, micro_batch, 1])
    y, groups, origins, scales = batch(npu, context, dtype, waits=group is None)
    arrived = [(s, micro_batch, t, c) for s in sessions for t in range(TOKENS) for c in range(CHOICES)]
    ids = heads[sessions, micro_batch, 2:].flatten()
    wanted = torch.tensor(arrived)[ids.argsort(stable=True)[: (ids != STRAY).sum()]].t()
    assert_close(origins, wanted)
    assert_close(y, window[tuple(wanted)][:, :WIDTH], ulps=0)
    listed = torch.stack(ids[ids != STRAY].long().unique(return_counts=True), 1)
    assert_close(groups, torch.cat([listed, torch.zeros(EXPERTS - len(listed), 2)]))
    if dtype == torch.int8:
        assert_close(scales.view(dtype), window[tuple(wanted)][:, WIDTH : WIDTH + 4].flatten())
    assert word(context, FFN_BATCH) == (micro_batch + 1) % BATCHES
    heads[sessions, micro_batch, 0], heads[sessions, micro_batch, 2:] = 0, STRAY
    assert_close(on_device(npu, windows, heads), heads)


def test_faults_and_refusals(npu, cases, windows):
    context, *_ = ffn_side(cases, windows, torch.float16)
    with refused("positive multiple of 3", FAULT):
        npu.InplaceFfnWorkerScheduler(context, 3, 0)
    with refused("syncGroupSize is 0"):
        npu.InplaceFfnWorkerScheduler(context, 0, 0)
    with refused("executeMode of 1", NOT_IMPLEMENTED):
        npu.InplaceFfnWorkerScheduler(context, 1, 1)
    with refused("has the shape"):
        npu.InplaceAttentionWorkerScheduler(context[:512])
    with refused("tokenInfoBuf has 0 bytes", FAULT):
        npu.InplaceAttentionWorkerScheduler(context)
    with refused("more sessions than the 2", FAULT):
        batch(npu, context, torch.float16, waits=True, sessions=2)
    for words, offset, value in [
        ("has 0 micro-batches", 4, 0),
        ("tokenInfoBuf has", 0, 9),
        ("tokenInfoBuf is at .* not all device memory", FFN + 4, 0),
        ("tokens of 8 bytes", 20, 8),
        ("tokenDataBuf has 8 bytes", FFN + 24, 8),
    ]:
        wrong = ffn_side(cases, windows, torch.float16)[0]
        word(wrong, offset).fill_(value)
        with refused(words, FAULT):
            batch(npu, wrong, torch.float16, waits=True)
