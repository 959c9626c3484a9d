"""Times Uncanny beside its peers. Run it as `./x bench`, on a machine that is otherwise idle."""

import argparse
import os
import sys

# PyTorch keeps its heap, since page faults would slow its temporaries several times over. Its workers spin between
# its own calls, but not on into Uncanny's turn.
PEER_SETTINGS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 << 30), "KMP_BLOCKTIME": "5"}


def shape(text: str) -> tuple[int, int]:
    rows, columns = text.split("x")
    return int(rows), int(columns)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./x bench", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=["kernels", "overheads"], help="both by default")
    parser.add_argument("--only", default="", metavar="REGEX", help="the kernel cases whose names match")
    parser.add_argument("--shapes", nargs="+", type=shape, metavar="ROWSxCOLUMNS", help="in place of the usual ones")
    options = parser.parse_args()
    if not PEER_SETTINGS.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | PEER_SETTINGS)

    import kernels
    import overheads
    from harness import Device

    device = Device()
    if options.suite != "kernels":
        overheads.run(device)
    if options.suite != "overheads":
        kernels.run(device, options.only, options.shapes)


if __name__ == "__main__":
    main()
