"""Attention's gradient, dropout and sinks, against autograd on the whole matrix of scores in float64."""

import math

import pytest
import torch
from cases import FLOATS, assert_close, refused
from test_attention import FAR, TRIANGLE, Problem, in_layout, scores_of


def packed(kept):
    bits = torch.nn.functional.pad(kept.flatten(), (0, -kept.numel() % 8)).view(-1, 8)
    return (bits * 2 ** torch.arange(8)).sum(1).to(torch.uint8)


def check(npu, cases, p, keep, has_sinks):
    dtype, layout, bias_type = p.query.dtype, cases.choice(["BSH", "SBH", "BSND", "BNSD"]), cases.randint(0, 1)
    bias = None if p.bias is None else cases.choice([p.bias, p.bias[:, :, :1]])
    sinks = cases.tensor([p.heads], torch.float32) if has_sinks else None
    given = [p.query, p.key, p.value, bias, sinks]
    q, k, v, b, s = leaves = [None if each is None else each.double().requires_grad_() for each in given]
    scale = abs(p.scale)
    scores = scores_of(q, k, scale) + (0 if b is None else b * scale**bias_type)
    scores = p.hide(scores, p.mode, [(p.queries, p.keys)])
    unseen = (scores == -math.inf).all(-1, keepdim=True).double()  # such a query attends to a sink alone
    sink = unseen.log() if s is None else s.view(-1, 1, 1).expand(unseen.shape)
    kept = torch.rand(scores.shape, generator=cases.generator) < keep
    weights = torch.cat([scores, sink], -1).softmax(-1)[..., :-1] * kept / (keep or 1)
    wanted = weights @ v.repeat_interleave(p.heads // p.key_heads, 1)
    feedback = cases.values(wanted.shape, dtype)
    wanted.backward(feedback.double())

    query, key, value, dy, out = (cases.laid_out(in_layout(t, layout)) for t in (*given[:3], feedback, p.out))
    peak, total = (cases.tensor([p.batches, p.heads, p.queries, 8], torch.float32) for _ in range(2))
    inputs = [query, key, value, bias, sinks]
    gradients = [None if each is None else cases.tensor(each.shape, each.dtype) for each in inputs]
    masks = [bias, packed(kept) if keep < 1 else None, None, p.mask]
    options = [scale, keep, p.before, p.after, p.heads, layout, 0, p.mode]
    forward, backward = [query, key, value, *masks], [query, key, value, dy, *masks, peak, total, None, out]
    if has_sinks:
        version, options = "V3", [sinks, None, None, None, *options, bias_type]
    else:
        version, options = ("", [None, *options]) if bias_type else ("V2", [None, None, None, *options, bias_type])
    npu.run(f"FlashAttentionScore{version}", *forward, *options, peak, total, None, out)
    npu.run(f"FlashAttentionScoreGrad{version}", *backward, *options, *gradients[: 4 + has_sinks])

    # The result is rounded before the gradient reads it, and in bfloat16 the weights may be too.
    ulps = 64 if dtype == torch.float32 else 3
    results = [in_layout(each, layout) for each in (wanted.detach(), q.grad, k.grad, v.grad)]
    results += [None if each is None else each.grad for each in leaves[3:]]
    noise = math.sqrt(p.value.shape[3] * p.heads * p.queries) / 8
    for got, exact in zip([out, *gradients], results, strict=True):
        if got is not None and got.numel():
            size = max(float(exact.abs().max()), 1 if got is out else max(1, scale) * noise, 1)
            assert_close(got.to(dtype), exact, ulps, size * (4 if got is gradients[4] else 1))


@pytest.mark.parametrize("dtype", FLOATS)
def test_attention_gradient(npu, cases, dtype):
    for _ in range(24):
        p = Problem(cases, dtype, cases.choice([0, 1, 2, 4, 17, 33, 70]), least_width=1)
        if p.batches * p.heads * p.queries * p.keys < 150_000:
            check(npu, cases, p, cases.choice([1.0, 1.0, 1.0, 0.9, 0.9, 0.5, 0.0]), cases.random() < 0.3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_long_causal_gradient_of_few_heads(npu, cases, dtype):
    p = Problem(cases, dtype, 0)
    p.batches, p.heads, p.key_heads, p.queries, p.keys = 1, 2, 1, 300, 300
    p.mode, p.mask, p.bias, p.scale = 2, TRIANGLE, None, 0.125
    p.query, p.key, p.value, p.out = (cases.values([1, heads, 300, 64], dtype) for heads in (2, 1, 1, 2))
    check(npu, cases, p, 0.9, has_sinks=False)


def test_training_refuses(npu):
    x = torch.zeros(1, 1, 4, 8)

    def call(keep=1.0, kept=None, mode=0, bias_type=1, dy=x, dk=x):
        options = (1.0, keep, FAR, FAR, 1, "BNSD", 0, mode, bias_type)
        saved = (x, x, None, x, None, None, None)
        outputs = (x.clone(), dk.clone(), x.clone(), None)
        npu.FlashAttentionScoreGradV2(x, x, x, dy, None, kept, None, None, *saved, *options, *outputs)

    for words, given in {
        "sparseMode is 7": {"mode": 7},
        "pseType is 4": {"bias_type": 4},
        "needs dropMask": {"keep": 0.9},
        "keepProb is 1.5": {"keep": 1.5},
        "dropMask has 1 bytes": {"keep": 0.9, "kept": torch.zeros(1, dtype=torch.uint8)},
        "dy has the shape": {"dy": x[..., :4]},
        "dkOut is FLOAT16": {"dk": x.half()},
    }.items():
        with refused(words):
            call(**given)
