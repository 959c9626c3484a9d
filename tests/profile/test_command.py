"""`uncanny profile` and `msprof` as commands."""

import itertools
import json

import pytest

FILL = 64 + 24  # cycles


@pytest.fixture(scope="module")
def program(shared_desk):
    return shared_desk.build("programs/launches.asc", "launches")


def test_the_summary(desk, program):
    result = desk.profile("--", program, "10", "operator")
    assert (result.returncode, result.stdout) == (0, "10 gives 0\noperator gives 0\n")
    for words in ("kernel fill, on 1 block", f"({10 + 10 * FILL} cycles)", "UB 16 KiB of 192 KiB", "launches.asc:13"):
        assert words in result.stderr
    assert "measured on this host" in result.stderr
    assert "estimates for Ascend910B3" in result.stderr
    assert not list(desk.folder.iterdir())


def test_launches_and_processes_add_up(desk, program):
    kernel = desk.kernels("sh", "-c", f"'{program}' 1 30 2 && '{program}' 20")["fill"]
    assert kernel["estimated_cycles"] == 10 + 30 * FILL
    wanted = {"count": 4, "total_us": 40 + 53 * FILL, "least_us": 10 + FILL, "most_us": 10 + 30 * FILL}
    assert kernel["launches"] == pytest.approx({key: value / 1800 for key, value in wanted.items()} | {"count": 4})


def test_a_repeated_launch_gets_its_own_estimate_again(desk, program):
    launches = desk.kernels(program, *["3", "7", "3", "7", "7", "4"])["fill"]["launches"]
    assert (launches["count"], launches["total_us"]) == (6, pytest.approx((60 + 31 * FILL) / 1800))


@pytest.mark.parametrize(
    ("options", "word", "reason"),
    [(["--launch-count", "1"], "5", "passed_over"), ([], "fault", "faulted"), ([], "endless", "too_long")],
)
def test_launches_with_no_estimate(desk, program, options, word, reason):
    result = desk.profile(*options, "--json", "--", program, "1", word)
    document = json.loads(result.stdout)
    assert [(each["reason"], each["count"]) for each in document["not_estimated"]] == [(reason, 1)]
    assert [kernel["estimated_cycles"] for kernel in document["kernels"]] == [10 + FILL]
    assert (f"{word} gives 0" in result.stderr) == (word != "fault")
    assert "no estimate for 1 launch" in result.stderr


def test_a_killed_program_leaves_its_kernels(desk, program):
    result = desk.profile("--json=out.json", program, "3", "kill")
    assert result.returncode == 137
    assert json.loads((desk.folder / "out.json").read_text())["kernels"][0]["estimated_cycles"] == 10 + 3 * FILL


def test_the_trace(desk, program):
    desk.profile("--trace", "trace.json", "--", program, "20000", "operator")
    events = json.loads((desk.folder / "trace.json").read_text())["traceEvents"]
    names = {event["args"]["name"] for event in events if event["ph"] == "M"}
    assert names == {"fill on Ascend910B3 (estimated)", "vector core 0 V", "host (measured)"}
    measured = {(event["cat"], event["name"]) for event in events if event.get("cat", "").startswith("measured")}
    assert {("measured,operator", "aclnnAbs"), ("measured,call", "aclrtMalloc"), ("measured,kernel", "fill")} < measured

    spans = [event for event in events if event.get("cat") == "estimated"]
    assert len(spans) < 10_000
    assert spans[0]["name"] == "Duplicate"
    assert spans[0]["args"]["line"].endswith("launches.asc:13")
    assert spans[-1]["name"] == "100% busy"
    assert spans[-1]["ts"] + spans[-1]["dur"] == pytest.approx(20000 * FILL / 1800, abs=0.02)
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-9 for a, b in itertools.pairwise(spans))


def test_diff(desk, program):
    desk.profile("--output", "旧 one", "--", program, "100")
    desk.profile("--json", "new.json", "--", program, "150")
    result = desk.profile("--diff", "旧 one", "new.json")
    assert result.returncode == 0
    assert "kernel fill: estimated 4.89 µs -> 7.34 µs (+49.9%)" in result.stdout
    assert "Duplicate(tile" in result.stdout
    assert desk.profile("--diff", "旧 one", "new.json", "--fail-above=40").returncode == 1
    assert desk.profile("--diff", "旧 one", "new.json", "--fail-above", "60%").returncode == 0
    assert desk.profile("--diff", "new.json", "旧 one", "--fail-above=0").returncode == 0


def test_msprof(desk, program):
    words = ["op", "simulator", "--soc-version=Ascend910B3", "--output=prof", f"--application='{program}' 4"]
    assert "kernel fill" in desk.must(desk.toolkit / "bin/msprof", *words).stderr
    assert {path.name for path in desk.folder.glob("prof/OPPROF_*/*")} == {"profile.json", "report.html", "trace.json"}


def test_the_checker_comes_first(desk, program):
    result = desk.profile("--", desk.uncanny, "check", "--", program, "1")
    assert "no faults in 1 launch" in result.stderr
    assert "nothing was profiled" in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a command"),
        (["--fast", "true"], "no option --fast"),
        (["--html", "--", "true"], "--html needs a value"),
        (["--html=none/report.html", "--", "touch", "ran"], "none/report.html"),
        (["--launch-count=0", "true"], "a whole number from 1"),
        (["nonesuch"], "cannot run nonesuch"),
        (["--diff", "text.json"], "needs two profiles"),
        (["--diff", "text.json", "text.json", "--fail-above=much"], "needs a percentage"),
        (["--diff", "none.json", "text.json"], "none.json"),
        (["--diff", "text.json", "text.json"], "text.json is not a profile"),
        (["--diff", "later.json", "later.json"], "version 2"),
        (["--diff", "cut.json", "cut.json"], "is damaged"),
    ],
)
def test_refusals(desk, words, cause):
    desk.write("text.json", "[1]")
    desk.write("later.json", '{"format": "uncanny-profile", "version": 2}')
    desk.write("cut.json", '{"format": "uncanny-profile", "version": 1, "kernels": [{"name": "a"}]}')
    result = desk.profile(*words)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (1, True, False), result.stderr
    assert not (desk.folder / "ran").exists()
