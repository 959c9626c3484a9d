import sys


class Failure(RuntimeError):
    """A fault in what the user gave. The message names its cause."""


def notice(text: str) -> None:
    print(f"uncanny: notice: {text}", file=sys.stderr, flush=True)
