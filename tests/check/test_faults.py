"""The pairs in programs/, as pairs.h describes them. UNCANNY_UPDATE_EXPECTED=1 rewrites the expected reports."""

import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"
# faults.asc marks its lines with a name alone.
KINDS_IN_FAULTS = {
    "missing_flag": "pipe-race",
    "flag_too_early": "pipe-race",
    "wait_never_set": "deadlock",
    "last_tile_too_long": "bounds",
    "buffers_exceed_ub": "bounds",
    "short_operand": "bounds",
    "unaligned_operand": "alignment",
    "part_block": "part-block",
    "partly_cleared": "uninitialised",
    "size_never_given": "unset-size",
    "cores_overlap": "core-race",
    "barrier_skipped": "deadlock",
    "streams_unordered": "stream-race",
}


class Case(NamedTuple):
    program: str
    name: str
    line: int = 0
    kind: str = ""


def cases_of(path):
    text = path.read_text()
    kinds = KINDS_IN_FAULTS if path.stem == "faults" else dict(re.findall(r"// (\w+): ([a-z-]+)$", text, re.MULTILINE))
    lines = {line.rpartition("  // ")[2].partition(":")[0]: number for number, line in enumerate(text.splitlines(), 1)}
    names = list(kinds) if path.stem == "faults" else re.findall(r"^(?:HOST_)?PAIR\((\w+)", text, re.MULTILINE)
    clean = re.findall(r"^(?:HOST_)?CLEAN\((\w+)", text, re.MULTILINE)
    return [Case(path.name, name, lines[name], kinds[name]) for name in names] + [Case(path.name, n) for n in clean]


CASES = [case for path in sorted(PROGRAMS.glob("*.asc")) for case in cases_of(path)]
PAIRS = [case for case in CASES if case.kind]
UNOPTIMISED = [case for case in CASES if case.program in ("faults.asc", "queues.asc", "pointers.asc", "polling.asc")]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{Path(case.program).stem}.{case.name}")


@pytest.fixture(scope="module")
def check(shared_desk):
    main = shared_desk.folder / "main.o"
    shared_desk.cc("-c", "main.cpp", "-o", main, folder=PROGRAMS)

    @functools.cache
    def build(program, level):
        options = re.search(r"^// Options: (.*)", (PROGRAMS / program).read_text(), re.MULTILINE)
        binary = shared_desk.folder / (program + level)
        inputs = [program] if program == "faults.asc" else [program, main]
        shared_desk.cc(level, *inputs, *(options[1].split() if options else []), "-o", binary, folder=PROGRAMS)
        return binary

    def run(case, half, level="-O2", threads=1):
        command = [build(case.program, level), case.name, half]
        return shared_desk.check("--", *command, folder=PROGRAMS, UNCANNY_THREADS=str(threads))

    return run


def stable_report(stderr):
    """Without what the runtime printed before it, and without addresses."""
    report = stderr[re.search(r"^(\S+ )?error: [a-z-]+: ", stderr, re.MULTILINE).start() :]
    return re.sub(r"0x[0-9a-f]{6,}", "ADDRESS", report).replace(f"{PROGRAMS}/", "")


def expected_reports(path):
    parts = re.split(r"^==== (\w+)\n", path.read_text() if path.exists() else "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def assert_clean(result):
    assert (result.returncode, result.faults) == (0, []), result.stdout + result.stderr


def assert_blamed(result, case):
    assert result.returncode == 1, result.stdout + result.stderr
    assert (case.program, case.line, case.kind) in result.faults, result.stderr


@each(CASES)
def test_good_is_clean(check, case):
    assert_clean(check(case, "good"))


@each(PAIRS)
def test_bad_is_blamed_on_its_line_with_its_expected_report(check, case):
    result = check(case, "bad")
    assert_blamed(result, case)
    path = (PROGRAMS / case.program).with_suffix(".expected")
    reports = expected_reports(path)
    if os.environ.get("UNCANNY_UPDATE_EXPECTED"):
        reports[case.name] = stable_report(result.stderr)
        names = [pair.name for pair in PAIRS if pair.program == case.program and pair.name in reports]
        path.write_text("".join(f"==== {name}\n{reports[name]}" for name in names))
    assert stable_report(result.stderr) == reports.get(case.name)


@each(UNOPTIMISED)
def test_the_verdict_holds_unoptimised_and_on_several_threads(check, case):
    assert_clean(check(case, "good", "-O0", threads=3))
    if case.kind:
        assert_blamed(check(case, "bad", "-O0", threads=3), case)


def test_every_kind_has_several_pairs(desk):
    kinds = re.findall(r"^  ([a-z][a-z-]+)  ", desk.check("--help").stdout, re.MULTILINE)
    assert set(kinds) == {case.kind for case in PAIRS}
    assert [kind for kind in kinds if sum(case.kind == kind for case in PAIRS) < 2] == []
