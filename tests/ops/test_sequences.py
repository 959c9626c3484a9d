"""Recurrent networks and CTC, against PyTorch's own in float64."""

import math

import pytest
import torch
from cases import FAULT, NOT_IMPLEMENTED, assert_close, refused
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("is_lstm", [True, False])
def test_recurrent_networks(npu, cases, dtype, is_lstm):
    ulps = 32 if dtype == torch.float32 else 4
    shapes = [[cases.choice(each) for each in ([1, 2, 5], [1, 3, 10], [1, 7], [1, 5, 19])] for _ in range(8)]
    for steps, batch, features, width in [*shapes, [3, 18, 7, 64]]:
        layers, directions = cases.randint(1, 3), cases.randint(1, 2)
        has_biases, is_packed, trains = (cases.random() < chance for chance in (0.7, 0.4, 0.8))
        batch_first = not is_packed and cases.random() < 0.5
        kind = torch.nn.LSTM if is_lstm else torch.nn.GRU
        model = kind(features, width, layers, has_biases, bidirectional=directions == 2, dtype=torch.float64)
        params = [cases.laid_out(cases.values(each.shape, dtype) / math.sqrt(width + 4)) for each in model.parameters()]
        model.load_state_dict(dict(zip(model.state_dict(), params, strict=True)))
        x = cases.values([steps, batch, features], dtype)
        first = [cases.tensor([layers * directions, batch, width], dtype) for _ in range(1 + is_lstm)]
        leaves = [each.double().requires_grad_() for each in (x, *first)]
        lengths = sorted([steps, *(cases.randint(1, steps) if is_packed else steps for _ in range(batch - 1))])[::-1]
        packed = pack_padded_sequence(leaves[0], lengths)
        y, last = model(packed, tuple(leaves[1:]) if is_lstm else leaves[1])
        wanted = [pad_packed_sequence(y)[0], *(last if is_lstm else [last])]
        feedback = [cases.values(each.shape, dtype) for each in wanted]
        slopes = list(torch.autograd.grad(wanted, [*leaves, *model.parameters()], [each.double() for each in feedback]))
        if batch_first:
            x, wanted[0], feedback[0], slopes[0] = (t.transpose(0, 1) for t in (x, wanted[0], feedback[0], slopes[0]))
        if is_packed:
            x, slopes[0] = x.flatten(0, 1), slopes[0].flatten(0, 1)

        x, feedback = cases.laid_out(x), [cases.laid_out(each) for each in feedback]
        results, gradients = ([cases.tensor(each.shape, dtype) for each in group] for group in (wanted, slopes))
        saved = [
            [cases.tensor([steps, batch, width], dtype) for _ in range(layers * directions)] if trains else None
            for _ in range(7 if is_lstm else 5)
        ]
        sizes, layout = [packed.batch_sizes if is_packed else None, has_biases, layers], [directions == 2, batch_first]
        hx = first if is_lstm else first[0]
        npu.run("LSTM" if is_lstm else "GRU", x, params, hx, *sizes, 0.0, trains, *layout, *results, *saved)
        for got, exact in zip(results, wanted, strict=True):
            assert_close(got, exact.detach(), ulps, 1)
        if not trains:
            continue
        outs = [*gradients[: len(leaves)], gradients[len(leaves) :]]
        if is_lstm:
            npu.LstmBackward(x, hx, params, *feedback, *saved, *sizes, 0.0, True, *layout, None, *outs)
        else:
            npu.GRUBackward(x, params, hx, *feedback, *saved, *sizes, *layout, *outs)
        for got, exact in zip(gradients, slopes, strict=True):
            assert_close(got, exact, ulps, max(1, float(exact.abs().max())))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_fused_lstm_cell(npu, cases, dtype):
    for batch, width in [(0, 3), (1, 1), (3, 17), (70, 64)]:
        from_input, from_state, saved, of_gates = (cases.tensor([batch, 4 * width], dtype) for _ in range(4))
        cx, hy, cy, dh, dc, of_cx = (cases.tensor([batch, width], dtype) for _ in range(6))
        bias, other_bias, of_bias = (cases.tensor([4 * width], dtype) for _ in range(3))
        sums, earlier = (
            (from_input.double() + from_state + bias + other_bias).requires_grad_(),
            cx.double().requires_grad_(),
        )
        i, f, g, o = sums.view(batch, 4, width).unbind(1)
        c = f.sigmoid() * earlier + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        slopes = torch.autograd.grad([h, c], [sums, earlier], [dh.double(), dc.double()])
        npu.ThnnFusedLstmCell(from_input, from_state, cx, bias, other_bias, hy, cy, saved)
        npu.ThnnFusedLstmCellBackward(dh, dc, cx, cy, saved, True, of_gates, of_cx, of_bias)
        for got, exact in zip([hy, cy, of_gates, of_cx], [h, c, *slopes], strict=True):
            assert_close(got, exact.detach(), 8, 2)
        assert_close(of_bias, slopes[0].sum(0), 8, math.sqrt(batch))


