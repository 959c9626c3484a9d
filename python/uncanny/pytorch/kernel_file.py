"""Registers a Python function that launches a file's kernels. With its launches left out, it is its own meta kernel."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from uncanny.failure import Failure
from uncanny.pytorch import binding, kernels, registry

# Each holds an operator's present kernel, and withdraws it when it goes.
_implementations: dict[str, Any] = {}


def _schema(host: Callable[..., Any], mutates: list[str]) -> str:
    def prototype() -> None: ...

    signature = inspect.signature(host, eval_str=True)
    vars(prototype)["__signature__"] = signature.replace(parameters=list(signature.parameters.values())[1:])
    try:
        return str(torch.library.infer_schema(prototype, mutates_args=mutates))
    except ValueError as error:
        raise Failure(f"{host.__name__} must take the kernels, and annotate the rest and its result: {error}") from None


def _on_dense_tensors(host: Callable[..., Any], launchers: kernels.Kernels, mutates: list[str]) -> Callable[..., Any]:
    names = list(inspect.signature(host).parameters)[1:]

    def run(*positional: Any, **keywords: Any) -> Any:
        written = []

        def dense(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return [dense(name, each) for each in value]
            if not isinstance(value, torch.Tensor):
                return value
            copy = value.contiguous()
            if name in mutates:
                written.append((value, copy))
            return copy

        result = host(launchers, *map(dense, names, positional), **{key: dense(key, keywords[key]) for key in keywords})
        for tensor, copy in written:
            torch.autograd.graph.increment_version(tensor) if copy is tensor else tensor.copy_(copy)
        return result

    return run


def load(source: Path, host: Callable[..., Any], namespace: str, options: list[str], mutates: list[str]) -> Any:
    name = getattr(host, "__name__", "")
    if not (name.isidentifier() and name.isascii()):
        raise Failure("the operator is named after the function that launches its kernels, so that needs a plain name")
    schema, path = _schema(host, mutates), source.resolve()
    built = kernels.build(path, options)
    traced = [dataclasses.replace(kernel, function=0) for kernel in built]
    binding.functions()

    registry.define(namespace, name, path, {"": schema})
    full_name = f"{namespace}::{name}"
    _implementations.pop(full_name, None)
    library = _implementations[full_name] = torch.library.Library(namespace, "IMPL")
    library.impl(name, _on_dense_tensors(host, kernels.Kernels(built), mutates), "CompositeExplicitAutograd")
    meta = _on_dense_tensors(host, kernels.Kernels(traced), mutates)
    torch.library.register_fake(full_name, meta, allow_override=True)
    return registry.function(namespace, name)
