"""The user's file, with an operator's reference and, where it needs one, a function that gives its inputs."""

import inspect
import random
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from uncanny.dtypes import DTYPES
from uncanny.failure import Failure
from uncanny.names import snake_case

# Parameters of an inputs function that are not lengths.
SPECIAL = ("shape", "random", "dtypes")


class Raised(Failure):
    """The user's code did."""


def _raised(path: Path, error: BaseException) -> Raised:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    place = f"{path}:{frames[-1].lineno}" if frames else path
    return Raised(f"{place}: {type(error).__name__}: {error}")


def _as_numpy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_as_numpy, value))
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        return (value.double() if value.is_floating_point() else value).numpy(force=True)
    return value


def _as_torch(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_torch, value))
    return sys.modules["torch"].from_numpy(value) if isinstance(value, np.ndarray) else value


class File:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise Failure(f"there is no reference {path}; write one, or name one with --reference")
        self.path = path
        sys.path.insert(0, str(path.absolute().parent))
        try:
            self.names = runpy.run_path(str(path))
        except (Exception, SystemExit) as error:
            raise _raised(path, error) from error
        modules = (each.__name__ for each in self.names.values() if inspect.ismodule(each))
        self.uses_torch = any(name.partition(".")[0] == "torch" for name in modules)
        self.tolerances = self.names.get("TOLERANCES", {})
        if not isinstance(self.tolerances, dict) or not all(
            dtype in DTYPES and isinstance(each, int | float) and each >= 0 for dtype, each in self.tolerances.items()
        ):
            raise Failure(f'the TOLERANCES of {path} must be like {{"float16": 0.01}}')

    def seed(self, number: int) -> None:
        """So that a case can be repeated even if the file draws from a global generator."""
        random.seed(number)
        np.random.seed(number % 2**32)
        if self.uses_torch:
            sys.modules["torch"].default_generator.manual_seed(number)

    def has(self, operator_type: str) -> bool:
        return callable(self.names.get(snake_case(operator_type)))


class Function:
    """It gets those of the values on offer that its parameters name."""

    def __init__(self, file: File, name: str, default: Callable[..., Any] | None = None) -> None:
        self._file, self.name = file, name
        self._function: Any = file.names.get(name, default)
        if not inspect.isfunction(self._function):
            raise Failure(f"{file.path} must define a function {name}")
        parameters = inspect.signature(self._function).parameters.values()
        self.parameters = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]
        self._takes_all = len(self.parameters) != len(parameters)

    def takes(self, name: str) -> bool:
        return self._takes_all or name in self.parameters

    def __call__(self, offered: dict[str, Any]) -> Any:
        taken = {name: value for name, value in offered.items() if self.takes(name)}
        if self._file.uses_torch:
            taken = {name: _as_torch(value) for name, value in taken.items()}
        try:
            result = self._function(**taken)
        except (Exception, SystemExit) as error:
            raise _raised(self._file.path, error) from error
        if isinstance(result, dict):
            return {name: _as_numpy(value) for name, value in result.items()}
        return _as_numpy(result)