def test_recurrent_networks_refuse(npu):
    x, state, params = torch.zeros(2, 1, 4), torch.zeros(1, 1, 4), [torch.zeros(12, 4)] * 2

    def call(params=params, hx=state, layers=1, dropout=0.0, y=x):
        npu.GRU(x, params, hx, None, False, layers, dropout, True, False, False, y.clone(), hx.clone(), *[None] * 5)

    with refused("dropout between layers", NOT_IMPLEMENTED):
        call(params * 2, layers=2, dropout=0.5)
    for words, given in {
        "params must hold 2 tensors": {"params": params * 2},
        "params has the shape": {"params": [torch.zeros(12, 3), params[1]]},
        "has the shape .1, 1, 3": {"hx": state[..., :3]},
        "output has the shape": {"y": x[:1]},
        "numLayers is 0": {"layers": 0},
    }.items():
        with refused(words):
            call(**given)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
def test_ctc_loss(npu, cases, dtype):
    for _ in range(16):
        steps, batch, classes = cases.choice([1, 4, 20, 45]), cases.choice([1, 2, 5]), cases.choice([2, 3, 17, 40])
        blank, zeroes, longest = cases.randrange(classes), cases.random() < 0.7, cases.choice([0, 1, 8, 19])
        input_lengths, counts = ([cases.randint(most // 2, most) for _ in range(batch)] for most in (steps, longest))
        targets = (torch.randint(1, classes, [batch, longest], generator=cases.generator) + blank) % classes
        if cases.random() < 0.5:
            targets = torch.cat([row[:count] for row, count in zip(targets, counts, strict=True)])
        x = cases.laid_out(cases.values([steps, batch, classes], torch.float64).log_softmax(-1).to(dtype))
        leaf, feedback = x.double().requires_grad_(), cases.tensor([batch], dtype)
        wanted = torch._ctc_loss(leaf, targets, input_lengths, counts, blank, zeroes)[0]
        wanted.backward(feedback.double())

        given = [x, cases.laid_out(targets.to(cases.choice([torch.int32, torch.int64]))), input_lengths, counts]
        loss, out = cases.tensor([batch], dtype), cases.tensor(x.shape, dtype)
        alphas = cases.tensor([batch, steps, 2 * max(counts) + cases.choice([1, 8])], dtype)
        npu.CtcLoss(*given, blank, zeroes, loss, alphas)
        npu.CtcLossBackward(feedback, *given, loss, alphas, blank, zeroes, out)
        assert_close(loss, wanted.detach(), 8, 1)
        assert_close(out, leaf.grad, 1 if dtype == torch.float16 else 32 * steps, 2)


def test_ctc_loss_refuses(npu):
    def call(label=1, steps=4, count=1, blank=0, states=3):
        outputs = torch.zeros(1), torch.zeros(1, 4, states)
        npu.CtcLoss(torch.zeros(4, 1, 3), torch.tensor([label]), [steps], [count], blank, False, *outputs)

    for words, given in {
        "inputLengths holds 5": {"steps": 5},
        "targetLengths holds 2": {"count": 2},
        "blank is 3": {"blank": 3},
        "logAlphaOut has the shape": {"states": 2},
    }.items():
        with refused(words):
            call(**given)
    with refused("the label 3", FAULT):
        call(label=3)
