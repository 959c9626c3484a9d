import itertools

import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused


def convolved(padded, weight):
    """Along the first dimension, which starts with the tokens before the sequence."""
    length = len(padded) - len(weight) + 1
    return sum(padded[k : k + length].double() * weight[k].double() for k in range(len(weight)))


def assert_summed(got, wanted, terms=8):
    assert_close(got, wanted, 1, 4 * terms if got.dtype == torch.float32 else 0.01 * terms)


def integers(cases, values):
    return cases.laid_out(torch.tensor(values, dtype=torch.int32))


def sizes(cases):
    return cases.choice(FLOATS), cases.randint(2, 4), cases.choice([1, 7, 64, 70, 1100])


def test_masked_with_its_gradients(npu, cases):
    for _ in range(12):
        dtype, taps, channels = sizes(cases)
        shape = [cases.choice([1, 2, 9, 40]), cases.randint(1, 3), channels]
        x, y, of_y, of_x = (cases.tensor(shape, dtype) for _ in range(4))
        weight, of_weight = (cases.tensor([taps, channels], dtype) for _ in range(2))
        mask = cases.choice([None, cases.tensor(shape[1::-1], torch.bool)])
        leaves = [each.double().requires_grad_() for each in (x, weight)]
        wanted = convolved(torch.cat([torch.zeros(taps - 1, *shape[1:]), leaves[0]]), leaves[1])
        wanted = wanted * (1 if mask is None else mask.T[..., None])
        wanted.backward(of_y.double())
        npu.MaskedCausalConv1d(x, weight, mask, y)
        assert_summed(y, wanted.detach())
        npu.MaskedCausalConv1dBackward(of_y, x, weight, mask, of_x, of_weight)
        assert_summed(of_x, leaves[0].grad)
        assert_summed(of_weight, leaves[1].grad, 60)


def batch(cases, dtype, channels, choices):
    """x, where its sequences start if they differ in length, and their lengths."""
    lengths = cases.choices(choices, k=cases.randint(1, 4))
    if len(set(lengths)) == 1:
        return cases.tensor([len(lengths), lengths[0], channels], dtype), None, lengths
    return cases.tensor([sum(lengths), channels], dtype), integers(cases, [0, *itertools.accumulate(lengths)]), lengths


def sequences_of(tokens, lengths):
    return tokens.flatten(0, -2).split(lengths)


@pytest.mark.parametrize("in_place", [False, True])
def test_with_states(npu, cases, in_place):
    for _ in range(25):
        (dtype, taps, channels), spare = sizes(cases), cases.choice([0, 2])
        x, starts, lengths = batch(cases, dtype, channels, [1, 1, 3, 20])
        weight, states = cases.tensor([taps, channels], dtype), cases.tensor([5, taps - 1 + spare, channels], dtype)
        lines = cases.choice([None, cases.sample(range(-1, 5), len(lengths))])
        accepted = cases.choice([None, [cases.randint(1, min(length, spare + 1)) for length in lengths]])
        computed = cases.choice([None, cases.choices([0, 1, 9], k=len(lengths))])
        adds, mode = cases.randint(0, 1), cases.randint(0, computed is not None)
        y = x if in_place else cases.tensor(x.shape, dtype)
        wanted, wanted_states = y.double().contiguous().clone(), states.clone()
        for i, (tokens, out) in enumerate(zip(sequences_of(x, lengths), sequences_of(wanted, lengths), strict=True)):
            if (line := lines[i] if lines else i) < 0:
                continue
            history = states[line, : accepted[i] + taps - 2 if accepted else None]
            whole = torch.cat([torch.zeros(taps - 1, channels) if computed and not computed[i] else history, tokens])
            out[:] = convolved(whole, weight)[-len(tokens) :]
            out[: max(taps - 1 - computed[i], 0) if mode else 0] = 0
            out += tokens * adds
            wanted_states[line, -len(whole) :] = whole[-states.shape[1] :]
        lines, accepted, computed = (each and integers(cases, each) for each in (lines, accepted, computed))
        arguments = (x, weight, states, starts, lines, None, None, accepted, computed, None, None, None)
        options = (0, -1, 0, -1, adds, 128, mode)
        npu.InplaceFusedCausalConv1d(*arguments, *options) if in_place else npu.FusedCausalConv1d(
            *arguments, *options, y
        )
        assert_summed(y, wanted)
        assert torch.equal(states, wanted_states)


