"""How a build chooses its chip, and what each chip refuses."""

import re
import sys
from pathlib import Path

import pytest
from test_routes import ASCENDC, build, configure

ROOT = Path(__file__).resolve().parents[2]
AS_310P = "200 2002 1 1\n"


def test_the_architecture_or_the_chip_selects_the_310p(shop):
    assert shop.output_of(shop.programs / "chip.asc", "--npu-arch=dav-2002") == "Ascend310P3 " + AS_310P
    refusal = shop.run("./program", ok=False, SOC_VERSION="Ascend910B1").stdout
    assert "probe was compiled for the 310P, and the program runs as Ascend910B1" in refusal
    assert shop.output_of(shop.programs / "chip.asc") == "Ascend910B3 220 2201 0 0\n"
    assert "compiled for the 910B" in shop.run("./program", ok=False, SOC_VERSION="Ascend310P3").stdout


@pytest.mark.parametrize(
    "project",
    [
        ASCENDC + "ascendc_library(k STATIC chip.asc)\nadd_executable(main empty.cpp)\ntarget_link_libraries(main k)",
        "find_package(ASC REQUIRED)\nproject(p LANGUAGES ASC)\nadd_executable(main chip.asc)",
        """project(p CXX)
        find_package(tikicpulib REQUIRED)
        add_executable(main chip.cpp)
        target_link_libraries(main tikicpulib::${SOC_VERSION})""",
    ],
    ids=["ascendc", "ASC", "tikicpulib"],
)
def test_soc_version_selects_the_310p(shop, project):
    for name in ("chip.asc", "chip.cpp"):
        shop.write(name, (shop.programs / "chip.asc").read_text())
    shop.write("empty.cpp", "")
    configure(shop, project, chip="Ascend310P1")
    build(shop)
    assert shop.run("build/main").stdout == "Ascend310P1 " + AS_310P


def test_a_program_that_loads_a_binary_runs_as_its_chip(shop):
    project = f"""ascendc_fatbin_library(binary "{shop.programs}/binary_kernels.cpp")
        ascendc_compile_definitions(binary PRIVATE OFFSET=1)
        add_executable(host "{shop.programs}/binary_host.cpp")
        target_link_libraries(host host_intf_pub)"""
    configure(shop, ASCENDC + project, chip="Ascend310P3")
    build(shop)
    assert "\n211\n" in shop.run("build/host", "build/fatbin/binary/binary.o").stdout


def test_npu_smi_names_the_310p(shop):
    table = shop.run(shop.toolkit / "bin/npu-smi", "info", SOC_VERSION="Ascend310P3").stdout
    assert table.splitlines()[6].split()[2] == "310P3"


NOT_ON_310P = [
    "ShiftLeft(words, words, 1U, 8)",
    "Sort32(halves, halves, words, 1)",
    "SyncAll()",
    "CrossCoreWaitFlag(0)",
    "SetCtrlSpr<48, 48>(0)",
    "Duplicate(halves.ReinterpretCast<bfloat16_t>(), bfloat16_t(1), 16)",
]
ONLY_ON_310P = ["RpSort16(halves, halves, 1)", "Scatter(halves, halves, words, 0, 8)", "TPipe().InitSpmBuffer(32)"]
ONLY_ON_950 = [
    "GetVecLen()",
    "FixpipeParamsArch3510<>()",
    "GetSpr<SpecialPurposeReg::AR>()",
    "SetLoopModePara(LoopModeParams{}, DataCopyMVType::OUT_TO_UB)",
    "ResetLoopModePara(DataCopyMVType::OUT_TO_UB)",
    "GetUintDivMagicAndShift(words(0), words(1), 3U)",
    "DataCopyPad<half, PaddingMode::Compact>(halves, GlobalTensor<half>(), DataCopyExtParams(), DataCopyPadExtParams<half>())",
    "fp8_e4m3fn_t(1.0F)",
    "(void)float(hifloat8_t())",
    "Cast(halves, LocalTensor<fp8_e5m2_t>(), RoundMode::CAST_NONE, 8)",
    "Cast(halves, LocalTensor<fp4x2_e1m2_t>(), RoundMode::CAST_NONE, 8)",
    "Cast(LocalTensor<fp4x2_e2m1_t>(), halves, RoundMode::CAST_RINT, 8)",
]


@pytest.mark.parametrize(("architecture", "lacked"), [("dav-2201", ONLY_ON_310P), ("dav-2002", NOT_ON_310P)])
def test_a_call_that_the_chip_lacks_is_a_compile_error(shop, architecture, lacked):
    calls = NOT_ON_310P + ONLY_ON_310P + ONLY_ON_950
    lines = [
        f"void f{index}(LocalTensor<half> halves, LocalTensor<uint32_t> words) {{ {call}; }}"
        for index, call in enumerate(calls)
    ]
    shop.write("a.asc", '#include "kernel_operator.h"\nusing namespace AscendC;\n#line 1\n' + "\n".join(lines))
    errors = shop.cc("-fsyntax-only", "-w", "-ferror-limit=0", f"--npu-arch={architecture}", "a.asc", ok=False).stderr
    assert {calls[int(line) - 1] for line in re.findall(r"a\.asc:(\d+):\d+: ", errors)} == {*lacked, *ONLY_ON_950}
    for error in re.findall("error: (.*)", errors):
        assert re.search("lacks? this call|only the Ascend 950|this chip|the 310P has no", error)


def test_the_table_of_names_is_current(shop):
    shop.run(sys.executable, ROOT / "tools/names.py", shop.toolkit, "names.md")
    assert (shop.folder / "names.md").read_text() == (ROOT / "docs/names.md").read_text(), "run ./x names"
