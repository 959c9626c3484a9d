"""The build step of npu_op_kernel_library: lays out every operator's binaries as they lie in a package."""

import json
from pathlib import Path

from uncanny import toolkit
from uncanny.failure import Failure, notice
from uncanny.files import write_file
from uncanny.project import binary, description, ops_info
from uncanny.project.compiler import Compiler, Job
from uncanny.project.description import Description, Operator
from uncanny.project.manifest import Manifest
from uncanny.project.source import Source


def _lines_for(operator: Operator, manifest: Manifest, kind: str) -> list[list[str]]:
    """A line starts with an operator's type and a list of chips. Either may be empty, which means all."""
    return [
        rest
        for operator_type, chips, *rest in manifest.all(kind)
        if operator_type in ("", "ALL", operator.type)
        and (not chips or operator.series in map(toolkit.series_of, chips.split(",")))
    ]


def _source(operator: Operator, manifest: Manifest) -> Source:
    base = Path(manifest.one("base"))
    places = [*reversed(_lines_for(operator, manifest, "source")), ["", ""]]
    paths = [base / folder / (file or f"{operator.file_stem}.cpp") for folder, file in places]
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        raise Failure(f"the kernel of {operator.type} is missing: there is no {paths[0]}")
    return Source(path, [word for words in _lines_for(operator, manifest, "options") for word in words if word])


def _modelled_series(described: Description, manifest: Manifest) -> list[str]:
    defined = {operator.series for operator in described.operators}
    wanted = {toolkit.series_of(chip) for chip in manifest.all("chips")[0] if chip} or defined
    for series in sorted(wanted - toolkit.ARCHITECTURES.keys()):
        notice(f"{series} is skipped, since it is not modelled")
    modelled = wanted & toolkit.ARCHITECTURES.keys()
    if modelled and not modelled & defined:
        types = ", ".join(sorted({operator.type for operator in described.operators})) or "no operator"
        raise Failure(f"ASCEND_COMPUTE_UNIT is {', '.join(sorted(modelled))}, but {types} has no AddConfig for it")
    return sorted(modelled & defined)


def main(arguments: list[str]) -> None:
    manifest = Manifest(Path(arguments[0]))
    folder = Path(manifest.one("folder"))
    root = folder / "package" / "op_impl" / "ai_core" / "tbe"
    text = description.describe(Path(manifest.one("host")))
    described = description.parse(text)
    all_series = _modelled_series(described, manifest)
    jobs = []
    for operator in described.operators:
        if operator.series in all_series:
            source = _source(operator, manifest)
            jobs += [Job(operator, source, variant) for variant in operator.variants()]
    compiled = Compiler(folder / "cache").compile(jobs)

    files = {root / description.FILE_NAME: text}
    binaries: dict[str, dict[str, dict[str, list[dict[str, str]]]]] = {series: {} for series in all_series}
    written = set()
    for job, kernels in zip(jobs, compiled, strict=True):
        operator = job.operator
        listed = binaries[operator.series].setdefault(operator.type, {"binaryList": []})["binaryList"]
        path = Path(operator.series, operator.file_stem, f"{operator.type}_{len(listed)}.o")
        listed.append({"binPath": str(path)})
        binary.write(root / "kernel" / path.parent, path.stem, job, kernels, described.format_version)
        written |= {root / "kernel" / path.with_suffix(suffix) for suffix in (".o", ".json")}
    for series in all_series:
        files[root / "config" / series / f"aic-{series}-ops-info.json"] = json.dumps(
            ops_info.index(described, series), indent=2
        )
        files[root / "kernel" / "config" / series / "binary_info_config.json"] = json.dumps(binaries[series], indent=2)
    for path, content in files.items():
        write_file(path, content)
    for stale in set(filter(Path.is_file, root.rglob("*"))) - written - files.keys():
        stale.unlink()
