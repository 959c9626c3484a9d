"""What an author could change, each tied to a line. A rule's cost is an upper bound on what its change would save."""

from collections.abc import Iterator
from typing import NamedTuple

from uncanny.profile.records import Kernel, Line, Place
from uncanny.profile.units import bytes_text, counted
from uncanny.profile.usage import bandwidth_shares, cores_in_block, cores_of, memory_use, share_of, slack_of

WORTH_SAYING = 0.03  # of the kernel's time
UNEVEN = 0.12  # few sizes divide better among the cores
BEST_COPY_BYTES = 16 << 10  # the manual's
FUSED = {("Muls", "Add"): "Axpy", ("Add", "Relu"): "AddRelu", ("Sub", "Relu"): "SubRelu"}


class Advice(NamedTuple):
    kind: str
    place: Place
    share: float  # of the kernel's time, which the cause takes on its pipe
    text: str


def idle_cores(kernel: Kernel) -> Iterator[Advice]:
    # Waking more cores for less than this gains nothing.
    if kernel.blocks >= kernel.slots or kernel.microseconds(kernel.cycles) < 2:
        return
    share = 1 - max(kernel.blocks / kernel.slots, *bandwidth_shares(kernel).values())
    if share < UNEVEN:
        return
    text = (
        f"the launch has {counted(kernel.blocks, 'block')}, and the chip runs {kernel.slots} at a time; use more cores"
    )
    yield Advice("idle-cores", kernel.place, share, text)


def unbalanced_cores(kernel: Kernel) -> Iterator[Advice]:
    # Cores that queue for memory end one after another, however equal their work. So this goes by the work.
    work: dict[int, int] = {}
    for core in kernel.cores:
        work[core.slot] = work.get(core.slot, 0) + sum(core.busy) - core.contended
    if not (most := max(work.values())):
        return
    share = 1 - max(sum(work.values()) / len(work) / most, *bandwidth_shares(kernel).values())
    if share < UNEVEN:
        return
    text = f"one core has {min(work.values()) / most:.0%} of the work of another; share it evenly"
    if kernel.blocks > kernel.slots and kernel.blocks % kernel.slots:
        text += f", in a multiple of {kernel.slots} blocks"
    yield Advice("unbalanced-cores", kernel.place, share, text)


def single_buffers(kernel: Kernel) -> Iterator[Advice]:
    stalled = [line for line in _looped(kernel) if line.kind == "load" and len(line.written) == 1 and line.waited]
    # Pieces that a loop lays side by side count as one extent, and are larger than one copy.
    stalled = [line for line in stalled if _size(line) < 2 * line.bytes / line.count or line.rows > line.count]
    if stalled:
        line = max(stalled, key=lambda line: line.waited)
        share = min(share_of(kernel, line, sum(each.waited for each in stalled)), slack_of(kernel) / kernel.cycles)
        text = (
            "this copy waits for its only buffer to be free; use double buffering, so that it overlaps the arithmetic"
        )
        yield Advice("no-double-buffering", line.place, share, text)


def small_copies(kernel: Kernel) -> Iterator[Advice]:
    for line in kernel.lines:
        if line.kind not in ("load", "store") or not line.count:
            continue
        size = line.bytes / line.count
        if line.traffic > 1.5 * line.bytes and line.rows > line.count:
            wasted = (line.busy - line.overhead) * (1 - line.bytes / line.traffic)
            text = f"its rows of {bytes_text(line.bytes / line.rows)} move as {bytes_text(line.traffic / line.rows)}"
            yield Advice("narrow-rows", line.place, share_of(kernel, line, wasted), f"{text}; make them longer")
        if size < BEST_COPY_BYTES and line.count > kernel.blocks and line.overhead > 0.4 * (line.busy - line.contended):
            text = f"copies of {bytes_text(size)} spend {line.overhead / line.busy:.0%} of their time on set-up"
            text += f"; copy {bytes_text(BEST_COPY_BYTES)} or more at once{_room_in_ub(kernel)}"
            yield Advice("small-copies", line.place, share_of(kernel, line, line.overhead), text)


def short_vectors(kernel: Kernel) -> Iterator[Advice]:
    short = [line for line in _looped(kernel) if line.pipe == "V" and line.overhead > line.busy / 3]
    if short:
        line = max(short, key=lambda line: line.overhead)
        # Latency that no later instruction waits for costs nothing.
        lost = sum(min(each.overhead, each.waited) for each in short if each.follows >= 0)
        text = f"vector instructions on {bytes_text(line.bytes / line.count)} mostly wait for each other's results"
        yield Advice(
            "small-tiles", line.place, share_of(kernel, line, lost), f"{text}; use larger tiles{_room_in_ub(kernel)}"
        )


