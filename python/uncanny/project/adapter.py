"""Runs the Python adapter that a vendored template wrote for an operator, to learn its kernel file and options."""

import re
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from uncanny import toolkit
from uncanny.failure import Failure


class _Checks:
    """Stands for modules of decorators and of their constants."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *arguments, **keywords: lambda function: function


def _provide_modules(chip: str, compile_op: Callable[..., None]) -> None:
    def nothing(*arguments: object, **keywords: object) -> None:
        return None

    def print_log(kernel: str, message: object, level: str) -> None:
        if level == "error":
            print(message, file=sys.stderr)

    specification = {"SOC_VERSION": chip, "SHORT_SOC_VERSION": toolkit.series_of(chip)}
    unused = ("replay_op", "check_op_cap", "generalize_op_params", "get_code_channel", "OpInfo")
    levels = {f"LOG_{level.upper()}": level for level in ("debug", "info", "warning", "error")}
    modules: dict[str, dict[str, Any]] = {
        "tbe.common.platform": {"get_soc_spec": specification.get},
        "tbe.common.utils": {"para_check": _Checks()},
        "tbe.common.buildcfg": {"get_default_build_config": nothing, "get_current_build_config": nothing},
        "tbe.tikcpp": {"compile_op": compile_op, **dict.fromkeys(unused, nothing)},
        "tbe.tikcpp.compile_op": {
            "CommonUtility": SimpleNamespace(print_compile_log=print_log),
            "AscendCLogLevel": SimpleNamespace(**levels),
        },
        "impl.util.platform_adapter": {"tbe_register": _Checks()},
    }
    for name, members in modules.items():
        sys.modules[name] = cast(Any, SimpleNamespace(**members))


def kernel_and_options(adapter: Path, function: str, chip: str, request: Any) -> tuple[Path, list[str]]:
    found = []

    def compile_op(source: str, entry: str, info: None, options: list[str], *rest: object, **more: object) -> None:
        # The compiler sets the language, and defines the types for optional tensors too.
        own = [word for word in options if not re.fullmatch(r"-x|cce|-D(ORIG_DTYPE|DTYPE|FORMAT)_\w+=\w+|", word)]
        found.append((Path(source), own))

    _provide_modules(chip, compile_op)
    attributes = [attribute["value"] for attribute in request.get("attrs", [])]
    for side, suffix in (("inputs", "_in__"), ("outputs", "_out_")):
        for given in filter(None, request[side]):
            for tensor in given if isinstance(given, list) else [given]:
                tensor["param_name"] = tensor["name"] + suffix
    try:
        run = runpy.run_path(str(adapter))[function]
        run(*request["inputs"], *request["outputs"], *attributes, kernel_name=request["bin_filename"])
    except Exception as error:
        raise Failure(f"{adapter} failed: {error!r}") from error
    if not found:
        raise Failure(f"{adapter} compiles no Ascend C kernel")
    return found[0]
