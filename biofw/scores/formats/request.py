"""What a table of trials must provide, and what the user has said about it."""

from collections.abc import Sequence
from dataclasses import dataclass

SKIPPED = "-"
"""The name of a column that is not read."""

FIXED_FORMATS = {
    "bob-2col": ("label", "score"),
    "bob-4col": ("claimed_id", "real_id", "probe", "score"),
    "bob-5col": ("claimed_id", "model", "real_id", "probe", "score"),
    "pyeer-cmc": ("probe", "template", "score"),
    "asvspoof-verifier": ("species", "label", "score"),
    "asvspoof-detector": ("probe", "species", "label", "score"),
}
"""The columns of other tools' files, which have no header."""


@dataclass(frozen=True)
class Request:
    """What is asked of one table: what it must provide, and what the user has said about it."""

    scores: bool = True
    """Whether it must have scores."""
    truth: bool = True
    """Whether it must say what is mated, with labels or with both subjects."""
    ids: bool = False
    """Whether it must name both samples, as a file that is joined to another does."""
    format: str | None = None
    """The name of its format, where the content is not to decide."""
    columns: Sequence[str] = ()
    """A name for each column, in place of the header's."""
    label: str | None = None
    """The name of the column of labels, where it has no usual one."""
    score: str | None = None
    """The name of the column or the array of scores, where it has no usual one."""
    mated_label: str | None = None
    """The label of mated comparisons, where it is no usual one."""
    by: Sequence[str] = ()
    """The columns to read as conditions, of those that it has."""
    counts: bool = False
    """Whether its numbers are the counts of a histogram, in which a first 0 is nothing odd."""
    one_sample: bool = False
    """Whether one id a row is enough for `ids`, as in a detector's file."""

    @property
    def option(self) -> str:
        """The option that gives `columns`, for messages."""
        return "--columns" if self.scores else "--key-columns"

    @property
    def width(self) -> int | None:
        """The number of columns, where the request settles it."""
        if self.columns or self.format in FIXED_FORMATS:
            return len(self.columns or FIXED_FORMATS[str(self.format)])
        return None if self.scores or self.truth else 2
