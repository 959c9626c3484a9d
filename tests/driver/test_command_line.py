"""The driver as a program: its options, outputs and messages."""

import os
import signal
import subprocess

import pytest

KERNEL = "__global__ __aicore__ void put(__gm__ int64_t* out, int64_t value) { *out = value; }\n"
PROGRAM = (
    '#include "device.h"\n'
    + KERNEL
    + "int main() { Device d; put<<<1, nullptr, d.stream>>>(d.out, VALUE); d.print(); }\n"
)


def test_cann_flags_and_names(shop):
    shop.write("a.txt", PROGRAM)
    shop.write("flags", f'-DVALUE="(2 + 3)" -I "{shop.programs}" -mllvm -cce-aicore-record-overflow=false')
    shop.run(shop.toolkit / "bin/ccec", "-xcce", "@flags", "--cce-aicore-arch=dav-c220", "-c", "a.txt")
    shop.run(shop.toolkit / "bin/bisheng", "--cce-fatobj-link", "--cce-build-static-lib", "a.o", "-o", "liba.a")
    shop.run(shop.toolkit / "bin/bisheng", "--npu-arch", "dav-2201", "liba.a", "-lascendcl", "-Werror")
    assert shop.run("./a.out").stdout == "5\n"
    assert shop.run(shop.toolkit / "bin/bisheng", "--version").stdout.startswith("Uncanny ")


def test_shared_library_and_c_source(shop):
    shop.write("kernel.cce", KERNEL)
    shop.write("value.c", "int value(void) { int class = 6; return class; }")
    shop.write("main.asc", 'extern "C" int value();\n' + PROGRAM.replace("{ *out = value; }", ";"))
    shop.cc("-shared", "kernel.cce", "-o", "libkernel.so")
    flags = ["-std=c++20", "-DVALUE=value()", "-L.", "-l", "kernel", "-Wl,-rpath,$ORIGIN"]
    assert shop.output_of("main.asc", "value.c", *flags) == "6\n"


def test_standard_input_and_preprocessing(shop):
    shop.cc("-x", "asc", "-", "-DVALUE=7", stdin=PROGRAM)
    assert shop.run("./a.out").stdout == "7\n"
    shop.write("a.asc", "chip = __CCE_AICORE__; k<<<1>>>();")
    assert shop.cc("-E", "-P", "a.asc").stdout.count("chip = 220; k<<<1>>>();") == 1


def test_kernels_are_optimised_unless_asked_otherwise(shop):
    shop.write("a.asc", "#ifdef __OPTIMIZE__\noptimised\n#endif")
    assert "optimised" in shop.cc("-E", "-g", "a.asc").stdout
    assert "optimised" not in shop.cc("-E", "-O0", "a.asc").stdout


def test_debug_information_is_what_was_asked_for(shop):
    shop.write("a.asc", KERNEL)
    levels = [shop.cc("a.asc", "-S", "-emit-llvm", "-o", "-", *flag).stdout for flag in (["-g0"], [], ["-g"])]
    assert [("DILocation" in code, "DILocalVariable" in code) for code in levels] == [
        (False, False),
        (True, False),
        (True, True),
    ]


def test_dependencies_name_the_real_files_of_every_pass(shop):
    shop.write("a b#$.h", KERNEL + "inline void go() { put<<<1>>>(nullptr, 1); }")
    shop.write("cube.h", "")
    shop.write("a.asc", '#include "a b#$.h"\n#ifdef __DAV_C220_CUBE__\n#include "cube.h"\n#endif')
    shop.cc("-c", "a.asc", "-MD", "-MF", "deps", "-o", "the object.o")
    text = (shop.folder / "deps").read_text()
    assert text.startswith("the\\ object.o: a.asc ")
    assert all(name in text for name in ["a\\ b\\#$$.h", "cube.h", "stdint.h"])
    assert str(shop.temporary) not in text
    listing = shop.cc("-MM", "-MP", "-MT", "goal", "a.asc").stdout
    assert listing.startswith("goal: a.asc ")
    assert "cube.h:\n" in listing
    assert "stdint.h" not in listing


