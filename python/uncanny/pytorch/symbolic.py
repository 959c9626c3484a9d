"""Shape inference for symbolic lengths, from a function that takes only numbers.

It is tried on many lengths. If each output length is always a constant, or the product of a run of one input's
lengths, that is taken as its rule. Otherwise the graph is fixed at the lengths that it was traced with.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from uncanny.calling import acl

Shapes = list[tuple[int, ...]]
Inference = Callable[[Shapes], list[acl.Tensor]]
Rule = Callable[[Sequence[Sequence[Any]]], Any]

TRIALS = 96
FEWEST_ACCEPTED = 16
# The library takes no tensor of more than 2^48 elements.
MOST_BITS, MOST_BITS_IN_ALL = 31, 40


def _identity(length: Any) -> int | str:
    """Lengths that are equal now vary together, since the operator may need them equal."""
    hint: int | None = length.node.hint
    return str(length) if hint is None else hint


def _is_symbolic(length: Any) -> bool:
    return isinstance(length, torch.SymInt) and not length.node.expr.is_number


def _trial_lengths(identities: list[int | str], bits: int) -> Iterator[dict[int | str, int]]:
    """The present ones, and then small and large ones, round and odd."""
    chance = random.Random(0)
    yield {each: each if isinstance(each, int) else 2 ** min(bits, 8) for each in identities}
    for trial in range(TRIALS):
        lengths = {}
        for each in identities:
            power = 2 ** (1 if trial == 0 else bits if trial == 1 else chance.randint(1, bits))
            lengths[each] = power + (chance.randrange(power) if trial % 2 else 0)
        yield lengths


def _rules(shapes: Shapes, constant: int) -> Iterator[Rule]:
    def product(index: int, axes: slice) -> Rule:
        return lambda inputs: math.prod(inputs[index][axes])

    yield lambda inputs: constant
    for index, shape in enumerate(shapes):
        for first in range(len(shape)):
            yield from (product(index, slice(first, end + 1)) for end in range(first, len(shape)))


def _fitted(trials: list[tuple[Shapes, list[acl.Tensor]]]) -> list[tuple[list[Rule], str]] | None:
    shapes, outputs = trials[0]
    forms = {tuple((len(each.shape), each.dtype) for each in found) for _, found in trials}
    if len(trials) < FEWEST_ACCEPTED or len(forms) > 1:
        return None
    fitted = []
    for index, output in enumerate(outputs):
        rules = []
        for axis, length in enumerate(output.shape):
            for rule in _rules(shapes, length):
                if all(rule(given) == found[index].shape[axis] for given, found in trials):
                    rules.append(rule)
                    break
            else:
                return None
        fitted.append((rules, output.dtype))
    return fitted


def _generalised(shapes: Sequence[Sequence[Any]], inference: Inference) -> list[tuple[list[Any], str]] | None:
    symbols = [length for shape in shapes for length in shape if _is_symbolic(length)]
    leaders = {_identity(length): length for length in symbols}
    most_in_a_shape = max(sum(map(_is_symbolic, shape)) for shape in shapes)
    trials = []
    for lengths in _trial_lengths(list(leaders), min(MOST_BITS, MOST_BITS_IN_ALL // most_in_a_shape)):
        given = [tuple(lengths[_identity(n)] if _is_symbolic(n) else int(n) for n in shape) for shape in shapes]
        try:
            trials.append((given, inference(given)))
        except acl.Refusal:
            if not trials:
                raise
    fitted = _fitted(trials)
    # Comparing guards the graph, which is then not used for lengths that differ.
    if fitted is None or not all(length == leaders[_identity(length)] for length in symbols):
        return None
    return [([rule(shapes) for rule in rules], dtype) for rules, dtype in fitted]


def infer(shapes: Sequence[Sequence[Any]], inference: Inference) -> list[tuple[list[Any], str]]:
    """Each output's shape and dtype."""
    if any(_is_symbolic(length) for shape in shapes for length in shape):
        outputs = _generalised(shapes, inference)
        if outputs is not None:
            return outputs
    return [(list(each.shape), each.dtype) for each in inference([tuple(map(int, shape)) for shape in shapes])]
