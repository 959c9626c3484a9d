"""What the compiler does for the pointer APIs: arrays on chip, integer addresses and the built-in variables."""

import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_asc_example_matches_float64(shop):
    assert "37111 of 37111" in shop.uncanny("run", EXAMPLES / "asc_softmax.asc").stdout


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_arrays_addresses_and_builtin_variables(shop, level):
    lines = shop.output_of(level, "-Wall", "-Werror", shop.programs / "pointers.asc").splitlines()
    assert lines == [
        "0 64 160 224 7 8 9 3",  # the arrays of one kernel lie apart
        "0 1",  # another kernel's have the whole of UB
        "5 5 5 5 5 5 5 5",
        "30 31 32 1005",
        "102 102 112 112 1 1",  # two vector cores share each block_idx
    ]


def test_products_through_the_cube_intrinsics(shop):
    lines = shop.output_of("-Wall", "-Werror", shop.programs / "cube_pointers.asc").splitlines()
    cases = ["twice", "biased", "by column", "by half", "convolved", "nibbles", "column sums", "pieces"]
    assert lines == [f"{case} 0" for case in cases]


def test_pointers_are_host_addresses_under_another_compiler(shop):
    program = """#include <stdio.h>
    #include "kernel_operator.h"
    #include "tikicpulib.h"
    using namespace AscendC;
    __global__ __aicore__ void square(GM_ADDR out) {
        half* a = LocalTensor<half>(TPosition::A2, 512, 256).GetPhyAddr();
        half* b = LocalTensor<half>(TPosition::B2, 1024, 256).GetPhyAddr();
        float* c = LocalTensor<float>(TPosition::CO1, 1024, 256).GetPhyAddr();
        create_ca_matrix(a, 1 | 1 << 16, half(2));
        create_cb_matrix(b, 1 | 1 << 16, half(3 + block_idx));
        pipe_barrier(PIPE_ALL);
        mad(c, a, b, 16, 16, 16, true);
        pipe_barrier(PIPE_ALL);
        copy_matrix_cc_to_gm((float*)out, c, 0, 16, 16, 32, 16, 0, NoQuant, 0, false, false);
    }
    int main() {
        auto* out = (uint8_t*)GmAlloc(1024);
        SetKernelMode(KernelMode::AIC_MODE);
        ICPU_RUN_KF(square, 1, out);
        printf("%g", ((float*)out)[255]);
    }"""
    shop.write("square.cpp", program)
    flags = '-I"$0/include" -I"$0/include/ascendc" -L"$0/lib64" -lascendcl'
    compiler = "c++" if shutil.which("c++") else "clang++"
    assert shop.shell(f"{compiler} -std=c++17 square.cpp {flags} -o square && ./square").stdout == "96"


def test_a_cce_file_needs_no_header(shop):
    kernel = """extern "C" __global__ __aicore__ void fill(__gm__ int* out) {
        __ubuf__ int* tile = (__ubuf__ int*)get_imm(0);
        vector_dup(tile, block_num, 1, 1, 1, 8, 8);
        pipe_barrier(PIPE_ALL);
        copy_ubuf_to_gm(out, tile, 0, 1, 1, 0, 0);
    }
    #include "device.h"
    int main() { Device device; fill<<<1, nullptr, device.stream>>>((int*)device.out); device.print(); }"""
    assert shop.output_of(shop.write("fill.cce", kernel)) == f"{(1 << 32) + 1}\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("static __ubuf__ int x[8] = {1}; *out = x[*out];", "cannot have an initializer"),
        ("__ubuf__ int x[8] = {}; *out = x[0];", "address space"),
        ("extern __ubuf__ int x[8]; *out = x[0];", "must be defined"),
        ("__ubuf__ int x[8]; TPipe pipe; TBuf<> buffer; pipe.InitBuffer(buffer, 32); *out = x[0];", "TPipe"),
        ("__ubuf__ int x[8]; *out = x[nowhere];", "__ubuf__ int x[8]; *out = x[nowhere];"),
    ],
)
def test_what_an_array_cannot_be(shop, body, message):
    header = '#include "kernel_operator.h"\nusing namespace AscendC;\n'
    source = shop.write("k.asc", header + f"__global__ __aicore__ void k(int* out) {{ {body} }}")
    assert message in shop.cc("-c", source, ok=False).stderr


def test_an_array_in_another_file_is_a_fault(shop):
    helper = shop.write("helper.asc", "__aicore__ int help() { __ubuf__ int x[8]; return x[0]; }")
    main = shop.write(
        "main.asc",
        """#include "device.h"
        __aicore__ int help();
        __global__ __aicore__ void k(int64_t* out) { *out = help(); }
        int main() { Device device; k<<<1, nullptr, device.stream>>>(device.out); device.print(); }""",
    )
    shop.cc(helper, main, "-o", "program")
    assert "same file as its kernel" in shop.run("./program", ok=False).stdout
