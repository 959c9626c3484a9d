"""What the compiler makes of Ascend C."""

import random
import re
import shutil

import numpy as np
import pytest

HEADERS = '#include "kernel_operator.h"\n#include "device.h"\n'
PUT = "__global__ __aicore__ void put(__gm__ int64_t* out, int64_t value) { *out = value; }\n"


def test_an_ordinary_kernel(shop):
    assert shop.uncanny("run", shop.programs / "add.asc").stdout == "3069\n"


def test_a_fault_names_the_kernels_line_without_any_flag(shop):
    source = (shop.programs / "add.asc").read_text().replace("zs[first]", "zs[first + kCount]")
    line = source[: source.index("zs[first + kCount]")].count("\n") + 1
    shop.write("a.asc", source)
    assert f"a.asc:{line}\n" in shop.uncanny("run", "-I", shop.programs, "a.asc", ok=False).stderr


@pytest.mark.parametrize("flags", [["-Wall", "-Wextra", "-Werror"], ["-O0", "-g"]])
def test_every_form_of_launch(shop, flags):
    output = shop.output_of(shop.programs / "launches.asc", "-fverify-intermediate-code", *flags)
    assert output.split() == [str(number) for number in range(1, 23)]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("gbk", "\r\n"), ("utf-8", "\r")])
def test_sources_from_other_editors(shop, encoding, newline):
    text = f"""#define LAUNCH(value) put<<<1, nullptr, \\
    device.stream>>>(device.out, value)
{HEADERS}// 启动核函数：put<<<核数>>>，不要写成“别的”
{PUT}int main() {{ Device device; /* 第一次 */ LAUNCH(__LINE__); device.print(); }}"""
    source = shop.write("核 函数.CPP", text.replace("\n", newline).encode(encoding))
    assert shop.output_of(source) == "7\n"


@pytest.mark.parametrize(("opening", "closing"), [("<< <", ">> >"), ("< < <", "> > >"), ("<< <", ">>>")])
def test_chevrons_that_a_formatter_split(shop, opening, closing):
    text = f"""{HEADERS}{PUT}struct Box {{}};
        template <typename T> int operator<<(Box, T value) {{ return value; }}
        int main() {{
          Device device;
          put {opening}1, nullptr, device.stream {closing} (device.out, operator<< <int>(Box(), 7));
          device.print();
        }}"""
    assert shop.output_of(shop.write("a.asc", text)) == "7\n"


SCALARS = ["bool", "int8_t", "uint16_t", "int32_t", "uint64_t", "float", "double", "half", "bfloat16_t", "Colour"]


