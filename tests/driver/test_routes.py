"""set_env.sh, and the ways in which CMake projects build kernels."""

import os
import shutil
from pathlib import Path

import pytest

# UNCANNY_TEST_CMAKE tries another version of CMake.
CMAKE = os.environ.get("UNCANNY_TEST_CMAKE", "cmake")
START = "cmake_minimum_required(VERSION 3.16)\n"
ASCENDC = "project(p CXX)\ninclude($ENV{ASCEND_HOME_PATH}/tools/tikcpp/ascendc_kernel_cmake/ascendc.cmake)\n"

needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")
each_generator = pytest.mark.parametrize("generator", [pytest.param("Unix Makefiles", marks=needs_make), "Ninja"])


def configure(shop, text, generator="Ninja", chip="Ascend910B1", **options):
    shop.write("CMakeLists.txt", START + text)
    shutil.copy(shop.programs / "device.h", shop.folder)
    flags = f"-DSOC_VERSION={chip} -DCMAKE_BUILD_TYPE=Debug -DCMAKE_INSTALL_PREFIX=out -DCMAKE_INSTALL_LIBDIR=lib"
    return shop.shell(f"{CMAKE} -S . -B build -G '{generator}' {flags}", **options)


def build(shop):
    return shop.shell(f"{CMAKE} --build build").stdout


def test_set_env_is_idempotent_and_shadows_nothing(shop):
    moved = shop.folder / "the [toolkit]"
    shutil.copytree(shop.toolkit, moved, symlinks=True)
    script = """
        cd /; source "$0/set_env.sh"; first=$(env)
        source "$0/bin/setenv.bash"; [[ $first == "$(env)" ]]
        echo "$ASCEND_HOME_PATH"; echo "$LD_LIBRARY_PATH"; echo "$PATH"; command -v python3"""
    own_python = shop.write("bin/python3", "#!/bin/sh")
    own_python.chmod(0o755)
    path = f"{own_python.parent}:/usr/bin:/bin"
    assert shop.run("bash", "-euc", script, moved, PATH=path).stdout.splitlines() == [
        str(moved),
        f"{moved}/lib64",
        f"{moved}/bin:{path}:{moved}/libexec/uncanny/fallback",
        str(own_python),
    ]
    shop.write("a.asc", '#include "kernel_operator.h"\nint main() {}')
    shop.run(moved / "compiler/ccec_compiler/bin/ccec", "a.asc")
    shop.run("./a.out")


def test_no_link_in_the_toolkit_dangles(shop):
    paths = [Path(folder, name) for folder, _, names in os.walk(shop.toolkit) for name in names]
    assert [path for path in paths if not path.exists()] == []
    assert (shop.toolkit / "tools/simulator/Ascend910B4-1/lib/libascendcl.so").exists()


KERNEL_LIBRARY = """#include "kernel_operator.h"
#include "tiling.h"
#ifndef __OPTIMIZE__
#error kernels should be optimised in a Debug build
#endif
extern "C" __global__ __aicore__ void scale(__gm__ int64_t* out, SCALE factor, Mode mode, Tiling tiling) {
  *out = factor * tiling.rows * tiling.columns * (mode == Mode::negate ? -1 : 1) + OFFSET + EXTRA + OPTION;
}"""
TILING = "struct Tiling { int32_t rows, columns; }; enum class Mode : int8_t { keep, negate };\n"
HOST = """#include "aclrtlaunch_scale.h"
#include "device.h"
#include "inc/tiling.h"
int main() {
  Device device;
  Tiling tiling = {3, 5};
  must(ACLRT_LAUNCH_KERNEL(scale)(1, device.stream, device.out, 2, Mode::negate, &tiling));
  tiling = {};
  device.print();
  printf("%s %d\\n", aclrtGetSocName(), aclrtlaunch_scale(0, device.stream, device.out, 2, Mode::keep, &tiling) != 0);
}"""


