"""Chooses the sweeps that a command line asks for, and runs them."""

import argparse
import contextlib
import functools
from collections.abc import Iterator

import numpy as np

from uncanny import toolkit
from uncanny.calling import package
from uncanny.failure import Failure, notice
from uncanny.names import snake_case
from uncanny.project.description import Operator, Variant
from uncanny.sweep import arrays, reference, report, shapes
from uncanny.sweep.cases import Cases, Setting
from uncanny.sweep.device import Device
from uncanny.sweep.sweep import Sweep

# One for each count of cores, which is what tiling depends on.
CHIPS = ["Ascend910B3", "Ascend910B1", "Ascend910_9362", "Ascend910_9382", "Ascend310P3"]
PLAIN_FORMATS = {"ND", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC", "NC", "NCL"}


def _types(built: package.Package, file: reference.File, wanted: list[str] | None) -> list[str]:
    types = list(map(built.type_named, wanted or built.types()))
    missing = [each for each in types if not file.has(each)]
    if missing and (wanted or missing == types):
        raise Failure(f"{file.path} must define a function {' or '.join(map(snake_case, missing))}")
    if missing:
        notice(f"{file.path} has no reference for {', '.join(missing)}")
    return [each for each in types if each not in missing]


def _variants(operator: Operator, wanted: list[str] | None) -> list[Variant]:
    """One for each list of dtypes."""
    chosen: dict[tuple[str, ...], Variant] = {}
    for variant in operator.variants():
        if wanted and not any(f"{','.join(variant.dtypes)},".startswith(f"{each},") for each in wanted):
            continue
        if lacking := {*variant.dtypes, *variant.formats} - arrays.SUPPORTED - PLAIN_FORMATS:
            notice(f"a variant of {operator.type} is left out, since it has {', '.join(sorted(lacking))}")
        else:
            chosen.setdefault(variant.dtypes, variant)
    return list(chosen.values())


def _sweeps(built: package.Package, file: reference.File, options: argparse.Namespace) -> Iterator[Sweep]:
    types = _types(built, file, options.op)
    checker = None if options.no_check else [f"--suppress={options.suppress}"] if options.suppress else []
    for chip in dict.fromkeys(options.chip or CHIPS):
        operators = [each for each in built.operators if each.type in types and each.series == toolkit.series_of(chip)]
        if options.chip and not operators:
            all_series = ", ".join(sorted({each.series for each in built.operators if each.type in types}))
            raise Failure(f"the project is built for {all_series}, and {chip} is not among those")
        device = Device(chip, checker, options.timeout)
        for operator in operators:
            cases = Cases(built.folder, operator, file)
            choices = [each for each in ("without", "with") if options.optional in (None, each)]
            for variant in _variants(operator, options.dtype):
                for choice in choices if cases.has_optional_inputs() else ["without"]:
                    yield Sweep(cases, device, Setting(variant, choice == "with", options.seed), file.tolerances)


def _shapes(cases: Cases, constants: list[int], options: argparse.Namespace) -> list[shapes.Shape]:
    for shape in options.shape or []:
        if cases.rank not in (None, len(shape)):
            raise Failure(f"for {cases.operator.type}, --shape must give the lengths ({', '.join(cases.lengths)})")
    return list(options.shape or shapes.edges(cases.rank, constants, options.seed))


def run(options: argparse.Namespace) -> int:
    np.seterr(all="ignore")  # NaN and infinity are results like any other
    built = package.obtain(options.project)
    file = reference.File(options.reference or options.project / "reference.py")
    sweeps = list(_sweeps(built, file, options))
    if not sweeps:
        known = sorted({",".join(variant.dtypes) for each in built.operators for variant in each.variants()})
        raise Failure(f"no variant is left to run; the project has {' and '.join(known)}")
    constants = shapes.constants_in(options.project)
    with contextlib.ExitStack() as stack:
        stack.callback(report.show_progress)
        for sweep in sweeps:
            stack.callback(sweep.device.close)
            all_shapes = _shapes(sweep.cases, constants, options)
            sweep.run(all_shapes, functools.partial(report.show_progress, sweep))
            report.show_counts(sweep, len(all_shapes))
        report.show_failures(sweeps, options)
    passed, failed = sum(each.passed for each in sweeps), sum(len(each.failures) for each in sweeps)
    if not passed + failed:
        raise Failure("every case was skipped")
    checked = "" if options.no_check else " under the checker"
    print(
        f"\nuncanny test: {failed} of {passed + failed} cases failed"
        if failed
        else f"uncanny test: all {passed} cases passed{checked}"
    )
    return 1 if failed else 0
