"""Makes PyTorch operators of operator projects and kernel files."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from uncanny.failure import Failure
from uncanny.pytorch import kernel_file, project

_lock = threading.Lock()


def load(
    path: str | os.PathLike[str],
    operator: str | Callable[..., Any] | None = None,
    *,
    namespace: str = "uncanny",
    options: Sequence[str] = (),
    mutates: Sequence[str] = (),
) -> Any:
    """Builds what has changed in `path`, and returns its function in `torch.ops.<namespace>`.

    For an operator project, `operator` names one of its operators, if it has several. For a kernel file it is a
    function that takes the file's kernels and then the operator's arguments, makes the outputs and launches. `options`
    go to the file's compiler, and `mutates` names the arguments that are written.
    """
    source = Path(path)
    if not source.exists():
        raise Failure(f"there is no project or kernel file {source}")
    if not (namespace.isidentifier() and namespace.isascii()):
        raise Failure(f'the namespace "{namespace}" is not an identifier')
    if isinstance(options, str) or isinstance(mutates, str):
        raise Failure("options and mutates are lists of strings")
    with _lock:
        if source.is_dir():
            if callable(operator) or options or mutates:
                raise Failure(f"{source} is a project, which has its own host code, options and definitions")
            return project.load(source, operator, namespace)
        if not callable(operator):
            raise Failure(f"{source} is a kernel file, so load also needs a function that launches its kernels")
        return kernel_file.load(source, operator, namespace, list(options), list(mutates))
