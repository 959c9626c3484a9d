"""A kernel's file, its options and the user's headers that it may include."""

import hashlib
import os
import re
from pathlib import Path

from uncanny import toolkit
from uncanny.failure import Failure

INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|\w)', re.MULTILINE)


def _values_of(options: list[str], flag: str) -> list[str]:
    following = [*options[1:], ""]
    return [
        word[len(flag) :] or after for word, after in zip(options, following, strict=False) if word.startswith(flag)
    ]


class Source:
    """It follows every #include, whatever #if it is under, which takes a hundredth of the preprocessor's time."""

    def __init__(self, path: Path, options: list[str]) -> None:
        if not path.is_file():
            raise Failure(f"there is no kernel file {path}")
        self.path = path.absolute()
        self.options = options
        self.is_known = not any(word.startswith("@") for word in options)  # false if a macro names a header
        flags = ("-I", "-iquote", "-isystem", "-idirafter")
        self._folders = [Path(folder) for flag in flags for folder in _values_of(options, flag)]
        self._texts: dict[str, bytes] = {}
        self._read(self.path)
        for name in _values_of(options, "-include") + _values_of(options, "-imacros"):
            self._follow(name, Path.cwd())
        self._all = b"\0".join([*map(os.fsencode, [*options, *self._texts]), *self._texts.values()])

    def mentions(self, word: str) -> bool:
        return not self.is_known or word.encode() in self._all

    def digest(self) -> str:
        return hashlib.sha256(self._all if self.is_known else os.urandom(16)).hexdigest()

    def _read(self, path: Path) -> None:
        real = os.path.realpath(path)
        if real in self._texts or real.startswith(f"{toolkit.ROOT}/include/"):
            return
        text = self._texts[real] = path.read_bytes()
        for quoted, bracketed in INCLUDE.findall(text):
            if quoted or bracketed:
                self._follow(os.fsdecode(quoted or bracketed), path.parent)
            else:
                self.is_known = False

    def _follow(self, name: str, own_folder: Path) -> None:
        for folder in [own_folder, *self._folders]:
            if (folder / name).is_file():
                self._read(folder / name)
