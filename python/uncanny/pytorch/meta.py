"""A project's meta kernel, which asks the operator's own inference."""

from typing import Any

import torch

from uncanny.calling import acl
from uncanny.dtypes import DTYPES
from uncanny.failure import Failure
from uncanny.project.description import Operator
from uncanny.pytorch import symbolic
from uncanny.pytorch.schema import Overload

TORCH_DTYPES = {name: getattr(torch, name) for name in DTYPES.keys() - {"int4", "uint1"}}
DTYPE_NAMES = {dtype: name for name, dtype in TORCH_DTYPES.items()}


def _number(value: Any) -> Any:
    """A traced one is fixed at its value."""
    kind = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}.get(type(value))
    return kind(value) if kind else value


class MetaKernel:
    def __init__(self, site: acl.Site, operator: Operator, overload: Overload, leading_list: int) -> None:
        self._site, self._operator, self._overload, self._leading_list = site, operator, overload, leading_list

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        operator = self._operator
        if not self._overload.results:
            if any(output.shape_is_computed for output in operator.outputs):
                raise Failure(f"{operator.type} resizes the outputs that it is given, which cannot be traced")
            return None
        # PyTorch leaves out what has its default, and so may the site.
        values: list[Any] = [None] * (len(operator.inputs) + len(operator.attributes))
        for i, argument in enumerate(self._overload.arguments):
            values[argument.place] = positional[i] if i < len(positional) else keywords.get(argument.name)
        tensors = [each for value in values for each in acl.members(value) if isinstance(each, torch.Tensor)]
        device = tensors[0].device if tensors else torch.device("npu", torch.npu.current_device())
        for tensor in tensors:
            if tensor.device != device or device.type not in ("npu", "meta"):
                raise Failure(f"{operator.type}: a tensor is on {tensor.device}, but all tensors must be on one NPU")

        if self._leading_list < 0 and any(output.form == "l" for output in operator.outputs):
            raise Failure(f"{operator.type} gives a list but takes none; pass its outputs to the overload out")
        length = len(values[self._leading_list]) if self._leading_list >= 0 else 0
        counts = [{"t": 1, "l": length, "-": 0}[output.form] for output in operator.outputs]
        inferred = iter(
            symbolic.infer([each.shape for each in tensors], lambda shapes: self._infer(values, shapes, counts))
        )
        results: list[Any] = []
        for output, count in zip(operator.outputs, counts, strict=True):
            made = [self._empty(*next(inferred), device, output.shape_is_computed) for _ in range(count)]
            results += [made] if output.form == "l" else made
        return results[0] if len(results) == 1 else tuple(results)

    def _infer(self, values: list[Any], shapes: list[tuple[int, ...]], counts: list[int]) -> list[acl.Tensor]:
        next_shapes = iter(shapes)

        def plain(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return list(map(plain, value))
            if not isinstance(value, torch.Tensor):
                return _number(value)
            if value.dtype not in DTYPE_NAMES:
                raise Failure(f"{self._operator.type}: a tensor is {value.dtype}, which no operator takes")
            return acl.Tensor(next(next_shapes), DTYPE_NAMES[value.dtype])

        return [each for output in acl.infer(self._site, plain(values), counts) for each in output]

    def _empty(self, shape: list[Any], dtype: str, device: torch.device, is_computed: bool) -> torch.Tensor:
        if dtype not in TORCH_DTYPES:
            raise Failure(f"{self._operator.type} infers {dtype}, which PyTorch lacks")
        if is_computed:
            shape = [torch.library.get_ctx().new_dynamic_size() for _ in shape]
        return torch.empty(shape, dtype=TORCH_DTYPES[dtype], device=device)
