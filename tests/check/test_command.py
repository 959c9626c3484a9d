"""`uncanny check` itself: statuses, options, SARIF, suppressions, and the programs that it can run."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

EXAMPLES = sorted((Path(__file__).resolve().parents[2] / "examples").glob("*.asc"))

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void racy(GM_ADDR data) {
  GlobalTensor<float> global;
  global.SetGlobalBuffer((__gm__ float*)data);
  const LocalTensor<float> tile(TPosition::VECIN, 0, 64);
  DataCopy(tile, global, 64);  // LOAD
  Abs(tile, tile, 64);  // USE
}
"""
LOAD, USE = 7, 8
LAUNCH = """#include "acl/acl.h"
extern "C" void launch(int blocks) {
  void* data = nullptr;
  aclrtSetDevice(0);
  aclrtMalloc(&data, 256, ACL_MEM_MALLOC_HUGE_FIRST);
  racy<<<blocks, nullptr, nullptr>>>((uint8_t*)data);
  aclrtSynchronizeStream(nullptr);
  aclrtFree(data);
}
"""
MAIN = """#include <sys/wait.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <string>
int main(int argc, char** argv) {
  const std::string then = argc > 1 ? argv[1] : "";
  launch(1);
  if (then == "repeat") launch(3), launch(2);
  if (then == "abort") abort();
  if (then == "segfault") *(volatile int*)8 = 0;
  if (then == "_exit") _exit(0);
  if (then == "exec") execlp("true", "true", nullptr);
  if (then == "fork") fork() == 0 ? launch(1) : (void)wait(nullptr);
  if (then == "pause") puts("ready"), fflush(stdout), sleep(60);
}
"""
SOURCE = KERNEL + LAUNCH + MAIN
FILE = "my kernels/racy.asc"
RACE = [(FILE, USE, "pipe-race")]


def build(desk, text=SOURCE, name=FILE):
    desk.write(name, text)
    desk.cc(name, "-o", "racy")


@pytest.fixture(scope="module")
def racy(shared_desk):
    """A desk that holds the program `racy`."""
    build(shared_desk)
    return shared_desk


def results_in(path):
    return json.loads(path.read_bytes().decode())["runs"][0]["results"]


@pytest.mark.parametrize("status", [0, 1, 7])
def test_without_faults_the_status_and_streams_are_the_commands(desk, status):
    result = desk.check("--", "sh", "-c", f"cat; echo oops >&2; exit {status}", stdin="hello")
    assert (result.returncode, result.stdout, result.faults) == (status, "hello", [])
    assert result.stderr.startswith("oops\n")


def test_a_signal_is_a_failure(desk):
    assert desk.check("sh", "-c", "kill -TERM $$").returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)


def test_options_after_the_command_are_the_commands(desk):
    assert desk.check("echo", "--sarif=x", "a b", "--").stdout == "--sarif=x a b --\n"


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ([], "name a command"),
        (["--"], "name a command"),
        (["--colour", "touch", "ran"], "--colour"),
        (["--sarif=", "touch", "ran"], "--sarif"),
        (["--sarif=no folder/x.sarif", "touch", "ran"], "no folder/x.sarif"),
        (["--suppress=absent.txt", "touch", "ran"], "absent.txt"),
        (["--suppress=/", "touch", "ran"], "/"),
        (["--", "./absent"], "./absent"),
    ],
)
def test_a_bad_command_line_is_named_and_runs_nothing(desk, words, named):
    result = desk.check(*words)
    assert result.returncode > 0
    assert named in result.stderr
    assert "no faults" not in result.stderr
    assert not (desk.folder / "ran").exists()


def test_help_and_the_page_name_the_same_kinds(desk):
    page = (Path(__file__).resolve().parents[2] / "docs/check.md").read_text()
    kinds = re.findall(r"^  ([a-z][a-z-]+)  ", desk.check("--help").stdout, re.MULTILINE)
    assert set(kinds) == set(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE))


def test_a_program_is_silent_without_the_checker(racy):
    assert racy.must("./racy").stderr == ""


def test_a_fault_outranks_the_commands_status(racy):
    result = racy.check("sh", "-c", "./racy; exit 7")
    assert (result.returncode, result.faults) == (1, RACE)


