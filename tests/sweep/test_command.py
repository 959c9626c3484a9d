"""`uncanny test` on the operators of `project`, whose Plus has a bug on request."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
Shell = runpy.run_path(HERE.parent / "oppkg/conftest.py")["Shell"]
ONE = "--op Plus --dtype float32 --chip Ascend910B3"
PLUS = "def plus(x, y):\n    return x + y\n"
BUGS = ["none", "tail", "no flag", "overrun", "hang", "input", "cores", "crash", "refusal", "inference", "allowed"]


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("sweep"))
    shutil.copytree(HERE / "project", shell.folder / "a project")
    return shell


@pytest.fixture(scope="module")
def run(shell):
    """In this Python, which has NumPy."""
    return lambda script, ok=True: shell(f'PATH="{Path(sys.executable).parent}:$PATH"; {script}', ok)


@pytest.fixture(scope="module")
def first_report(run):
    """Two commands build the project at once. Its package is quicker to sweep, with no CMake to ask."""
    command = "uncanny test 'a project' --chip Ascend910B3"
    printed = run(f"{command} --op plus --shape 1 >other 2>&1 & {command}; wait $!; cat other")
    run("cp -r .cache/uncanny/*/package-* 'a package'")
    return printed


@pytest.fixture
def sweep(shell, run, first_report):
    def with_reference(text, options, ok, path="a package"):
        shell.write("参考.py", text)
        return run(f"uncanny test '{path}' --reference 参考.py {options}", ok)

    return with_reference


def with_bug(name):
    return f"{PLUS}def plus_inputs(shape):\n    return {{'bug': {BUGS.index(name)}}}\n"


def test_every_kind_of_parameter_passes_on_the_edges(first_report):
    printed = first_report
    assert printed.count("notice: building") == 1
    counts = dict(re.findall(r"(?m)^(.*) on Ascend910B3.*: (\d\d+) passed$", printed))
    operators = {
        "NegateEach in int8",
        "Plus in float16",
        "Plus in float32",
        "RowSums in bfloat16",
        "TakeAbove in int32",
    }
    assert counts.keys() == operators and min(map(int, counts.values())) > 50
    assert "with optional inputs" in printed and "without optional inputs" in printed


@pytest.mark.parametrize(
    ("bug", "options", "report"),
    [
        ("tail", "", r"a wrong result with the shape \[101\], shrunk from .*\n  z\[96\] was never written"),
        (
            "no flag",
            "--shape 3 --shape 4,12001",
            r"pipe-race with the shape \[48001\], shrunk .*\n.*plus.cpp:\d+: error",
        ),
        ("overrun", "--shape 2,11 --shape 5", r"(?s)1 passed, 1 FAILED.*bounds with the shape \[21\]"),
        ("overrun", "--shape 2,11 --no-check", r"a fault with the shape \[21\].*\n.*overruns"),
        ("hang", "--shape 2 --timeout 0.3", r"a timeout with the shape \[2\]\n.*\n.*plus.cpp:\d+"),
        ("input", "", r"a changed input with the shape \[1\]\n  the kernel changes y"),
        (
            "crash",
            "--shape 9 --shape 10",
            r"(?s)1 passed, 1 FAILED.*crash in tiling with the shape \[9\]\n  Segmentation",
        ),
        ("refusal", "", r"a refusal with the shape \[6\].*\n.*GRAPH_FAILED"),
        ("inference", "", r"with the shape \[51\].*\n  z is inferred as \[50\], but the reference gives \[51\]"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bug_is_found_and_shrunk(sweep, bug, options, report):
    assert re.search(report, sweep(with_bug(bug), f"{ONE} {options}", ok=False))


def test_the_repeating_command_gives_the_same_failure(sweep, run):
    text = "import numpy\n" + with_bug("tail").replace("{'bug'", "{'x': numpy.random.rand(*shape), 'bug'")
    first = sweep(text, "--op Plus --chip Ascend910B1 --shape 40,33 --shape 500 --seed 7", ok=False)
    detail, command = re.search(r"\n(  z.*)\n  repeat: (.*)", first).groups()
    again = run(command, ok=False)
    assert detail in again and "1 of 1 cases failed" in again
    assert detail not in run(command.replace("--seed=7", ""), ok=False)


def test_a_bug_of_one_count_of_cores_is_found(sweep):
    printed = sweep(with_bug("cores"), "--op Plus --dtype float16 --shape 48001", ok=False)
    assert "Ascend910B3: 1 passed" in printed and "Ascend910B1: core-race with the shape [48001]" in printed


def test_a_suppressed_finding_is_no_failure(sweep, shell):
    assert "all 2 cases passed" in sweep(with_bug("allowed"), f"{ONE} --shape 4 --shape 5", ok=True)
    shell.write("known.txt", "pipe-race:plus\n")
    sweep(with_bug("no flag"), f"{ONE} --shape 48001 --suppress known.txt", ok=True)


def test_named_lengths_are_shrunk_apart(sweep):
    text = (
        (HERE / "project/reference.py").read_text().replace("x.sum(1)", "x[:, :7].sum(1) if len(x) > 2 else x.sum(1)")
    )
    assert "a wrong result with rows=3, columns=8, shrunk" in sweep(text, "--op RowSums --shape 50,60", ok=False)


@pytest.mark.parametrize(
    ("dtype", "result", "tolerances", "ok"),
    [
        ("float16", "(x + y) * 1.002", {}, True),
        ("float16", "(x + y) * 1.02", {}, False),
        ("float32", "(x + y) * 1.002", {}, False),
        ("float32", "(x + y) * 1.002", {"float32": 0.003}, True),
        ("float32", "x + y + float('nan')", {}, False),
    ],
)
def test_tolerances_follow_the_dtype_and_the_size_of_the_results(sweep, dtype, result, tolerances, ok):
    text = f"TOLERANCES = {tolerances}\n{PLUS.replace('x + y', result)}"
    text += "def plus_inputs(random):\n    return {name: random.normal(0, 1e-3, 999) for name in 'xy'}\n"
    assert ("a wrong result" not in sweep(text, f"--op Plus --dtype {dtype} --chip Ascend910B3", ok)) == ok


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "", "must define a function negate_each or plus"),
        ("def plus(:", "", "参考.py: SyntaxError"),
        ("def plus(a): ...", "", "plus takes a, but Plus has only x, y, bug"),
        ("def plus(x):\n    return x.nothing", "", r"参考.py:2: AttributeError: .* \(for the shape"),
        ("def plus(x): ...", "", "plus must return the arrays for z"),
        ("def take_above(x): ...", "", "needs a value for least; have a function take_above_inputs"),
        (PLUS + "def plus_inputs(shape): return {'bug': 1.5}", "", "gives 1.5 for bug"),
        (PLUS + "def plus_inputs(shape): ...", "", "every case was skipped"),
        (PLUS, "--chip Ascend310P3", "built for ascend910b, and Ascend310P3 is not"),
        (PLUS, "--chip Ascend910B9", 'the chip "Ascend910B9" is not supported'),
        (PLUS, "--dtype int8", "no variant is left to run"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_is_named(sweep, text, options, message):
    assert re.search(message, sweep(text, options, ok=False))


def test_an_edit_is_built(sweep, shell):
    kernel = shell.folder / "a project/op_kernel/negate_each.cpp"
    text, options = kernel.read_text(), "--op NegateEach --shape 9 --chip Ascend910B3 --optional without"
    kernel.write_text(text.replace("- x[i]", "- z[i]"))
    assert re.search(r"(?s)does not build.*negate_each.cpp:\d+.*'z'", sweep("", options, ok=False, path="a project"))
    kernel.write_text(text.replace("- x[i]", "+ x[i]"))
    sweep("def negate_each(terms): return terms", options, ok=True, path="a project")
    kernel.write_text(text)
    (cache,) = shell.folder.glob(".cache/uncanny/*/build")
    assert len(list(cache.parent.glob("package-*"))) == 1
