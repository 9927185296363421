"""Where a setting was written, so that an error can name its file and line."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from biofw.api import InputError

Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Place:
    """A position in a settings file or, by default, in values that came from Python.

    `place / "key"` is the position of a key or an index within it.

    Args:
        file: The file, if there is one.
        location: The keys and indices that lead here from the file's top.
        lines: The line of every location in the file.
        texts: Every scalar in the file, as it was typed.
    """

    file: Path | None = None
    location: Location = ()
    lines: dict[Location, int] = field(default_factory=dict)
    texts: dict[Location, str] = field(default_factory=dict)
    unpacked: Path | None = None
    """For settings that a result stored, the folder with those of their files that it kept."""
    data: str | os.PathLike[str] | None = None
    """The data folder, where fetched files are. By default, `$BIOFW_DATA`."""
    saved: bool = False
    """Whether the settings are those of a fitted component, which were checked when it was made."""

    def __truediv__(self, step: str | int) -> "Place":
        return replace(self, location=(*self.location, step))

    @property
    def text(self) -> str | None:
        """The scalar as it was typed."""
        return self.texts.get(self.location)

    @property
    def folder(self) -> Path:
        """What a relative path here is relative to."""
        return self.file.absolute().parent if self.file else self.unpacked or Path.cwd()

    def fail(self, message: str) -> NoReturn:
        """Raise an `InputError` that begins with the file and the line, where there are any."""
        if self.file is None:
            raise InputError(message)
        location = self.location
        while location and location not in self.lines:
            location = location[:-1]
        raise InputError(f"{self.file}, line {self.lines.get(location, 1)}: {message}")
