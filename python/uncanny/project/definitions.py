"""The step of npu_op_code_gen: compiles the host sources just to run op_build on them."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uncanny import toolkit
from uncanny.failure import Failure
from uncanny.files import write_file
from uncanny.project import op_build
from uncanny.project.manifest import Manifest


def _run(*command: str | Path) -> None:
    if subprocess.run(command, check=False).returncode:
        raise Failure("the host code does not compile")


def _inputs(dependency_file: Path) -> list[str]:
    words = re.findall(r"(?:\\.|[^\s\\])+", os.fsdecode(dependency_file.read_bytes()))
    return [os.path.abspath(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words[1:]]


def _is_current(product: Path, dependency_file: Path) -> bool:
    try:
        made = product.stat().st_mtime_ns
        times = [toolkit.installation_stamp(), *(os.stat(path).st_mtime_ns for path in _inputs(dependency_file))]
    except FileNotFoundError:
        return False
    return max(times) < made


def main(arguments: list[str]) -> None:
    manifest = Manifest(Path(arguments[0]))
    compiler, folder = manifest.one("compiler"), Path(manifest.one("folder"))
    sources = [source for source in manifest.all("sources")[0] if source]
    if not sources:
        raise Failure("npu_op_code_gen has no SRC")
    flags = [
        "-std=c++17",
        "-fPIC",
        "-w",
        *(f"-isystem{toolkit.ROOT / 'include' / part}" for part in ("", "op_common", "op_common/op_host")),
        *filter(None, manifest.all("options")[0]),
    ]

    def compiled(index: int) -> Path:
        product = folder / "definitions" / f"{index}.o"
        command, dependencies = product.with_suffix(".command"), product.with_suffix(".d")
        write_file(command, ascii([compiler, flags, sources[index]]))
        if not _is_current(product, dependencies) or command.stat().st_mtime_ns > product.stat().st_mtime_ns:
            _run(compiler, *flags, "-MMD", "-MT", "object", "-MF", dependencies, "-c", sources[index], "-o", product)
        return product

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compiled, range(len(sources))))
    library = folder / "libascend_all_ops.so"
    _run(compiler, "-shared", *objects, toolkit.LIBRARY, "-Wl,--as-needed", toolkit.OPERATORS, "-o", library)
    op_build.main([str(library), str(folder)])
    inputs = {path for each in objects for path in _inputs(each.with_suffix(".d"))}
    write_file(folder / "definitions.inputs", ";".join(sorted(inputs)))