@pytest.mark.parametrize(
    ("script", "times"), [("./racy repeat", 6), ("./racy & ./racy & (cd /; ~-/racy); wait", 3), ("./racy fork", 2)]
)
def test_repeats_are_folded_over_cores_launches_and_processes(racy, script, times):
    result = racy.check("bash", "-c", script)
    assert result.faults == RACE
    assert f"seen {times} times" in result.stderr


@pytest.mark.parametrize("end", ["abort", "segfault", "_exit", "exec"])
def test_a_finding_outlives_its_process(racy, end):
    result = racy.check("./racy", end)
    assert (result.returncode, result.faults) == (1, RACE)


def test_a_check_inside_a_check_keeps_its_own_findings(racy):
    result = racy.check(racy.uncanny, "check", "./racy")
    assert (result.returncode, result.faults) == (1, RACE)


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupted_check_reports_what_it_has(racy, send, number):
    with subprocess.Popen(
        [racy.uncanny, "check", "./racy", "pause"],
        cwd=racy.folder,
        env=racy.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, number)
        stderr = process.communicate(timeout=30)[1]
    assert process.returncode != 0
    assert f"{FILE}:{USE}: error: pipe-race" in stderr
    assert not list(racy.temporary.iterdir())


def test_sarif_gives_the_rule_and_both_lines(racy):
    assert racy.check("--sarif=out.sarif", "./racy").faults == RACE
    log = json.loads((racy.folder / "out.sarif").read_text())
    (run,) = log["runs"]
    (result,) = run["results"]
    assert (log["version"], result["ruleId"], result["level"]) == ("2.1.0", "pipe-race", "error")
    assert "pipe-race" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert "MTE2_V" in result["message"]["text"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("my%20kernels/racy.asc", USE)
    assert LOAD in [other["physicalLocation"]["region"]["startLine"] for other in result["relatedLocations"]]


def test_a_clean_run_replaces_old_sarif(desk):
    path = desk.write("out.sarif", "x" * 100000)
    assert desk.check("--sarif=out.sarif", "true").returncode == 0
    assert results_in(path) == []


@pytest.mark.parametrize("name", ["算子/核 #1 100%.asc", "a:b/it's.asc", "../outside.asc"])
def test_sarif_takes_odd_paths_and_text(desk, name):
    build(desk, SOURCE.encode().replace(b"USE", '"\\\t\x01 绝对值 '.encode() + "绝对值".encode("gbk")), name)
    assert "绝对值" in desk.check("--sarif=out.sarif", "./racy").stderr
    (result,) = results_in(desk.folder / "out.sarif")
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w/.:%~'-]+", uri, re.ASCII)
    assert (desk.folder / unquote(urlparse(uri).path)).samefile(desk.folder / name)


@pytest.mark.parametrize(
    ("rules", "suppressed"),
    [
        ("pipe-race:racy", True),
        ("*:ra*", True),
        (f"pipe-race:{FILE}", True),
        ("pipe-race:racy.asc", True),
        (f"pipe-race:{FILE}:{USE}", True),
        (f"pipe-race:{FILE}:{LOAD}", True),
        ("*:my kernels/*", True),
        ("\ufeffpipe-race:racy\r\n", True),
        ("# 已知问题\r\n\r\n  pipe-race:racy  \r\n", True),
        ("# 已知问题\npipe-race:racy\n".encode("gbk"), True),
        ("", False),
        ("# pipe-race:racy", False),
        ("core-race:racy", False),
        ("pipe-race:rac", False),
        ("pipe-race:acy.asc", False),
        (f"pipe-race:{FILE}:{USE}0", False),
    ],
)
def test_suppression_files(racy, rules, suppressed):
    racy.write("known faults.txt", rules)
    result = racy.check("--suppress=known faults.txt", "--sarif=out.sarif", "./racy")
    assert (result.returncode, result.faults) == ((0, []) if suppressed else (1, RACE))
    live = [result for result in results_in(racy.folder / "out.sarif") if not result.get("suppressions")]
    assert len(live) == len(result.faults)


def test_suppression_files_add_up(racy):
    racy.write("first", "pipe-race:racy")
    racy.write("second", "leak:*")
    assert racy.check("--suppress=first", "--suppress=second", "./racy").returncode == 0


@pytest.mark.parametrize("rule", ["pipe_race:racy", "racy", "pipe-race:"])
def test_a_bad_suppression_is_named_by_its_line(desk, rule):
    desk.write("known.txt", f"# fine\n{rule}\n")
    result = desk.check("--suppress=known.txt", "true")
    assert result.returncode > 0
    assert "known.txt:2" in result.stderr


@pytest.mark.parametrize(
    ("marker", "comment", "encoding", "newline", "suppressed"),
    [
        ("USE", "uncanny: allow pipe-race", "utf-8", "\n", True),
        ("LOAD", "uncanny: allow pipe-race", "utf-8-sig", "\r\n", True),
        ("USE", "已知 uncanny: allow pipe-race，无害", "gbk", "\r\n", True),
        ("USE", "uncanny: allow core-race", "utf-8", "\n", False),
    ],
)
def test_suppression_comments(desk, marker, comment, encoding, newline, suppressed):
    build(desk, SOURCE.replace(marker, comment).replace("\n", newline).encode(encoding))
    result = desk.check("./racy")
    assert (result.returncode, result.faults) == ((0, []) if suppressed else (1, RACE))


def test_a_missing_source_keeps_its_line_numbers(desk):
    build(desk)
    (desk.folder / FILE).unlink()
    assert desk.check("./racy").faults == RACE


def test_a_stripped_program_is_reported_by_its_kernel(racy):
    racy.cc(FILE, "-g0", "-s", "-o", "stripped")
    result = racy.check("./stripped")
    assert result.returncode == 1
    assert re.search(r"pipe-race.*\n  in kernel racy", result.stderr)


def test_python_loads_and_unloads_a_library(desk):
    desk.write(FILE, KERNEL + LAUNCH)
    desk.cc("-shared", FILE, "-o", "libracy.so")
    script = "import ctypes, _ctypes; lib = ctypes.CDLL('./libracy.so'); lib.launch(2); _ctypes.dlclose(lib._handle)"
    result = desk.check(sys.executable, "-c", script)
    assert (result.returncode, result.faults) == (1, RACE)


def test_run_compiles_and_checks_in_one_step(racy):
    assert racy.check(racy.uncanny, "run", FILE).faults == RACE


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize("options", ["-g", "-O2 -gdwarf-4 -no-pie", "-O2 -g -gz"])
def test_a_host_built_by_gcc(desk, options):
    desk.write(
        "main.cpp",
        """#include "acl/acl.h"
        int main() {
          void* data = nullptr;
          aclrtSetDevice(0);
          aclrtMalloc(&data, 256, ACL_MEM_MALLOC_HUGE_FIRST);
          aclrtMemsetAsync(data, 256, 0, 256, nullptr);
          aclrtFree(data);
          return 0;
        }""",
    )
    libraries = desk.toolkit / "lib64"
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lascendcl"]
    desk.must("g++", *options.split(), "main.cpp", f"-I{desk.toolkit}/include", *link)
    assert desk.check("./a.out").faults == [("main.cpp", 7, "pending-memory")]


@pytest.mark.parametrize("build_type", ["Debug", "RelWithDebInfo"])
def test_the_cpu_debug_route(desk, build_type):
    main = """#include "tikicpulib.h"
        int main() {
          auto* data = (uint8_t*)GmAlloc(256);
          SetKernelMode(KernelMode::AIV_MODE);
          ICPU_RUN_KF(racy, 2, data);
          GmFree(data);
        }"""
    desk.write("main.cpp", KERNEL + main)
    project = """cmake_minimum_required(VERSION 3.16)
        project(p CXX)
        find_package(tikicpulib REQUIRED)
        add_executable(main main.cpp)
        target_link_libraries(main tikicpulib::Ascend910B1)"""
    desk.write("CMakeLists.txt", project)
    script = f'source "$0/set_env.sh"; cmake -B build -G Ninja -DCMAKE_BUILD_TYPE={build_type}; cmake --build build'
    desk.must("bash", "-euc", script, desk.toolkit)
    assert desk.check("build/main").faults == [("main.cpp", USE, "pipe-race")]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_is_clean(desk, example):
    desk.cc(example, "-o", "example")
    result = desk.check("./example")
    assert (result.returncode, result.faults) == (0, []), result.stderr
    assert "right" in result.stdout
