"""Registers the operators of a project."""

import ctypes
from pathlib import Path
from typing import Any

import torch

from uncanny import toolkit
from uncanny.calling import acl, package
from uncanny.failure import Failure
from uncanny.names import snake_case
from uncanny.project.description import Operator
from uncanny.pytorch import binding, ge_converter, registry, schema
from uncanny.pytorch.meta import MetaKernel

# Launches that are still queued may refer to a site that has been replaced.
_sites: dict[tuple[Path, str, str], acl.Site] = {}


def _register(source: Path, folder: Path, operator: Operator, namespace: str) -> None:
    name, overloads = snake_case(operator.type), schema.overloads(operator)
    site = _sites.setdefault((folder, operator.type, namespace), acl.Site(folder, operator))
    first_output = len(operator.inputs) + len(operator.attributes)
    computed = [place for place, each in enumerate(operator.outputs, first_output) if each.shape_is_computed]
    leading_list = next((i for i, each in enumerate(operator.inputs) if (each.form, each.kind) == ("l", "dynamic")), -1)
    implement = binding.functions().implement

    tags = (torch.Tag.dynamic_output_shape,) if computed else ()
    registry.define(namespace, name, source, {suffix: each.schema() for suffix, each in overloads.items()}, tags)
    for suffix, overload in overloads.items():
        places = [argument.place for argument in overload.arguments]
        address = ctypes.addressof(site)
        implement(namespace, name + suffix, address, places, list(overload.results), leading_list, computed)
        meta = MetaKernel(site, operator, overload, leading_list)
        torch.library.register_fake(f"{namespace}::{name}{suffix}", meta, allow_override=True)
    ge_converter.attach(registry.function(namespace, name).default, source, operator, overloads[""], leading_list)


def load(source: Path, wanted: str | None, namespace: str) -> Any:
    built = package.obtain(source)
    if wanted is None and len(built.types()) > 1:
        raise Failure(f"{source} has the operators {', '.join(built.types())}; give load the name of one")
    operator_type = built.type_named(wanted or built.types()[0])
    by_series = {each.series: each for each in built.operators if each.type == operator_type}
    operator = by_series.get(toolkit.series_of(acl.chip()))
    if operator is None:
        raise Failure(
            f"{source} has {operator_type} for {' and '.join(by_series)}, but the program runs as an {acl.chip()}; "
            "set SOC_VERSION"
        )
    _register(source.resolve(), built.folder, operator, namespace)
    return registry.function(namespace, snake_case(operator_type))
