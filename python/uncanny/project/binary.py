"""The two files that a package has for each variant of an operator. src/oppkg/packages.cpp reads them."""

import json
from pathlib import Path

from uncanny.files import write_file
from uncanny.project import tiling_header
from uncanny.project.compiler import Job, Kernel


def write(folder: Path, name: str, job: Job, kernels: list[Kernel], format_version: int) -> None:
    operator, _, variant = job
    listed, offset = [], 0
    for key, code in kernels:
        structure = tiling_header.structure_for(operator, key)
        place = {"offset": offset, "bytes": len(code), "tilingBytes": structure["bytes"] if structure else 0}
        listed.append({"tilingKey": key, "name": operator.entry, **place})
        offset += len(code)
    tensors = [
        {"name": tensor.name, "dtype": d, "format": f} for tensor, d, f in zip(operator.tensors, *variant, strict=True)
    ]
    count = len(operator.inputs)
    description = {
        # Templates that bring their own CMake make a package's list of binaries from these.
        "binFileName": name,
        "binFileSuffix": ".o",
        "coreType": "AiCore",
        "supportInfo": {"simplifiedKey": [name], "inputs": tensors[:count], "outputs": tensors[count:]},
        "uncanny": {"formatVersion": str(format_version), **variant._asdict(), "kernels": listed},
    }
    write_file(folder / f"{name}.o", b"".join(kernel.code for kernel in kernels))
    write_file(folder / f"{name}.json", json.dumps(description, indent=2))