def test_a_state_for_each_block_of_a_prefix(npu, cases):
    for _ in range(10):
        (dtype, taps, channels), size = sizes(cases), cases.choice([2, 5])
        x, starts, lengths = batch(cases, dtype, channels, [1, 5, 10, 13])
        weight, states = cases.tensor([taps, channels], dtype), cases.tensor([48, taps - 1, channels], dtype)
        lines, y = torch.randperm(48, generator=cases.generator).view(4, 12)[: len(lengths)], torch.empty_like(x)
        computed = cases.choices([0, 3, 5, 10], k=len(lengths))
        first, initial = [done // size for done in computed], [max(done - 1, 0) // size for done in computed]
        last = [(done + length - 1) // size for done, length in zip(computed, lengths, strict=True)]
        wanted, wanted_states = [], states.clone()
        for i, tokens in enumerate(sequences_of(x, lengths)):
            whole = torch.cat([states[lines[i, initial[i]]] * bool(computed[i]), tokens])
            wanted.append(convolved(whole, weight))
            for block in range(first[i], last[i] + 1):
                end = min((block + 1) * size - computed[i], len(tokens))
                wanted_states[lines[i, block]] = whole[end : end + taps - 1]
        numbers = (integers(cases, each) for each in (computed, first, last, initial))
        npu.FusedCausalConv1d(x, weight, states, starts, lines, None, None, None, *numbers, 0, -1, 0, -1, 0, size, 0, y)
        assert_summed(y, torch.cat(wanted).view(y.shape))
        assert torch.equal(states, wanted_states)


@pytest.mark.parametrize("use", ["prompt", "decode", "speculation"])
def test_with_a_bias_and_silu(npu, cases, use):
    for _ in range(8):
        dtype, taps, channels = sizes(cases)
        x, starts, lengths = batch(cases, dtype, channels, {"prompt": [1, 20], "decode": [1]}.get(use, [1, 2, 3]))
        x = x[:, 0] if use == "decode" else x
        weight, states = cases.tensor([taps, channels], dtype), cases.tensor([5, taps + 1, channels], dtype)
        bias, activates = cases.choice([None, cases.tensor([channels], dtype)]), cases.randint(0, 1)
        lines, y = torch.tensor(cases.sample(range(5), len(lengths))), cases.tensor(x.shape, dtype)
        resumes = cases.choice([None, cases.tensor(lines.shape, torch.bool)]) if use == "prompt" else None
        accepted = integers(cases, cases.choices([1, 2, 3], k=len(lengths))) if use == "speculation" else None
        wanted, wanted_states = [], states.clone()
        for i, tokens in enumerate(sequences_of(x, lengths)):
            history = states[lines[i], 0 if accepted is None else accepted[i] - 1 :][: taps - 1]
            whole = torch.cat([history * (use != "prompt" or (resumes is not None and resumes[i])), tokens])
            wanted.append(convolved(whole, weight) + (0 if bias is None else bias))
            kept = whole[1 - taps :] if accepted is None else whole[1:]
            wanted_states[lines[i], : len(kept)] = kept
        wanted, lines = torch.cat(wanted).view(y.shape), lines if accepted is None else torch.stack([lines, -lines], 1)
        npu.CausalConv1d(x, weight, bias, states, starts, lines, resumes, accepted, activates, -1, use != "prompt", y)
        assert_summed(y, torch.nn.functional.silu(wanted) if activates else wanted)
        assert torch.equal(states, wanted_states)


def test_refusals(npu):
    x = torch.zeros(4, 6)

    def call(taps=3, starts=(0, 1, 4), lines=(0, 1), accepted=(1, 1), computed=(1, 1), mode=0):
        starts, lines, accepted, computed = (
            each and torch.tensor(each) for each in (starts, lines, accepted, computed)
        )
        numbers = (starts, lines, None, None, accepted, computed, None, None, None)
        npu.InplaceFusedCausalConv1d(x, torch.zeros(taps, 6), torch.zeros(2, 3, 6), *numbers, 0, -1, 0, -1, 0, 8, mode)

    for words, given in {
        "weight has the shape": {"taps": 9},
        "convStates has the shape": {"taps": 5},
        "cacheIndices has the shape": {"lines": (0,)},
        "numComputedTokens must be given": {"computed": None, "mode": 1},
    }.items():
        with refused(words):
            call(**given)
    for words, given in {
        "queryStartLoc holds 5": {"starts": (0, 1, 5)},
        "queryStartLoc holds 1": {"starts": (0, 2, 1)},
        "cacheIndices holds 2": {"lines": (0, 2)},
        "numAcceptedTokens holds 3": {"accepted": (1, 3)},
        "numComputedTokens holds -1": {"computed": (1, -1)},
    }.items():
        with refused(words, FAULT):
            call(**given)