def bank_conflicts(kernel: Kernel) -> Iterator[Advice]:
    for line in kernel.lines:
        if not (line.reads_conflict or line.stride_conflicts):
            continue
        causes = []
        if line.stride_conflicts:
            causes.append("a block stride puts a repeat's blocks in one bank group; make the stride odd")
        if line.reads_conflict:
            causes.append("two operands are read from one bank group; move one of them by 256 bytes")
        if line.write_conflicts:
            causes.append("the result shares a bank with a source; put it in another 64 KiB of UB")
        text = (
            f"bank conflicts take {line.conflict_cycles / line.busy:.0%} of this {line.name}: {'. Also, '.join(causes)}"
        )
        yield Advice("bank-conflict", line.place, share_of(kernel, line, line.conflict_cycles), text)


def full_barriers(kernel: Kernel) -> Iterator[Advice]:
    for line in kernel.lines:
        if line.kind == "barrier" and line.count > kernel.blocks * cores_in_block(kernel):
            share = min(share_of(kernel, line, line.waited), slack_of(kernel) / kernel.cycles)
            text = (
                "PIPE_ALL in a loop keeps the pipes from overlapping; order only the two that share data, with a flag"
            )
            yield Advice("pipe-all", line.place, share, text)


def unfused_pairs(kernel: Kernel) -> Iterator[Advice]:
    for line in kernel.lines:
        earlier = kernel.lines[line.follows] if line.follows >= 0 else None
        if earlier and (fused := FUSED.get((earlier.name, line.name))):
            text = (
                f"this {line.name} takes the result of the {earlier.name} at {earlier.place}; {fused} does both at once"
            )
            share = share_of(kernel, line, min(earlier.busy, line.busy))
            yield Advice("unfused", line.place, share, text)


def scalar_loops(kernel: Kernel) -> Iterator[Advice]:
    for line in _looped(kernel):
        if line.kind == "scalar" and line.count >= 64 * kernel.blocks:
            text = f"scalar code reaches memory {line.count // kernel.blocks:,} times in a block; use a copy or a vector call"
            yield Advice("scalar-loop", line.place, share_of(kernel, line, line.busy), text)


def split_releases(kernel: Kernel) -> Iterator[Advice]:
    """With two buffers to a copy, the input's release can wait for the output's."""
    inputs, outputs = (kernel.hand_sets.get(pair) for pair in ("V_MTE2", "MTE3_V"))
    if not inputs or not outputs or min(inputs[0], outputs[0]) <= kernel.blocks:
        return
    if not any(advice.share >= WORTH_SAYING for advice in single_buffers(kernel)):
        scalar = max(core.busy[0] for core in kernel.cores)
        text = (
            "V_MTE2 and MTE3_V each free a buffer of every tile; with double buffering, one MTE3_MTE2 can do for both"
        )
        yield Advice("extra-flags", inputs[1], scalar / kernel.cycles, text)


RULES = [
    idle_cores,
    unbalanced_cores,
    single_buffers,
    small_copies,
    short_vectors,
    bank_conflicts,
    full_barriers,
    unfused_pairs,
    scalar_loops,
    split_releases,
]


def advice_for(kernel: Kernel) -> list[Advice]:
    """The costliest first. Of those with one kind and line, one is kept."""
    best: dict[tuple[str, Place], Advice] = {}
    for advice in sorted((advice for rule in RULES for advice in rule(kernel)), key=lambda advice: -advice.share):
        if advice.share >= WORTH_SAYING:
            best.setdefault((advice.kind, advice.place), advice)
    return list(best.values())


def _looped(kernel: Kernel) -> list[Line]:
    """The author's own lines that a core runs more than once in a block."""
    slots = len({core.slot for core in kernel.cores})
    return [
        line
        for line in kernel.lines
        if not line.is_librarys and line.count > kernel.blocks * cores_of(kernel, line) // slots
    ]


def _size(line: Line) -> int:
    return sum(end - begin for _, begin, end in line.written)


def _room_in_ub(kernel: Kernel) -> str:
    use = memory_use(kernel).get("UB")
    if not use or use["peak"] > use["capacity"] / 2:
        return ""
    return f" (the kernel uses {use['peak'] / use['capacity']:.0%} of UB)"
