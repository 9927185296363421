"""A comparator's templates, with a place for each sample that failed."""

from dataclasses import dataclass
from typing import Any

from biofw.api import Array


@dataclass(frozen=True, eq=False)
class Templates:
    """The comparator's templates, with position -1 for each sample that failed."""

    inner: Any
    positions: Array

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, selection: Array | slice) -> "Templates":
        return Templates(self.inner, self.positions[selection])

    def selected(self) -> Any:
        return self.inner[self.positions]

    @property
    def nbytes(self) -> float | None:
        """The size that these templates would have if none had failed, where it is known."""
        size = getattr(self.inner, "nbytes", None)
        return None if size is None else size / len(self.inner) * len(self)
