"""The profile in the Trace Event format, which Perfetto opens."""

import json
from collections.abc import Iterator

from uncanny.profile.document import Json
from uncanny.profile.records import PIPES, HostEvent, Kernel, Records

# The numbers of real processes end here, so those of kernels start after it.
FIRST_KERNEL_PROCESS = 1 << 22


def trace_of(records: Records, kernels: list[Kernel]) -> str:
    events = [
        *(event for i, kernel in enumerate(kernels) for event in _kernel_events(kernel, FIRST_KERNEL_PROCESS + i)),
        *_host_events(records.host_events),
    ]
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": events}, separators=(",", ":"))


def _naming(what: str, process: int, thread: int, name: str) -> Json:
    return {"ph": "M", "name": f"{what}_name", "pid": process, "tid": thread, "args": {"name": name}}


def _kernel_events(kernel: Kernel, process: int) -> Iterator[Json]:
    """Each kernel's time starts at 0."""
    yield _naming("process", process, 0, f"{kernel.name} on {kernel.chip['name']} (estimated)")
    labels = [(line.name, {"line": str(line.place), "source": line.place.text}) for line in kernel.lines]
    # Perfetto keeps whole nanoseconds. Rounding both ends first keeps neighbours from overlapping there.
    nanoseconds = 1e3 / kernel.chip["clock_mhz"]
    named = set()
    for span in kernel.spans():
        thread = span.core * len(PIPES) + span.pipe + 1
        if thread not in named:
            named.add(thread)
            yield _naming("thread", process, thread, f"{kernel.core_name(kernel.cores[span.core])} {PIPES[span.pipe]}")
        busy = span.busy / max(span.end - span.start, 1)
        name, details = labels[span.line] if span.line >= 0 else (f"{busy:.0%} busy", {})
        start, end = round(span.start * nanoseconds), round(span.end * nanoseconds)
        times = {"ts": start / 1e3, "dur": (end - start) / 1e3}
        yield {"ph": "X", "cat": "estimated", "name": name, "pid": process, "tid": thread, "args": details} | times


def _host_events(events: list[HostEvent]) -> Iterator[Json]:
    origin = min((event.start for event in events), default=0)
    for process in sorted({event.process for event in events}):
        yield _naming("process", process, 0, "host (measured)")
    for event in sorted(events, key=lambda event: (event.start, -event.time)):
        yield {
            "ph": "X",
            "cat": f"measured,{event.activity}",
            "name": event.name,
            "pid": event.process,
            "tid": event.thread,
            "ts": (event.start - origin) / 1e3,
            "dur": event.time / 1e3,
        }
