"""The profile as plain data: what `--json` writes, and what the summary, the report and `--diff` show."""

from typing import Any

from uncanny.profile import usage
from uncanny.profile.advice import advice_for
from uncanny.profile.records import Kernel, Line, Place, Records

FORMAT, VERSION = "uncanny-profile", 1

Json = dict[str, Any]


def place_of(place: Place) -> Json:
    return {"file": place.file, "line": place.line, "text": place.text, "place": str(place)}


def lines_of(kernel: Kernel) -> list[Json]:
    """What each pipe does for each source line, the costliest first, and then the waits."""
    groups: dict[tuple[Place, str], list[Line]] = {}
    for line in kernel.lines:
        groups.setdefault((line.place, line.pipe), []).append(line)
    entries: list[Json] = []
    for (place, pipe), lines in groups.items():
        # A wait holds up the scalar unit, and so everything after it.
        cycles = [line.waited if line.kind in ("barrier", "wait") else line.busy for line in lines]
        if any(cycles):
            entries.append(
                place_of(place)
                | {
                    "pipe": pipe,
                    "instructions": sorted({line.name for line in lines}),
                    "is_wait": all(line.kind in ("barrier", "wait") for line in lines),
                    "is_assumed": any(line.is_assumed for line in lines),
                    "count": sum(line.count for line in lines),
                    "cycles": sum(cycles),
                    "share": sum(usage.share_of(kernel, *each) for each in zip(lines, cycles, strict=True)),
                }
            )
    return sorted(
        entries, key=lambda entry: (entry["is_wait"], -entry["share"], entry["file"], entry["line"], entry["pipe"])
    )


def kernel_of(kernel: Kernel) -> Json:
    launches, bound = kernel.launches, usage.bound_of(kernel)
    return {
        "name": kernel.name,
        "blocks": kernel.blocks,
        "chip": {name: kernel.chip[name] for name in ("name", "clock_mhz", "is_calibrated")},
        "estimated_cycles": kernel.cycles,
        "estimated_us": kernel.microseconds(kernel.cycles),
        "launches": {
            "count": launches.estimated,
            "total_us": kernel.microseconds(launches.total),
            "least_us": kernel.microseconds(launches.least),
            "most_us": kernel.microseconds(launches.most),
        },
        "instructions": sum(line.count for line in kernel.lines),
        "bound": bound._asdict(),
        "pipes": usage.pipe_shares(kernel),
        "traffic_bytes": usage.traffic(kernel),
        "bandwidth": usage.bandwidth_shares(kernel),
        "memories": usage.memory_use(kernel),
        "roofline": usage.roofline(kernel),
        "lines": lines_of(kernel),
        "advice": [
            {"kind": each.kind, "share": each.share, "advice": each.text} | place_of(each.place)
            for each in advice_for(kernel)
        ],
    }


def document_of(records: Records) -> Json:
    reasons = ("passed_over", "faulted", "too_long")
    return {
        "format": FORMAT,
        "version": VERSION,
        "kernels": [kernel_of(kernel) for kernel in records.kernels],
        "not_estimated": [
            {"name": name, "blocks": blocks, "reason": reason, "count": getattr(launches, reason)}
            for (name, blocks), launches in records.launches.items()
            for reason in reasons
            if getattr(launches, reason)
        ],
        "host": [
            {"activity": activity, "name": name, "count": count, "measured_us": time / 1e3}
            for (activity, name), (count, time) in sorted(records.host_totals.items(), key=lambda item: -item[1][1])
        ],
    }
