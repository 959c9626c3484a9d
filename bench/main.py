"""Times Uncanny beside its peers. Run it as `./x bench`, on a machine that is otherwise idle."""

import argparse
import os
import sys
from pathlib import Path

# PyTorch keeps its heap, since page faults would slow its temporaries several times over. Its workers spin between
# its own calls, but not on into Uncanny's turn.
PEER_SETTINGS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 << 30), "KMP_BLOCKTIME": "5"}
SUITES = ["kernels", "ops", "overheads", "custom", "check", "profile", "estimates", "graphs", "models"]


def two_sizes(text: str) -> tuple[int, int]:
    rows, columns = text.split("x")
    return int(rows), int(columns)


def three_sizes(text: str) -> tuple[int, int, int]:
    first, rest = text.split("x", 1)
    return int(first), *two_sizes(rest)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./x bench", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, help="all but graphs and models by default")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose names match")
    sizes = parser.add_argument_group("sizes to time in place of all the usual ones")
    sizes.add_argument("--shapes", nargs="+", default=[], type=two_sizes, metavar="ROWSxCOLUMNS")
    sizes.add_argument("--products", nargs="+", default=[], type=three_sizes, metavar="MxKxN")
    sizes.add_argument("--attentions", nargs="+", default=[], type=three_sizes, metavar="HEADSxLENGTHxWIDTH")
    options = parser.parse_args()
    if not PEER_SETTINGS.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | PEER_SETTINGS)

    if options.suite == "models":
        os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"  # the peer's process has no torch_npu
        import models

        models.run(options.only)
        return

    sys.path.append(str(Path(__file__).resolve().parents[1] / "tools" / "operators"))
    import cube
    import custom
    import estimates
    import graphs
    import high_level
    import kernels
    import observed
    import ops.suite
    import overheads
    from harness import Device

    import collectives

    device = Device()
    if options.suite in (None, "overheads"):
        overheads.run(device)
    if options.suite in (None, "custom"):
        custom.run(device)
    if options.suite in (None, "ops"):
        ops.suite.run(device, options.only)
        collectives.run(options.only)
    if options.suite in (None, "kernels"):
        usual = not (options.shapes or options.products or options.attentions)
        for suite in (kernels.SUITE, high_level.SUITE):
            kernels.run(device, suite, options.only, suite.shapes if usual else options.shapes)
        products = cube.PRODUCTS if usual else options.products
        cube.show("oneDNN", cube.measure_products(device, options.only, products))
        attentions = cube.ATTENTIONS if usual else options.attentions
        cube.show("PyTorch", cube.measure_attention(device, options.only, attentions))
    for command in ("check", "profile"):
        if options.suite in (None, command):
            observed.run(command, options.only)
    if options.suite in (None, "estimates"):
        estimates.run(options.only)
    if options.suite == "graphs":
        graphs.run(options.only)


if __name__ == "__main__":
    main()