@each_generator
def test_ascendc_library(shop, generator):
    kind, suffix = ("SHARED", "so") if generator == "Ninja" else ("STATIC", "a")
    shop.write("kernel.cpp", KERNEL_LIBRARY)
    shop.write("inc/tiling.h", TILING + "#define SCALE int32_t")
    shop.write("main.cpp", HOST)
    project = f"""ascendc_library(kernels {kind} kernel.cpp)
        ascendc_include_directories(kernels PRIVATE inc)
        ascendc_compile_definitions(kernels PRIVATE -DOFFSET=100 "$<$<BOOL:ON>:EXTRA=(500 + 500)>")
        ascendc_compile_definitions(kernels PRIVATE $<$<BOOL:OFF>:OFFSET=0>)
        ascendc_compile_options(kernels PRIVATE -DOPTION=10000 --cce-auto-sync=off)
        add_executable(main main.cpp)
        target_compile_options(main PRIVATE -Wall -Wextra -Werror)
        target_link_libraries(main PRIVATE host_intf_pub kernels c_sec)"""
    configure(shop, ASCENDC + project, generator)
    build(shop)
    assert shop.run("build/main").stdout == "11070\nAscend910B1 1\n"
    assert "Ascend910B4" in shop.run("build/main", SOC_VERSION="Ascend910B4").stdout
    assert "Building" not in build(shop)

    shop.shell(f"{CMAKE} --install build")
    assert (shop.folder / f"out/lib/libkernels.{suffix}").exists()
    assert os.listdir(shop.folder / "out/include/kernels") == ["aclrtlaunch_scale.h"]

    # One build brings the kernel, its launcher's header and the host up to date.
    shop.write("main.cpp", HOST.replace("inc/tiling.h", "copy.h"))
    shop.write("copy.h", TILING)
    build(shop)
    shop.write("inc/tiling.h", TILING + "#define SCALE double\n#undef OFFSET\n#define OFFSET 200")
    build(shop)
    assert shop.run("build/main").stdout.startswith("11170\n")


def test_workspace_and_fatbin(shop):
    shop.write(
        "kernel.cpp",
        """#include "kernel_operator.h"
        extern "C" __global__ __aicore__ void k(__gm__ int64_t* out, GM_ADDR workspace, GM_ADDR tiling) {
          out[0] = workspace - tiling;
          out[1] = GetSysWorkSpacePtr() - tiling;
        }""",
    )
    shop.write(
        "main.cpp",
        """#include "aclrtlaunch_k.h"
        #include "device.h"
        int main() {
          Device device;
          void* workspace = nullptr;
          must(aclrtMalloc(&workspace, 17 << 20, ACL_MEM_MALLOC_HUGE_FIRST));
          must(aclrtlaunch_k(1, device.stream, device.out, workspace, workspace));
          device.print(2);
        }""",
    )
    project = f"""ascendc_library(kernels kernel.cpp)
        ascendc_compile_definitions(kernels PRIVATE HAVE_WORKSPACE HAVE_TILING)
        add_executable(main main.cpp)
        target_link_libraries(main kernels)
        ascendc_fatbin_library(binary "{shop.programs}/binary_kernels.cpp")
        ascendc_compile_definitions(binary PRIVATE OFFSET=1)
        add_executable(host "{shop.programs}/binary_host.cpp")
        target_link_libraries(host host_intf_pub)"""
    configure(shop, ASCENDC + project)
    build(shop)
    shop.shell(f"{CMAKE} --install build")
    assert shop.run("build/main").stdout == f"{16 << 20} 0\n"
    assert "\n211\n" in shop.run("build/host", "out/fatbin/binary/binary.o").stdout


def test_an_unknown_chip_stops_the_configuration(shop):
    result = configure(shop, ASCENDC + "ascendc_library(kernels kernel.cpp)", chip="Ascend310B1", ok=False)
    assert '"Ascend310B1" is not supported' in result.stderr


