"""Kernel binaries, from the compiler to aclrtLaunchKernelWithConfig."""

import struct


def build(shop, *offsets):
    shop.cc(shop.programs / "binary_host.cpp", "-o", "host")
    for offset in offsets:
        shop.cc(
            shop.programs / "binary_kernels.cpp", f"-DOFFSET={offset}", "--cce-aicore-only", "-c", "-o", f"{offset}.o"
        )


def test_launches_and_reloading(shop):
    build(shop, 0, 1000)
    lines = shop.run("./host", "0.o", "1000.o").stdout.splitlines()
    assert [int(line) for line in lines if line.isdigit()] == [210, 315, 420, 99, 1210, 1315, 1420, 99]
    reasons = ["aclrtKernelArgsFinalize", "takes 24 bytes", "no kernel named absent", "no kernel function"] * 2
    refusals = [line for line in lines if not line.isdigit()]
    assert all(reason in refusal for reason, refusal in zip(reasons, refusals, strict=True)), refusals


def test_other_files_are_refused_by_name(shop):
    build(shop, 0)
    good = (shop.folder / "0.o").read_bytes()
    foreign_elf = b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + struct.pack("<HH", 2, 0x1029).ljust(48, b"\0")
    for content, reason in [
        (good[:-1], "damaged"),
        (good[:20], "damaged"),
        (good[:500] + bytes([good[500] ^ 1]) + good[501:], "checksum"),
        (good[:12] + struct.pack("<I", 77) + good[16:], "version 77"),
        (foreign_elf, "real card"),
        ((shop.folder / "host").read_bytes(), "host object file"),
        (b"", "not a kernel binary"),
    ]:
        shop.write("bad.o", content)
        message = shop.run("./host", "bad.o", ok=False).stdout
        assert "bad.o" in message
        assert reason in message
    assert "cannot read absent.o" in shop.run("./host", "absent.o", ok=False).stdout
    assert "cannot read ." in shop.run("./host", ".", ok=False).stdout
