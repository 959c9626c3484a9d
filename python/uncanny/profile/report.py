"""The profile as one HTML file that needs nothing else."""

import json
from pathlib import Path

from uncanny.profile.document import Json, place_of
from uncanny.profile.records import PIPES, Kernel

PAGE = Path(__file__).with_name("page")
SCRIPTS = ["dom.js", "timeline.js", "roofline.js", "memory_map.js", "source.js", "main.js"]


def report_of(document: Json, kernels: list[Kernel]) -> str:
    """`kernels` are the document's first ones, which get pictures."""
    data = document | {"pipes": PIPES, "details": [_details_of(kernel) for kernel in kernels]}
    parts = {
        "<!--style-->": f"<style>{_read('report.css')}</style>",
        "<!--script-->": f"<script>{''.join(map(_read, SCRIPTS))}</script>",
        # Last, so that users' text is never searched for a mark. With no "<" in it, it cannot end its element.
        "<!--data-->": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    page = _read("report.html")
    for mark, part in parts.items():
        page = page.replace(mark, part)
    return page


def _details_of(kernel: Kernel) -> Json:
    return {
        "cores": [kernel.core_name(core) for core in kernel.cores],
        "spans": kernel.span_numbers().tolist(),
        "lines": [
            place_of(line.place) | {"name": line.name, "pipe": line.pipe, "written": line.written, "read": line.read}
            for line in kernel.lines
        ],
        "buffers": [place_of(place) | {"extent": extent} for extent, place in kernel.buffers],
        "sources": kernel.sources,
    }


def _read(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")