def random_kernels(count):
    """Source of kernels that copy every scalar in their parameters to `out`, their launches, and those scalars."""
    generator = random.Random(1)
    source, launches, expected = "enum class Colour : int16_t {};\n", "", []
    for index in range(count):
        parameters, reads, arguments, values = [], [], [], []

        def scalar(kind, name, reads=reads, values=values):
            values.append(generator.randrange(2 if kind == "bool" else 100))
            reads.append(f"out[{len(reads)}] = (int64_t){name};")
            return f"({kind}){values[-1]}"

        for position in range(generator.randint(1, 9)):
            kinds = generator.choices(SCALARS, k=generator.choice([1, 1, 2, 3, 7]))
            if generator.random() < 0.4:
                parameters.append(f"const {kinds[0]} p{position}")
                arguments.append(scalar(kinds[0], f"p{position}"))
                continue
            members = "".join(f"{kind} m{number}; " for number, kind in enumerate(kinds))
            attribute = generator.choice(["", "", "__attribute__((packed))", "alignas(32)"])
            source += f"struct {attribute} S{index}_{position} {{ {members}}};\n"
            parameters.append(f"S{index}_{position} p{position}")
            fields = [scalar(kind, f"p{position}.m{number}") for number, kind in enumerate(kinds)]
            arguments.append("{" + ", ".join(fields) + "}")
        source += f"__global__ void k{index}({', '.join(parameters)}, int64_t* out) {{ {' '.join(reads)} }}\n"
        launches += f"k{index}<<<1, nullptr, device.stream>>>({', '.join(arguments)}, device.out);"
        launches += f"device.print({len(values)});\n"
        expected.append(" ".join(map(str, values)))
    return source, launches, expected


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_arguments_of_any_types_arrive(shop, level):
    kernels, launches, expected = random_kernels(40)
    source = shop.write("a.asc", f'#include "device.h"\n{kernels}int main() {{ Device device;\n{launches}}}')
    assert shop.output_of(source, level, "-fverify-intermediate-code").splitlines() == expected


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_arguments_are_packed_like_a_c_struct(shop, target):
    shop.write(
        "a.asc",
        """struct Small { int32_t a, b, c; }; struct Large { int64_t words[9]; };
        __global__ void k(char c, Small small, int16_t s, Large large, half h) {}""",
    )
    flags = [f"--target={target}", "-ffreestanding", "-fverify-intermediate-code", "-O0", "-S", "-emit-llvm"]
    code = shop.cc("a.asc", *flags, "-o", "-").stdout
    assert "[i32 0, i32 4, i32 16, i32 24, i32 96]" in code
    assert re.search(r"@uncanny_launch_configured\(.*, i64 98\)", code)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_files_keep_their_own_inline_code(shop, level):
    for name, value in [("first", 1), ("second", 2)]:
        shop.write(
            f"{name}.cpp",
            f"""struct KernelAdd {{
              static constexpr int64_t kTable[2] = {{0, {value * 10}}};
              __attribute__((noinline)) int64_t Process(int index) {{ return {value} + kTable[index]; }}
            }};
            extern "C" __global__ void {name}(int64_t* out, int index) {{ *out = KernelAdd().Process(index); }}""",
        )
    shop.write(
        "main.asc",
        """#include "device.h"
        extern "C" __global__ void first(int64_t*, int);
        extern "C" __global__ void second(int64_t*, int);
        int main() {
          Device d;
          first<<<1, nullptr, d.stream>>>(d.out, 1);
          second<<<1, nullptr, d.stream>>>(d.out + 1, 1);
          d.print(2);
        }""",
    )
    assert shop.output_of(level, "main.asc", "first.cpp", "second.cpp") == "11 22\n"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_on_chip_pointers(shop, level):
    shop.cc(shop.programs / "on_chip.asc", level, "-fverify-intermediate-code", "-o", "program")
    assert shop.run("./program", 4096).stdout == "10 12 13 40 9 40 4100 11\n"
    assert "status 507035" in shop.run("./program", 192 * 1024 - 16, ok=False).stdout


def test_each_kind_of_core_gets_its_own_code(shop):
    sources = [shop.programs / "cores.asc", shop.programs / "describe.cpp"]
    assert shop.output_of(*sources, "-fverify-intermediate-code").splitlines() == [
        "scalar sync=1 | type=10 own=0 ran=vector | none",
        "both sync=1 | type=10 own=1 ran=vector | type=10 own=1 ran=cube",
        "declared_cube sync=1 | none | type=1 own=0 ran=cube",
        "marked_mix sync=1 | type=4 own=0 ran=vector | type=4 own=0 ran=cube",
        "marked_vector sync=1 | type=0 own=1 ran=vector | none",
        "one_sided sync=1 | none | type=10 own=0 ran=7",
    ]
    vector = shop.output_of(*sources, "--cce-aicore-arch=dav-c220-vec", "--cce-auto-sync=off", "-DNO_CUBE")
    assert "both sync=0 | type=10 own=1 ran=vector | none" in vector
    cube = shop.output_of(*sources, "--cce-aicore-arch=dav-c220-cube", "-O0")
    assert "both sync=1 | none | type=10 own=1 ran=cube" in cube


@pytest.mark.parametrize(
    "guard", ["#ifndef __CCE_AICORE__", "#if !defined(__NPU_ARCH__)", "#ifdef __CCE_AICORE__\n#else"]
)
def test_host_code_that_hides_from_the_device(shop, guard):
    shop.write(
        "host.h",
        guard + "\nint main() { Device d; chip<int><<<1, nullptr, d.stream>>>(d.out); d.print(); }\n#endif",
    )
    shop.write(
        "a.asc",
        HEADERS
        + """template <typename T> __global__ __aicore__ void chip(__gm__ int64_t* out) {
        #if __CCE_AICORE__ == 220 && __NPU_ARCH__ == 2201
          *out = 220;
        #endif
        }
        template __global__ __aicore__ void chip<int>(__gm__ int64_t*);
        #include "host.h"
        """,
    )
    assert shop.output_of("a.asc") == "220\n"


