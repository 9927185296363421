"""A command as a class states it: a program, then words with placeholders such as `{probe}`."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from biofw.api import InputError

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Command:
    """The `command` of a class. No instance is asked, so no setting can change what is run."""

    def __init__(self, component: type) -> None:
        owner = next(base for base in component.__mro__ if "command" in vars(base))
        words: Any = vars(owner)["command"]
        is_a_list = isinstance(words, list | tuple) and words
        if not is_a_list or not all(isinstance(word, str | os.PathLike) for word in words):
            raise InputError(
                f"{component.__name__}.command must be a tuple of words, as in "
                "('match', '{probe}', '{reference}'). No shell splits it."
            )
        self._program, *self._arguments = map(os.fspath, words)
        source = getattr(sys.modules.get(owner.__module__), "__file__", None)
        self._folder = Path(source).absolute().parent if source else Path.cwd()

    @property
    def name(self) -> str:
        """The program's name without its folder, which a shared result must not give away."""
        return Path(self._program).name

    @property
    def placeholders(self) -> set[str]:
        """The names between braces."""
        return {name for word in self._arguments for name in _PLACEHOLDER.findall(word)}

    def files(self) -> list[Path]:
        """Return the program, and the files that other words name, such as a script."""
        named = (self._split(word)[1] for word in self._arguments)
        return [file for file in (self._found(), *named) if file]

    def located(self) -> list[str]:
        """Return the words with whole paths, since the program runs in another folder."""
        if (program := self._found()) is None:
            raise InputError(
                f"the program '{self._program}' is not there, or is not executable. It is looked "
                f"for in {self._folder}, and then on the PATH."
            )
        parts = map(self._split, self._arguments)
        return [str(program), *(f"{start}{file or ''}" for start, file in parts)]

    def _found(self) -> Path | None:
        found = shutil.which(self._folder / os.path.expanduser(self._program))
        if found is None and self._program == self.name:
            found = shutil.which(self._program)
        return None if found is None else Path(found).absolute()

    def _split(self, word: str) -> tuple[str, Path | None]:
        """Part a word from the file that it names, alone or as in `--model=a.bin`, if any."""
        for start in ("", word[: word.find("=") + 1]):
            if os.path.isfile(file := self._folder / word.removeprefix(start)):
                return start, file
        return word, None


def filled(words: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """Put values in place of the arguments' placeholders. The program's own word has none."""

    def value(match: re.Match[str]) -> str:
        return values.get(match[1], match[0])

    return [words[0], *(_PLACEHOLDER.sub(value, word) for word in words[1:])]
