import re


def test_fused_chains_give_the_instructions_own_results(shop):
    source = shop.programs / "chains.asc"
    shop.cc(source, "-o", "fused")
    shop.cc("-O0", source, "-o", "plain")
    assert len(set(re.findall(rb"uncanny\.fused\.[\w.]+", (shop.folder / "fused").read_bytes()))) >= 6
    assert b"uncanny.fused" not in (shop.folder / "plain").read_bytes()

    targets = re.search(r"this CPU has (.*)", shop.run("./plain", ok=False, UNCANNY_SIMD="none").stderr)[1]
    line = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if text.endswith("// misaligned"))
    for target in targets.split(", "):
        fused = shop.run("./fused", UNCANNY_SIMD=target)
        assert fused.stdout.splitlines() == shop.run("./plain", UNCANNY_SIMD=target).stdout.splitlines()
        assert fused.stdout.count("\n") == 2400
        assert "Mul reads src1 at offset 772" in fused.stderr
        assert f"chains.asc:{line}" in fused.stderr


def test_a_pointer_to_ub_that_cannot_be_followed_stops_fusion(shop):
    shop.write(
        "escape.asc",
        """
        #include "acl/acl.h"
        #include "kernel_operator.h"
        using namespace AscendC;
        __global__ __aicore__ void escape(uint32_t count) {
          LocalTensor<float> a(TPosition::VECCALC, 0, 64), b(TPosition::VECCALC, 256, 64);
          float* volatile first = &a(0);
          a.SetValue(0, 1);
          Duplicate(a, 5.0F, count);
          Adds(b, a, *first, count);
          PRINTF("%f", b.GetValue(7));
        }
        int main() {
          aclrtSetDevice(0);
          escape<<<1, nullptr, nullptr>>>(64);
          return aclrtSynchronizeDevice();
        }
        """,
    )
    assert shop.output_of("escape.asc") == "10.000000"