@pytest.mark.parametrize(
    ("line", "culprit", "message"),
    [
        ("void f() { int x = missing; }", "missing", "undeclared"),
        ("void f() {\tmissing<<<1, nullptr, nullptr>>>(nullptr, 1); }", "missing", "undeclared"),
        ("void f() { put<<<1, nullptr, missing>>>(nullptr, 1); }", "missing", "undeclared"),
        ("void f() { put<<<1, nullptr, nullptr>>>(nullptr, missing); }", "missing", "undeclared"),
        ("void f() { put<<<1,\n  nullptr, nullptr>>>(nullptr); }", "put", "no matching function"),
        ("void plain() {} void f() { plain<<<1>>>(); }", "plain<", "not declared __global__"),
        ("__global__ void k(int& x) {}", None, "'x' is a reference"),
        ("__global__ int k() { return 1; }", None, "must return void"),
        ("__global__ __mix__(2, 3) void k() {}", None, "__mix__ takes"),
    ],
)
def test_errors_point_at_the_users_text_once(shop, line, culprit, message):
    shop.write("a.asc", KERNEL + line)
    errors = shop.cc("-c", "a.asc", ok=False).stderr
    assert errors.count("error:") == 1
    assert message in errors
    assert "_K_" not in errors
    assert (f"a.asc:2:{line.index(culprit) + 1}: error:" if culprit else "a.asc:2:") in errors
    assert not (shop.folder / "a.o").exists()


def test_warnings_appear_once(shop):
    shop.write("a.asc", "__global__ void k() { int unused; }")
    assert shop.cc("-c", "-Wall", "a.asc").stderr.count("warning:") == 1


def test_an_error_for_cube_cores_alone_fails_the_build(shop):
    shop.write("a.asc", "#ifdef __DAV_C220_CUBE__\nint x = missing;\n#endif\n" + KERNEL)
    errors = shop.cc("-c", "-MD", "a.asc", ok=False).stderr
    assert "a.asc:2:9: error:" in errors
    assert "for cube cores" in errors
    assert os.listdir(shop.folder) == ["a.asc"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--npu-arch=dav-3101", "a.asc"], '"dav-3101" is not supported'),
        (["--cce-aicore-arch=dav-m200", "--npu-soc=Ascend910B1", "a.asc"], "of the 310P, not of Ascend910B1"),
        (["--npu-soc=Ascend910B", "a.asc"], '"Ascend910B" is not supported'),
        (["--cce-auto-sync=maybe", "a.asc"], "on or off"),
        (["--no-such-flag", "a.asc"], "--no-such-flag"),
        (["--coverage", "a.asc"], "--coverage is not supported"),
        (["a.asc", "-o"], "-o needs a value"),
        (["a.asc", "-o", "./a.asc"], "would overwrite"),
        (["a.asc", "-c", "-o", "nowhere/a.o"], "nowhere/a.o"),
        (["b.asc"], "no such file: b.asc"),
        (["a.asc"], "main"),
        ([], "no input files"),
    ],
)
def test_bad_commands_are_refused_by_name(shop, words, message):
    shop.write("a.asc", KERNEL)
    assert message in shop.cc(*words, ok=False).stderr
    assert os.listdir(shop.folder) == ["a.asc"]


def test_run_passes_arguments_input_and_status(shop):
    shop.write(
        "a.asc",
        """#include <stdio.h>
        int main(int, char** argv) { printf("%s|%s|%c", argv[1], argv[2], getchar()); return STATUS; }""",
    )
    result = shop.uncanny("run", "-D", "STATUS=9", "a.asc", "two words", "-o", stdin="x", ok=False)
    assert (result.stdout, result.returncode) == ("two words|-o|x", 9)
    assert os.listdir(shop.folder) == ["a.asc"]


def test_a_stopped_run_ends_its_program_and_cleans_up(shop):
    shop.write("a.asc", '#include <unistd.h>\nint main() { if (write(1, "ready\\n", 6) == 6) sleep(100); }')
    command = [shop.toolkit / "bin/uncanny", "run", "a.asc"]
    with subprocess.Popen(command, cwd=shop.folder, env=shop.environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        process.communicate(timeout=20)
    assert process.returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    "words",
    [
        ["op", "--application=./tool 'a b' c"],
        ["op", "simulator", "--launch-count=2", "--output", "./prof", "./tool", "a b", "c"],
        ["--output=prof", "--application", "tool", "a b", "c"],
    ],
)
def test_msprof_runs_the_program(shop, words):
    shop.write("tool", '#!/bin/sh\necho "$1|$2"; exit 4').chmod(0o755)
    result = shop.run(shop.toolkit / "bin/msprof", *words, ok=False)
    assert (result.stdout, result.returncode) == ("a b|c\n", 4)
    assert "nothing was profiled" in result.stderr
