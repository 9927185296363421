"""What a reader of a result should know of its data, such as how many samples were left out."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class DataFinding:
    """How many samples or pairs were left out for one cause, or have one flaw, and one of them."""

    count: int
    example: str

    def __post_init__(self) -> None:
        if type(self.count) is not int or not isinstance(self.example, str):
            raise TypeError("a finding is a whole number and a text.")

    @classmethod
    def of(cls, cases: Sequence[str]) -> "DataFinding":
        """Count some cases, each given by its samples' ids."""
        return cls(len(cases), cases[0] if len(cases) else "")
