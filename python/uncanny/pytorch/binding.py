"""Builds and loads binding.cpp."""

import functools
import shlex
from pathlib import Path
from typing import Any

import torch
import torch_npu
from torch.utils import cpp_extension

from uncanny import toolkit
from uncanny.calling import cache
from uncanny.failure import notice
from uncanny.files import locked


@functools.cache
def functions() -> Any:
    folder = cache.folder_for("binding", torch.__file__, torch.__version__, torch_npu.__version__)
    libraries = [Path(torch_npu.__file__).with_name("lib") / "libtorch_npu.so", toolkit.LIBRARY]
    with locked(folder):
        # PyTorch's own lock outlives a process that is killed, and the next one would wait for ever.
        (folder / "lock").unlink(missing_ok=True)
        if not (folder / "uncanny_binding.so").exists():
            notice(f"compiling the binding for PyTorch {torch.__version__}, which is done once")
        cpp_extension.load(
            "uncanny_binding",
            [str(Path(__file__).with_suffix(".cpp"))],
            extra_cflags=["-O2", "-fvisibility=hidden"],
            extra_ldflags=[shlex.quote(str(path)) for path in libraries],
            extra_include_paths=[str(toolkit.ROOT / "include")],
            build_directory=str(folder),
            is_python_module=False,
        )
    return torch.ops.uncanny_binding
