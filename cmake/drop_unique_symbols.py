"""Makes an ELF64 library's STB_GNU_UNIQUE symbols plain global ones, in place.

The loader shares a unique symbol among all libraries of a process, even those loaded with RTLD_LOCAL. A bundled libstdc++
would then take its locale's indices from the host program's copy, and crash on its first formatted number.
"""

import struct
import sys
from pathlib import Path

DYNSYM, GLOBAL, GNU_UNIQUE = 11, 1, 10

path = Path(sys.argv[1])
image = bytearray(path.read_bytes())
(sections,) = struct.unpack_from("<Q", image, 0x28)
entry_size, count = struct.unpack_from("<HH", image, 0x3A)
for header in range(sections, sections + count * entry_size, entry_size):
    _, kind, _, _, offset, size = struct.unpack_from("<IIQQQQ", image, header)
    for info in range(offset + 4, offset + size, 24) if kind == DYNSYM else ():
        if image[info] >> 4 == GNU_UNIQUE:
            image[info] = GLOBAL << 4 | image[info] & 15
path.write_bytes(image)
