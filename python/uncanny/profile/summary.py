"""The profile for a terminal."""

from collections.abc import Iterator

from uncanny.profile.document import Json
from uncanny.profile.units import bytes_text, counted, time_text

MOST_KERNELS, MOST_LINES, MOST_WAITS, MOST_ADVICE, MOST_HOST_ROWS = 10, 5, 2, 6, 6
REASONS = {
    "passed_over": "came after --launch-count",
    "faulted": "ended in a fault",
    "too_long": "ran more instructions than the profiler can hold; profile a smaller size",
}
ACTIVITIES = {"call": "call", "operator": "aclnn operator", "kernel": "kernel on this host"}


def summary_of(document: Json) -> str:
    kernels = document["kernels"]
    parts = ["\n".join(_kernel(kernel)) for kernel in kernels[:MOST_KERNELS]]
    if rest := kernels[MOST_KERNELS:]:
        total = time_text(sum(kernel["launches"]["total_us"] for kernel in rest))
        parts.append(f"{counted(len(rest), 'other kernel')}, of {total} in all, are in --json and --html")
    for each in document["not_estimated"]:
        launches = counted(each["count"], "launch", "launches")
        parts.append(f"kernel {each['name']}: no estimate for {launches} that {REASONS[each['reason']]}")
    if document["host"]:
        parts.append("\n".join(_host(document["host"])))
    parts.append(_closing(kernels))
    return "".join(
        character if character.isprintable() or character == "\n" else " " for character in "\n\n".join(parts)
    )


def _kernel(kernel: Json) -> Iterator[str]:
    launches = kernel["launches"]
    yield f"kernel {kernel['name']}, on {counted(kernel['blocks'], 'block')}"
    yield _row("estimated time", f"{time_text(kernel['estimated_us'])} ({kernel['estimated_cycles']:,} cycles)")
    if launches["count"] > 1:
        least, most, total = (time_text(launches[name]) for name in ("least_us", "most_us", "total_us"))
        each = f"{least} each" if least == most else f"{least} to {most}"
        yield _row("launches", f"{launches['count']:,} of {each}, {total} in all")
    yield _row("bound by", kernel["bound"]["text"])
    for kind, shares in kernel["pipes"].items():
        yield _row(f"{kind} cores", "   ".join(f"{pipe} {share:.0%}" for pipe, share in shares.items()))
    moved = kernel["traffic_bytes"]
    hits = f" ({1 - moved['read_misses'] / moved['read']:.0%} from L2)" if moved["read"] else ""
    yield _row("global memory", f"{bytes_text(moved['read'])} read{hits}, {bytes_text(moved['written'])} written")
    uses = [
        f"{name} {bytes_text(use['peak'])} of {bytes_text(use['capacity'])}" for name, use in kernel["memories"].items()
    ]
    if uses:
        yield _row("peak use", ", ".join(uses))
    waits = [line for line in kernel["lines"] if line["is_wait"] and line["share"] >= 0.05]
    if lines := [line for line in kernel["lines"] if not line["is_wait"]][:MOST_LINES] + waits[:MOST_WAITS]:
        yield "  costliest lines"
        width = max(len(line["place"]) for line in lines)
        for line in lines:
            pipe = "wait" if line["is_wait"] else line["pipe"] + "~" * line["is_assumed"]
            text = line["text"] or ", ".join(line["instructions"])
            yield f"    {line['share']:4.0%} {pipe:5} {line['place']:{width}}  {_shortened(text)}"
        if any(line["is_assumed"] for line in lines):
            yield "    ~ no cost is published for this call, so it is assumed"
    if kernel["advice"]:
        yield "  advice"
    for each in kernel["advice"][:MOST_ADVICE]:
        yield f"    {each['place']}: {each['kind']}: {each['advice']} [{each['share']:.0%} of the time]"


def _host(rows: list[Json]) -> Iterator[str]:
    yield "measured on this host, not estimates of a card"
    for row in rows[:MOST_HOST_ROWS]:
        yield f"  {time_text(row['measured_us']):>9} {row['count']:>8,} x  {row['name']} ({ACTIVITIES[row['activity']]})"


def _closing(kernels: list[Json]) -> str:
    if not kernels:
        return "uncanny profile: no Ascend C kernel was estimated"
    chip = kernels[0]["chip"]
    text = f"uncanny profile: kernel times are a model's estimates for {chip['name']} at {chip['clock_mhz']} MHz"
    return text if chip["is_calibrated"] else f"{text}, with the 910B's costs since its own are not published"


def _row(label: str, text: str) -> str:
    return f"  {label:16}{text}"


def _shortened(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
