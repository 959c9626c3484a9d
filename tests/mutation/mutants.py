"""Puts a switch on each synchronisation call of a source, and lists the mutants that a trace of its calls allows."""

import re
from collections import defaultdict
from typing import NamedTuple

SET, WAIT, BARRIER = range(3)
CROSS_FLAGS = range(10000, 20000)  # channels, as in switches.h
ANY = -1

LONE = "a set or a wait"
BARRIERS = "a barrier, or one turn of it"
PAIRS = "sets with their waits"
ONE_TURN = "one turn of a set and wait"
GROUPS = (LONE, BARRIERS, PAIRS, ONE_TURN)

CALL = re.compile(
    r"(?:\b(?P<queue>\w+)\.(?:template )?(?P<step>EnQue|DeQue|AllocTensor|FreeTensor)"
    r"|(?:AscendC::)?\b(?P<name>(?:CrossCore)?(?:Set|Wait)Flag|(?:set|wait)_flag|PipeBarrier|pipe_barrier|SyncAll"
    r"|DataCacheCleanAndInvalid|asc_\w+_sync))"
    r"(?:<(?P<types>[^;()]*)>)?\((?P<arguments>[^;\n]*)\)(?=;)"
)


def switched(call, site):
    name, types, arguments = call["name"], call["types"], call["arguments"]
    if step := call["step"]:
        direction = "mutation::kFilled" if step.endswith("Que") else "mutation::kFreed"
        if step in ("EnQue", "FreeTensor"):
            return f"mutation::give({site}, {direction}, {call['queue']}, {arguments})"
        return f"mutation::receive<{types}>({site}, {direction}, {call['queue']})"
    role = "mutation::set" if "set" in name.lower() else "mutation::wait"
    if name.startswith("CrossCore"):
        role += f", mutation::kCrossFlags + ({arguments})"
    elif name.endswith("Flag"):
        role += f", mutation::flag({types}, {arguments})"
    elif name.endswith("_flag"):
        role += f", mutation::flag({arguments})"
    else:
        role = "mutation::barrier"
    otherwise = f"{name.removesuffix('_sync')}({arguments})" if name.endswith("_sync") else "void()"
    return f"(mutation::keeps({site}, {role}) ? {call[0]} : {otherwise})"


def add_switches(name, text, sites):
    """Appends a description of each call to `sites`. Lines keep their numbers."""

    def switch(call):
        line = text.count("\n", 0, call.start()) + 1
        sites.append(f"{name}:{line} {call[0]}")
        return switched(call, len(sites) - 1)

    return CALL.sub(switch, text)


class Call(NamedTuple):
    core: int
    site: int
    role: int
    channel: int
    turn: int


class Mutant(NamedTuple):
    group: str
    deletions: tuple  # of (site, channel, turn)
    sites: frozenset

    @property
    def variable(self):
        return " ".join(str(number) for deletion in self.deletions for number in deletion)


def read_trace(text):
    return [Call(*map(int, line.split()[1:])) for line in text.splitlines() if line.startswith("call ")]


def joined(sets):
    """Merges the sets that overlap."""
    merged = []
    for members in sets:
        apart = [other for other in merged if other.isdisjoint(members)]
        merged = [*apart, members.union(*(other for other in merged if other not in apart))]
    return merged


def first_middle_last(turns):
    return min(turns), sorted(turns)[len(turns) // 2], max(turns)


def candidates(calls):
    for site, role in sorted({(call.site, call.role) for call in calls}):
        yield BARRIERS if role == BARRIER else LONE, [(site, ANY, ANY)]
        if role == BARRIER:
            for turn in first_middle_last({call.turn for call in calls if call.site == site}):
                yield BARRIERS, [(site, ANY, turn)]

    # A channel's nth wait takes its nth set.
    meetings = defaultdict(list)
    for call in calls:
        if call.role != BARRIER:
            meetings[call.channel, call.turn, ANY if call.channel in CROSS_FLAGS else call.core].append(call)
    met = {key: both for key, both in meetings.items() if {call.role for call in both} == {SET, WAIT}}

    turns = defaultdict(set)
    for channel, turn, _ in met:
        turns[channel].add(turn)
    for channel in sorted(turns):
        yield PAIRS, [(ANY, channel, ANY)]
    for links in joined({(call.site, call.channel, ANY) for call in both} for both in met.values()):
        yield PAIRS, sorted(links)
    for links in joined({(call.site, ANY, ANY) for call in both} for both in met.values()):
        yield PAIRS, sorted(links)
    for channel, seen in sorted(turns.items()):
        for turn in first_middle_last(seen):
            yield ONE_TURN, [(ANY, channel, turn)]


def list_mutants(calls):
    """Two ways to delete the same calls make one mutant."""
    mutants = {}
    for group, deletions in candidates(calls):
        deleted = frozenset(
            call
            for site, channel, turn in deletions
            for call in calls
            if site in (ANY, call.site) and channel in (ANY, call.channel) and turn in (ANY, call.turn)
        )
        mutants.setdefault(deleted, Mutant(group, tuple(deletions), frozenset(call.site for call in deleted)))
    return list(mutants.values())
