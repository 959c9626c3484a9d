"""The names that `load` has given out. A schema is never withdrawn, since callers and compiled graphs hold on to it."""

from pathlib import Path
from typing import Any

import torch

from uncanny.failure import Failure

_defined: dict[tuple[str, str], tuple[Path, dict[str, str]]] = {}


def define(namespace: str, name: str, origin: Path, schemas: dict[str, str], tags: tuple[Any, ...] = ()) -> None:
    """`schemas` has each overload's, by its suffix. Loading again from the same place changes nothing."""
    advice = "give load another namespace"
    if (namespace, name) in _defined:
        earlier_origin, earlier_schemas = _defined[namespace, name]
        if earlier_origin != origin:
            raise Failure(f"{namespace}::{name} was loaded from {earlier_origin}; {advice}")
        if earlier_schemas != schemas:
            raise Failure(f"the parameters of {namespace}::{name} have changed; restart Python, or {advice}")
        return
    if hasattr(getattr(torch.ops, namespace), name):
        raise Failure(f"torch.ops.{namespace}.{name} exists; {advice}")
    for suffix, schema in schemas.items():
        torch.library.define(f"{namespace}::{name}{suffix}", schema, tags=(torch.Tag.pt2_compliant_tag, *tags))
    _defined[namespace, name] = origin, schemas


def function(namespace: str, name: str) -> Any:
    return getattr(getattr(torch.ops, namespace), name)
