"""What the npu_op_* CMake functions tell a build step: a line for each call, with tabs between its words."""

from pathlib import Path


class Manifest:
    def __init__(self, path: Path) -> None:
        self._lines = [line.split("\t") for line in path.read_text(errors="surrogateescape").split("\n")]

    def all(self, kind: str) -> list[list[str]]:
        return [words[1:] for words in self._lines if words[0] == kind]

    def one(self, kind: str) -> str:
        return self.all(kind)[0][0]
