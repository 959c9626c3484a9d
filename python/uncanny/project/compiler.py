"""Compiles an operator's kernel for each variant and tiling key, in parallel, and remembers the results."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from uncanny import toolkit
from uncanny.dtypes import DTYPES, FORMATS
from uncanny.failure import Failure
from uncanny.files import digest, locked, write_file
from uncanny.project import keys, tiling_header
from uncanny.project.description import Operator, Variant
from uncanny.project.source import Source

# They ask a card's toolchain for files that have no counterpart here.
IGNORED_OPTIONS = ("--save-temp-files", "--op_relocatable_kernel_binary", "--op_super_kernel_options", "-sanitizer")
KEY_OPTIONS = ("--tiling_key=", "--tiling-key=")


class Job(NamedTuple):
    operator: Operator
    source: Source
    variant: Variant


class Kernel(NamedTuple):
    tiling_key: int
    code: bytes


class _Run(NamedTuple):
    """One run of the compiler. Jobs that ask for the same share it."""

    source: Source
    options: tuple[str, ...]
    before: str  # text that goes ahead of the source
    after: str = ""


def _definitions(job: Job) -> list[str]:
    """Only those that the source may read, so that variants which differ in others share their code."""
    operator, source, variant = job
    inputs = {tensor.name for tensor in operator.inputs}
    names = [tensor.name for tensor in operator.inputs]
    names += [tensor.name + "_REF" * (tensor.name in inputs) for tensor in operator.outputs]
    definitions = []
    for name, dtype, tensor_format in zip(map(str.upper, names), *variant, strict=True):
        if source.mentions("DTYPE_") and dtype in DTYPES:
            definitions += [
                f"DTYPE_{name}={DTYPES[dtype].kernel_type}",
                f"ORIG_DTYPE_{name}={DTYPES[dtype].enumerator}",
            ]
        if source.mentions(f"FORMAT_{name}"):
            definitions.append(f"FORMAT_{name}=FORMAT_{tensor_format}")
    return [f"-D{definition}" for definition in dict.fromkeys(definitions)]


def _format_numbers(job: Job) -> str:
    """An #if needs them as macros, which must follow the enum that has the same names."""
    if not any(definition.startswith("-DFORMAT_") for definition in _definitions(job)):
        return ""
    return '#include "graph/types.h"\n' + "".join(f"#define FORMAT_{name} {value}\n" for name, value in FORMATS.items())


def _options(job: Job, key: int, core: str = "") -> list[str]:
    architecture = toolkit.ARCHITECTURES[job.operator.series] + core
    own = [word for word in job.source.options if not word.startswith(IGNORED_OPTIONS + KEY_OPTIONS)]
    return [
        f"--cce-aicore-arch={architecture}",
        toolkit.gpu_option(),
        f"-DTILING_KEY_VAR={key}ULL",
        *_definitions(job),
        *own,
    ]


def _surveys(job: Job) -> list[_Run]:
    if not any(map(job.source.mentions, keys.TELLTALES)):
        return []
    has_cube_code = job.source.mentions("CUBE__") and job.operator.series != "ascend310p"
    cores = ["-vec", "-cube"] if has_cube_code else ["-vec"]
    return [
        _Run(job.source, ("-E", "-P", "-w", *_options(job, 0, core)), keys.PROLOGUE + _format_numbers(job))
        for core in cores
    ]


def _compilation(job: Job, instance: keys.Instance) -> _Run:
    entry = job.operator.entry
    options = ["--cce-aicore-only", f"--operator-entry={entry}", "--workspace-parameter", "-DHAVE_WORKSPACE"]
    options += ["-DHAVE_TILING", *_options(job, instance.key)]
    options += [f"--kernel-type={instance.kernel_type}"] if instance.kernel_type else []
    arguments = instance.template_arguments
    after = f"auto* uncanny_instance = &{entry}<{arguments}>;\n" if arguments else ""
    return _Run(
        job.source, tuple(options), tiling_header.text(job.operator, instance.key) + _format_numbers(job), after
    )


def _wanted(instances: list[keys.Instance], options: list[str]) -> list[keys.Instance]:
    listed = {key for word in options if word.startswith(KEY_OPTIONS) for key in word.partition("=")[2].split(",")}
    return [instance for instance in instances if not listed or str(instance.key) in listed]


class Compiler:
    """An entry of the cache is named after its options, so an edited source replaces its old results."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache.absolute()
        self._shown: set[str] = set()
        self._failed = threading.Event()

    def compile(self, jobs: list[Job]) -> list[list[Kernel]]:
        surveys = [_surveys(job) for job in jobs]
        texts = self._run_all(jobs, surveys)
        instances = []
        for job, parts in zip(jobs, texts, strict=True):
            try:
                instances.append(_wanted(keys.instances(b"".join(parts).decode(errors="replace")), job.source.options))
            except Failure as failure:
                raise Failure(f"the kernel of {job.operator.type}: {failure}") from None
        runs = [[_compilation(job, each) for each in own] for job, own in zip(jobs, instances, strict=True)]
        return [
            [Kernel(instance.key, code) for instance, code in zip(own, codes, strict=True)]
            for own, codes in zip(instances, self._run_all(jobs, runs), strict=True)
        ]

    def _run_all(self, jobs: list[Job], runs: list[list[_Run]]) -> list[list[bytes]]:
        owners = {run: job for job, own in zip(jobs, runs, strict=True) for run in own}
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = dict(zip(owners, pool.map(self._result, owners, owners.values()), strict=True))
        return [[results[run] for run in own] for own in runs]

    def _result(self, run: _Run, job: Job) -> bytes:
        if self._failed.is_set():
            return b""
        folder = self._cache / digest(run.source.path, run.options, run.after)
        made_from = digest(run.source.digest(), run.before, toolkit.installation_stamp())
        output, stamp = folder / "output", folder / "made-from"
        with locked(folder):
            if not (stamp.exists() and output.exists() and stamp.read_text() == made_from):
                stamp.unlink(missing_ok=True)
                self._invoke(run, job, output)
                write_file(stamp, made_from)
            return output.read_bytes()

    def _invoke(self, run: _Run, job: Job, output: Path) -> None:
        source = run.source.path
        write_file(header := output.with_name("tiling_data.h"), run.before)
        if run.after:
            write_file(source := output.with_name("instance.cpp"), f'#include "{run.source.path}"\n{run.after}')
        command = [toolkit.COMPILER, "-include", header, *run.options, "-x", "asc", source, "-o", output]
        result = subprocess.run(list(map(str, command)), stderr=subprocess.PIPE, errors="replace", check=False)
        if result.stderr not in self._shown:
            self._shown.add(result.stderr)
            sys.stderr.write(result.stderr)
        if result.returncode:
            self._failed.set()
            what = f"{job.operator.type} ({', '.join(job.variant.dtypes)}) for {job.operator.series}"
            raise Failure(f"the kernel of {what} does not compile")