def test_a_kernel_that_the_device_passes_never_see_is_refused(shop):
    shop.write(
        "a.asc",
        """template <typename T> __global__ void k() {}
        #ifndef __CCE_AICORE__
        int main() { k<int><<<1>>>(); }
        #endif""",
    )
    assert "instantiate" in shop.cc("a.asc", ok=False).stderr


def test_calling_a_kernel_like_a_function_is_reported(shop):
    shop.write("a.asc", PUT + "int main() { put(nullptr, 1); }")
    assert "put was called like a function" in shop.uncanny("run", "a.asc", ok=False).stderr


def test_each_instruction_keeps_its_line(shop):
    shop.write(
        "a.asc",
        """extern "C" void uncanny_aiv_probe(int);
        __global__ void k(int choice) {
          if (choice) uncanny_aiv_probe(1);
          else uncanny_aiv_probe(2);
        }""",
    )
    code = shop.cc("a.asc", "-S", "-o", "-").stdout
    assert len(re.findall(r"\b(?:callq?|blr?)\s+\*?(?:uncanny_aiv_probe|x\d+)", code)) >= 2
    assert not re.search(r"\b(?:jmpq?|b)\s+\*?uncanny_aiv_probe", code)


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_stops_inside_a_kernel(shop):
    shop.write(
        "a.asc",
        HEADERS
        + """__global__ __aicore__ void twice(__gm__ int64_t* out, int64_t value) {
          *out = value * 2;
        }
        int main() { Device d; twice<<<1, nullptr, d.stream>>>(d.out, 21); d.print(); }""",
    )
    for flags, shown in [([], r"twice.* at a.asc:4"), (["-O0", "-g"], r"twice.*value=21.* at a.asc:4")]:
        shop.cc("a.asc", *flags, "-o", "program")
        session = shop.run("gdb", "-nx", "-batch", "-ex", "break a.asc:4", "-ex", "run", "-ex", "bt 1", "./program")
        assert re.search("#0 .*" + shown, session.stdout), session.stdout


def round_to_bfloat16(values):
    """Rounds exactly, in double precision, to 8 significant bits."""
    step = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 8, -133))
    return ((np.rint(values / step) * step).astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


@np.errstate(all="ignore")
def test_scalar_conversions_are_exact(shop):
    codes = np.arange(1 << 16, dtype=np.uint32)
    exact = [codes.astype(np.uint16).view(np.float16), (codes << 16).view(np.float32)]
    ties = [(kind[:-1].astype(np.float64) + kind[1:].astype(np.float64)) / 2 for kind in exact] + [[65520.0]]
    nudged = [np.concatenate(ties) * factor for factor in (1 - 2**-40, 1 + 2**-40, 1 - 2**-23, 1 + 2**-23)]
    values = np.concatenate([*exact, *ties, *nudged, [1e300, -1e300, 1e-300, -1e-300]], dtype=np.float64)
    values.tofile(shop.folder / "in")
    shop.uncanny("run", shop.programs / "conversions.asc", "in", "out")
    rows = np.fromfile(shop.folder / "out", dtype="u2,u2,u2,u2,u4")
    singles = values.astype(np.float32)
    expected = [
        values.astype(np.float16).view(np.uint16),
        singles.astype(np.float16).view(np.uint16),
        round_to_bfloat16(values),
        round_to_bfloat16(singles.astype(np.float64)),
        singles.astype(np.float16).astype(np.float32).view(np.uint32),
    ]
    is_nan = np.isnan(values)
    infinities = [0x7C00, 0x7C00, 0x7F80, 0x7F80, 0x7F800000]
    for name, wanted, infinity in zip(rows.dtype.names, expected, infinities, strict=True):
        np.testing.assert_array_equal(rows[name][~is_nan], wanted[~is_nan], err_msg=name)
        assert (rows[name][is_nan] & (np.iinfo(wanted.dtype).max >> 1) > infinity).all()
