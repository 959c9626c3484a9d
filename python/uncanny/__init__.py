"""Uncanny's tools for custom operators. `uncanny.load` makes one a PyTorch operator."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uncanny.pytorch import load

__all__ = ["load"]


def __getattr__(name: str) -> object:
    """PyTorch is slow to import, and the other tools do without it."""
    if name != "load":
        raise AttributeError(f"module 'uncanny' has no attribute {name!r}")
    from uncanny.pytorch import load

    return load
