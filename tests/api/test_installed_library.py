"""The installed library, as seen by the system's own compilers and Python."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

TOOLKIT = Path(os.environ["TOOLKIT"])
LIB64 = TOOLKIT / "lib64"
REFUSING = re.findall(
    r"\n(UNSUPPORTED|ABSENT)\((\w+)\)", (Path(__file__).parents[2] / "src/api/unsupported.cpp").read_text()
)
UNSUPPORTED = {name: 0 if kind == "ABSENT" else 200006 for kind, name in REFUSING}


def output(*command, **variables):
    environment = {"PATH": "/usr/bin:/bin", **variables}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def system(program):
    path = Path("/usr/bin") / program
    if not path.exists():
        pytest.skip(f"the system has no {program}")
    return path


def exported(library):
    return output(system("nm"), "-DC", "--defined-only", "-fjust-symbols", LIB64 / library).splitlines()


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-std=c99"),
        ("g++", "-xc++ -std=c++17 -D_GLIBCXX_USE_CXX11_ABI=0"),
        ("g++", "-xc++ -std=c++17 -D_GLIBCXX_USE_CXX11_ABI=1"),
    ],
)
def test_links_with_the_system_compiler(tmp_path, compiler, flags):
    flags += " -Wall -Wextra -Wpedantic -Werror"
    libraries = "-lascendcl -lplatform -ltiling_api -lregister -lc_sec"
    source, program = Path(__file__).with_name("client.c"), tmp_path / "client"
    output(
        system(compiler),
        *flags.split(),
        source,
        f"-I{TOOLKIT}/include",
        f"-L{LIB64}",
        *libraries.split(),
        "-o",
        program,
    )
    printed = output(program, LD_LIBRARY_PATH=LIB64)
    assert printed == "aaa 0.5 107001 aclrtSetDevice: there is no device 9; there are 8\n"


@pytest.mark.parametrize(("compiler", "language"), [("gcc", "-xc -std=c99"), ("g++", "-xc++ -std=c++11")])
def test_each_aclnn_header_compiles_alone_and_with_the_rest(tmp_path, compiler, language):
    headers = sorted(TOOLKIT.glob("include/aclnn*/**/*.h"))
    headers = [header for header in headers if not {"opdev", "aclnn_kernels"} & set(header.relative_to(TOOLKIT).parts)]
    assert TOOLKIT / "include/aclnnop/aclnn_copy.h" in headers
    sources = {tmp_path / f"{index}.c": [header] for index, header in enumerate(headers)} | {
        tmp_path / "all.c": headers
    }
    for source, included in sources.items():
        source.write_text("".join(f'#include "{header}"\n' for header in included))
    flags = f"{language} -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I{TOOLKIT}/include"
    output(system(compiler), *flags.split(), *sources)


@pytest.mark.parametrize("first", ["libm.so.6", "libstdc++.so.6"])
def test_loads_into_the_system_python_with_nothing_from_the_build(first):
    script = f"""
import ctypes
ctypes.CDLL("{first}", ctypes.RTLD_GLOBAL)
acl = ctypes.CDLL("{LIB64}/libascendcl.so")
assert acl.aclInit(b"/no/such/file") == 100003 and acl.aclrtSetDevice(0) == 0
print(open("/proc/self/maps").read())
"""
    loaded = [Path(path) for path in re.findall(r"/\S+\.so\S*", output(system("python3"), "-c", script))]
    assert (LIB64 / "libuncanny.so").resolve() in loaded
    allowed = [LIB64.resolve(), "/usr", "/lib", "/lib64"]
    assert [path for path in loaded if not any(path.is_relative_to(root) for root in allowed)] == []


def test_exports_what_the_headers_declare_and_no_dependency():
    symbols = exported("libuncanny.so") + exported("libopapi.so")
    headers = "".join(header.read_text() for header in TOOLKIT.glob("include/acl*/**/*.h"))
    declared = set(re.findall(r"^(?:ACL_FUNC_VISIBILITY|ACLNN_API) [^(]*\b(acl\w+)\(", headers, re.MULTILINE))
    for header in ("acl/ops/acl_dvpp.h", "acldvppop/acldvpp_op_api.h"):  # macros make their declarations
        expanded = output(system("gcc"), "-E", "-P", f"-I{TOOLKIT}/include", TOOLKIT / "include" / header)
        declared |= set(re.findall(r"\b(acl(?:dvpp|vdec|venc)\w+)\(", expanded))
    assert declared == {symbol for symbol in symbols if re.fullmatch(r"acl\w+", symbol)} - set(UNSUPPORTED)
    assert [symbol for symbol in symbols if re.search(r"\b(std|fmt|hwy|boost|nlohmann)::", symbol.split("(")[0])] == []
    assert [symbol for symbol in symbols if re.search(r"\b(fmt|nlohmann|__cxx11)::|abi:cxx11", symbol)] == []


def test_only_libopapi_has_operators_so_that_a_custom_one_can_take_the_same_name():
    assert "aclnnCumsum" in set(exported("libopapi.so")) - set(exported("libascendcl.so"))


def test_what_exists_only_for_loading_refuses_by_name():
    acl = ctypes.CDLL(LIB64 / "libascendcl.so")
    acl.aclGetRecentErrMsg.restype = ctypes.c_char_p
    assert "rtKernelLaunch" in UNSUPPORTED
    for name, result in UNSUPPORTED.items():
        assert (acl[name](), acl.aclGetRecentErrMsg().decode()) == (result, f"{name}: not supported")


def test_npu_smi_names_the_chip_where_scripts_look():
    npu_smi = TOOLKIT / "bin/npu-smi"
    table = output(npu_smi, "info", SOC_VERSION="Ascend910B4")
    assert table.splitlines()[6].split()[2] == "910B4"
    assert "emulated" in table
    board = output(npu_smi, "info", "-t", "board", "-i", "0", "-c", "0", SOC_VERSION="Ascend910_9382")
    assert re.findall(r"(?:Chip|NPU) Name +: (\S+)", board) == ["Ascend910", "9382"]
    with pytest.raises(subprocess.CalledProcessError):
        output(npu_smi, "info", "-t", "power", "-i", "0")
