"""What is wrong, if anything, with a case that ran to its end."""

from collections.abc import Iterator

from uncanny.calling import acl
from uncanny.sweep import comparison
from uncanny.sweep.cases import Case
from uncanny.sweep.device import Problem
from uncanny.sweep.protocol import Reply


def _wrong_results(case: Case, reply: Reply, tolerances: dict[str, float]) -> Iterator[str | None]:
    operator = case.request.operator
    inputs = [each.name for each in operator.inputs]
    for place, (output, expected) in enumerate(zip(operator.outputs, case.expected, strict=True)):
        found = reply.tensors[inputs.index(output.name) if output.form == "-" else len(case.request.given) + place]
        if len(found) != len(expected):
            yield f"{output.name} has {len(found)} tensors, but the reference gives {len(expected)}"
        for i, pair in enumerate(zip(found, expected, strict=False)):
            yield comparison.difference(output.name + f"[{i}]" * (output.kind == "dynamic"), *pair, tolerances)


def _changed_inputs(case: Case, reply: Reply) -> Iterator[str]:
    operator = case.request.operator
    written = {each.name for each in operator.outputs}
    for parameter, before, after in zip(operator.inputs, case.request.given, reply.tensors, strict=False):
        if parameter.form in "tl" and parameter.name not in written and acl.members(before) != after:
            yield f"the kernel changes {parameter.name}, which is not an output"


def _wrong_inferences(case: Case, reply: Reply) -> Iterator[str]:
    """aclnn does without inference, but graphs and `uncanny.load` make the outputs by it."""
    if not isinstance(reply.inferred, list):
        yield reply.inferred or ""
        return
    operator = case.request.operator
    for output, inferred, given in zip(operator.outputs, reply.inferred, case.request.outputs, strict=True):
        for tensor, wanted in zip(inferred, acl.members(given), strict=True):
            if tensor.shape != wanted.shape and not output.shape_is_computed:
                yield f"{output.name} is inferred as {list(tensor.shape)}, but the reference gives {list(wanted.shape)}"
    # Variants may differ in their outputs alone, so any that fits the inputs will do.
    values = [*case.request.given[: len(operator.inputs)], *reply.inferred]
    dtypes = [
        (i, each.dtype) for i, value in enumerate(values) for each in acl.members(value) if isinstance(each, acl.Tensor)
    ]
    if not any(all(variant.dtypes[i] == dtype for i, dtype in dtypes) for variant in operator.variants()):
        listed = ", ".join(each.dtype for output in reply.inferred for each in output)
        yield f"the outputs are inferred as {listed}, which the definition does not pair with these inputs"


def problem_in(case: Case, reply: Reply, tolerances: dict[str, float]) -> Problem | None:
    kinds = {
        "a wrong result": _wrong_results(case, reply, tolerances),
        "a changed input": _changed_inputs(case, reply),
        "a wrong inference": _wrong_inferences(case, reply),
    }
    for kind, texts in kinds.items():
        if text := "\n".join(filter(None, texts)):
            return Problem(kind, text)
    return None