def test_cpu_debug(shop):
    shop.write(
        "main.cpp",
        """#include "kernel_operator.h"
        #include "tikicpulib.h"
        #if !defined(ASCENDC_CPU_DEBUG) || !defined(__CCE_KT_TEST__) || defined(__UNCANNY_CC__)
        #error not the CPU-debug route
        #endif
        extern "C" __global__ __aicore__ void fill(GM_ADDR out, int32_t first, uint32_t bytes) {
          KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
          AscendC::TPipe pipe;
          AscendC::TBuf<AscendC::TPosition::VECCALC> buffer;
          pipe.InitBuffer(buffer, bytes);
          if (TILING_KEY_IS(7)) ((__gm__ int32_t*)out)[AscendC::GetBlockIdx()] = first += AscendC::GetBlockIdx();
        }
        int main(int, char** argv) {
          auto* out = (int32_t*)AscendC::GmAlloc(16);
          int32_t first = 10;
          AscendC::SetKernelMode(KernelMode::AIV_MODE);
          ICPU_SET_TILING_KEY(7);
          ICPU_RUN_KF(fill, 3, (uint8_t*)out, first++, atoi(argv[1]));
          printf("%d %d %d %d %d", out[0], out[1], out[2], out[3], first);
          AscendC::GmFree(out);
        }""",
    )
    project = """project(p CXX)
        find_package(tikicpulib REQUIRED)
        add_executable(main main.cpp)
        target_compile_options(main PRIVATE -Wall -Wextra -Werror)
        target_link_libraries(main tikicpulib::${SOC_VERSION} ascendcl)"""
    configure(shop, project)
    build(shop)
    assert shop.run("build/main", 64).stdout == "10 11 12 0 11"
    fault = shop.run("build/main", 1 << 20, ok=False)
    assert fault.stdout == ""
    assert "fill" in fault.stderr


LAUNCHING = """#include "device.h"
#include "value.h"
__global__ __aicore__ void put(__gm__ int64_t* out) { *out = VALUE; }
int START() { Device device; put<<<1, nullptr, device.stream>>>(device.out); device.print(); return 0; }"""


@each_generator
def test_asc_language(shop, generator):
    shop.write("kernel.asc", LAUNCHING)
    shop.write("value.h", "#define VALUE 1")
    shop.write("main.cpp", "int start(); int main() { return start(); }")
    project = """find_package(ASC REQUIRED)
        project(p LANGUAGES ASC CXX)
        add_compile_options($<$<COMPILE_LANGUAGE:ASC>:--npu-arch=dav-2201>)
        add_executable(alone kernel.asc)
        target_compile_definitions(alone PRIVATE START=main)
        foreach(kind STATIC SHARED)
          add_library(${kind}_kernel ${kind} kernel.asc)
          target_compile_definitions(${kind}_kernel PRIVATE START=start)
          add_executable(${kind}_main main.cpp)
          target_link_libraries(${kind}_main ${kind}_kernel)
        endforeach()"""
    configure(shop, project, generator)
    build(shop)
    assert [shop.run(f"build/{name}").stdout for name in ("alone", "STATIC_main", "SHARED_main")] == ["1\n"] * 3
    if generator != "Ninja" and " 3.1" in shop.shell(f"{CMAKE} --version").stdout:
        return  # before 3.20, CMake's Makefiles follow the headers of built-in languages only
    shop.write("value.h", "#define VALUE 2")
    shop.shell(f"{CMAKE} --build build --target alone")
    assert shop.run("build/alone").stdout == "2\n"


def test_a_projects_own_cce_language(shop):
    shop.write("kernel.cpp", LAUNCHING.replace("START", "main"))
    shop.write("value.h", "#define VALUE 3")
    shop.write(
        "modules/CMakeDetermineCCECompiler.cmake",
        """find_program(CMAKE_CCE_COMPILER ccec)
        set(CMAKE_CCE_COMPILER_ENV_VAR CCE)
        file(WRITE "${CMAKE_PLATFORM_INFO_DIR}/CMakeCCECompiler.cmake" "set(CMAKE_CCE_OUTPUT_EXTENSION .o)")""",
    )
    shop.write("modules/CMakeTestCCECompiler.cmake", "")
    shop.write(
        "modules/CMakeCCEInformation.cmake",
        """set(CMAKE_CCE_COMPILE_OBJECT
          "<CMAKE_CCE_COMPILER> -xcce --cce-aicore-arch=dav-c220-vec --cce-auto-sync -c <SOURCE> -o <OBJECT>")
        set(CMAKE_CCE_LINK_EXECUTABLE
          "<CMAKE_CCE_COMPILER> --cce-fatobj-link <OBJECTS> -o <TARGET> -lstdc++ -lruntime -lascendcl")""",
    )
    project = """set(CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}/modules")
        project(p LANGUAGES CCE)
        set_source_files_properties(kernel.cpp PROPERTIES LANGUAGE CCE)
        add_executable(main kernel.cpp)"""
    configure(shop, project)
    build(shop)
    assert shop.run("build/main").stdout == "3\n"
