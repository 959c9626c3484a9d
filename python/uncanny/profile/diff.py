"""Compares two profiles that `--json` wrote."""

import json
from collections.abc import Iterator
from pathlib import Path

from uncanny.failure import Failure
from uncanny.profile.document import FORMAT, VERSION, Json
from uncanny.profile.units import time_text

MOST_LINES = 5


def read_kernels(path: Path) -> dict[str, Json]:
    """By name. A kernel that ran on several numbers of blocks has them in its name."""
    path = path / "profile.json" if path.is_dir() else path
    try:
        document = json.loads(path.read_bytes())
        version = document["version"] if document["format"] == FORMAT else None
    except (ValueError, KeyError, TypeError, RecursionError):
        version = None
    if version is None:
        raise Failure(f"{path} is not a profile; `uncanny profile --json=FILE` writes one")
    if version != VERSION:
        raise Failure(f"{path} is a profile of version {version}, and this Uncanny reads version {VERSION}")
    names = [kernel["name"] for kernel in document["kernels"]]
    return {
        name if names.count(name) == 1 else f"{name} on {kernel['blocks']} blocks": kernel
        for name, kernel in zip(names, document["kernels"], strict=True)
    }


def compare(first: Path, second: Path) -> tuple[str, float]:
    """Returns the text, and the most that a kernel's time has grown by, as a share."""
    try:
        before, after = read_kernels(first), read_kernels(second)
        pairs = [(name, before.pop(name), after.pop(name)) for name in list(before) if name in after]
        if len(before) == len(after) == 1:
            (old_name, old), (new_name, new) = before.popitem(), after.popitem()
            pairs.append((f"{old_name} -> {new_name}", old, new))
        parts = ["\n".join(_changes(*pair)) for pair in pairs]
        for path, kernels in ((first, before), (second, after)):
            parts += [
                f"kernel {name}: only in {path}, {time_text(each['estimated_us'])}" for name, each in kernels.items()
            ]
        growth = max((new["estimated_us"] / old["estimated_us"] - 1 for _, old, new in pairs), default=0.0)
    except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise Failure(f"{first} or {second} is damaged: {error!r}") from None
    return "\n\n".join(parts) or "neither profile has a kernel", growth


def _changes(name: str, old: Json, new: Json) -> Iterator[str]:
    change = new["estimated_us"] / old["estimated_us"] - 1
    yield f"kernel {name}: estimated {time_text(old['estimated_us'])} -> {time_text(new['estimated_us'])} ({change:+.1%})"
    for label, was, now in (
        ("chip", old["chip"]["name"], new["chip"]["name"]),
        ("blocks", old["blocks"], new["blocks"]),
        ("bound by", old["bound"]["name"], new["bound"]["name"]),
    ):
        if was != now:
            yield f"  {label:14}{was} -> {now}"
    for kind in old["pipes"] | new["pipes"]:
        was, now = old["pipes"].get(kind, {}), new["pipes"].get(kind, {})
        shares = (f"{pipe} {was.get(pipe, 0):.0%} -> {now.get(pipe, 0):.0%}" for pipe in was | now)
        yield f"  {kind + ' cores':14}{'   '.join(shares)}"
    was, now = _times_of_lines(old), _times_of_lines(new)
    moved = sorted(was | now, key=lambda key: -abs(now.get(key, 0) - was.get(key, 0)))
    for pipe, text in moved[:MOST_LINES]:
        times = was.get((pipe, text), 0), now.get((pipe, text), 0)
        if abs(times[1] - times[0]) > 0.01 * old["estimated_us"]:
            yield f"  {time_text(times[0]):>9} -> {time_text(times[1]):9} {pipe:5} {text}"
    kinds = [{each["kind"] for each in kernel["advice"]} for kernel in (old, new)]
    for label, these in (("advice gone", kinds[0] - kinds[1]), ("new advice", kinds[1] - kinds[0])):
        if these:
            yield f"  {label:14}{', '.join(sorted(these))}"


def _times_of_lines(kernel: Json) -> dict[tuple[str, str], float]:
    """Lines go by their text, since an edit moves their numbers."""
    times: dict[tuple[str, str], float] = {}
    for line in kernel["lines"]:
        key = line["pipe"], line["text"] or ", ".join(line["instructions"])
        times[key] = times.get(key, 0) + line["share"] * kernel["estimated_us"]
    return times
