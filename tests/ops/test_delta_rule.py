import torch
from cases import FAULT, assert_close, refused


def recurred(query, key, value, beta, states, lengths, slots, decay, key_decay, accepted, scale):
    query, key = (each.double().repeat_interleave(value.shape[1] // key.shape[1], 1) for each in (query, key))
    states, out, first = states.double(), torch.empty(value.shape, dtype=torch.float64), 0
    for sequence, length in enumerate(lengths.tolist()):
        state = states[slots[first + (0 if accepted is None else accepted[sequence] - 1)]]
        for t in range(first, first + length):
            state = state * (1 if decay is None else decay[t].double().exp()[:, None, None])
            state = state * (1 if key_decay is None else key_decay[t].double().exp()[:, None])
            error = value[t, :, :, None] - state @ key[t, :, :, None]
            state = state + error * (1 if beta is None else beta[t, :, None, None]) * key[t, :, None]
            states[slots[t]], out[t] = state, (state @ query[t, :, :, None])[..., 0] * scale
        first += length
    return out, states


def integers(values):
    return torch.tensor(values, dtype=torch.int32)


def test_delta_rule(npu, cases):
    for _ in range(40):
        lengths = [cases.choice([1, 1, 2, 8]) for _ in range(cases.randint(0, 3))]
        tokens, key_heads = sum(lengths), cases.randint(1, 2)
        heads, key_width, width = (
            key_heads * cases.randint(1, 3),
            *(cases.choice([1, 7, 16, 35, 128]) for _ in range(2)),
        )
        query, key = (cases.values([tokens, key_heads, key_width], torch.float32) for _ in range(2))
        query, key = (cases.laid_out(torch.nn.functional.normalize(each, dim=-1).bfloat16()) for each in (query, key))
        value, out = (cases.tensor([tokens, heads, width], torch.bfloat16) for _ in range(2))
        states = cases.tensor([tokens + 1, heads, width, key_width], torch.bfloat16)
        beta, decay, key_decay, accepted = (
            cases.choice([None, cases.laid_out(each)])
            for each in (
                cases.values([tokens, heads], torch.bfloat16).sigmoid(),
                -cases.values([tokens, heads], torch.float32).abs(),
                -cases.values([tokens, heads, key_width], torch.float32).abs(),
                integers([cases.randint(1, length) for length in lengths]),
            )
        )
        lengths, slots = (cases.laid_out(integers(each)) for each in (lengths, cases.sample(range(tokens + 1), tokens)))
        arguments = (query, key, value, beta, states, lengths, slots, decay, key_decay, accepted, 0.25)
        wanted, wanted_states = recurred(*arguments)
        npu.RecurrentGatedDeltaRule(*arguments, out)
        assert_close(out, wanted, 1, 0.01)
        assert_close(states, wanted_states, 1, 0.01)


def test_many_sequences_and_wide_keys(npu, cases):
    for count, key_width, width in [(140, 64, 72), (2, 128, 128), (2, 300, 9)]:
        lengths = integers([cases.choice([1, 2]) for _ in range(count)])
        tokens = int(lengths.sum())
        query, key = (cases.values([tokens, 1, key_width], torch.bfloat16) / key_width**0.5 for _ in range(2))
        value, out = (cases.values([tokens, 2, width], torch.bfloat16) for _ in range(2))
        states = cases.values([tokens, 2, width, key_width], torch.bfloat16)
        key_decay = -cases.values([tokens, 2, key_width], torch.float32).abs()
        slots = integers(cases.sample(range(tokens), tokens))
        arguments = (query, key, value, None, states, lengths, slots, None, key_decay, None, 0.25)
        wanted, wanted_states = recurred(*arguments)
        npu.RecurrentGatedDeltaRule(*arguments, out)
        assert_close(out, wanted, 1, 0.01)
        assert_close(states, wanted_states, 1, 0.01)


def test_whole_sequences(npu, cases):
    for _ in range(10):
        lengths = [cases.choice([0, 1, 2, 19, 70]) for _ in range(cases.randint(1, 3))]
        tokens, key_heads, key_width, width = sum(lengths), cases.randint(1, 2), *cases.choices([1, 7, 35, 80], k=2)
        heads, dtype = key_heads * cases.randint(1, 2), cases.choice([torch.bfloat16, torch.float32])
        query, key = (cases.values([tokens, key_heads, key_width], torch.float32) for _ in range(2))
        query, key = (cases.laid_out(torch.nn.functional.normalize(each, dim=-1).bfloat16()) for each in (query, key))
        value, out = (cases.tensor([tokens, heads, width], torch.bfloat16) for _ in range(2))
        first, last = (cases.tensor([len(lengths), heads, width, key_width], dtype) for _ in range(2))
        beta = cases.choice([None, cases.laid_out(cases.values([tokens, heads], torch.bfloat16).sigmoid())])
        decay = cases.choice([None, cases.laid_out(-cases.values([tokens, heads], torch.float32).abs() / 8)])
        slots, used = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths)), list(filter(None, lengths))
        wanted, wanted_states = recurred(query, key, value, beta, first, integers(used), slots, decay, None, None, 0.5)
        last = cases.choice([first, last])
        npu.ChunkGatedDeltaRule(query, key, value, beta, first, integers(lengths), 0.5, decay, out, last)
        assert_close(out, wanted, 1, 0.01)
        assert_close(last, wanted_states, 1, 0.01 if dtype == torch.bfloat16 else 200)


def test_whole_sequences_must_cover_the_tokens(npu):
    x, states = torch.zeros(3, 2, 4, dtype=torch.bfloat16), torch.zeros(2, 2, 4, 4)
    for words, lengths in {"holds 3, where 2": (1, 3), "holds -1": (-1, 3), "adds up to 2": (1, 1)}.items():
        with refused(f"actualSeqLengths {words}", FAULT):
            npu.ChunkGatedDeltaRule(x, x, x, None, states, integers(lengths), 1.0, None, x.clone(), states.clone())


def test_delta_rule_refuses(npu):
    x = torch.zeros(3, 2, 4, dtype=torch.bfloat16)

    def call(value=x, lengths=(1, 2), slots=(0, 1, 2), accepted=(1, 1)):
        states = torch.zeros(3, 2, 4, 4, dtype=torch.bfloat16)
        numbers = (integers(lengths), integers(slots), None, None, integers(accepted))
        npu.RecurrentGatedDeltaRule(x, x, value, None, states, *numbers, 1.0, x.clone())

    with refused("value is FLOAT16"):
        call(value=x.half())
    with refused("value has the shape"):
        call(value=x[:2])
    for words, given in {
        "ssmStateIndices holds 3": {"slots": (0, 3, 1)},
        "actualSeqLengths holds 3": {"lengths": (1, 3)},
        "actualSeqLengths adds up to 2": {"lengths": (1, 1)},
        "numAcceptedTokens holds 2": {"accepted": (2, 1)},
    }.items():
        with refused(words, FAULT):
            call(**given)
