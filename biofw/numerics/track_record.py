"""Tell a program that is broken from one that fails on some of its inputs."""

from dataclasses import dataclass

from biofw.api.basics import InputError
from biofw.api.inputs import Failure

HOPELESS = 24
"""What fails so many calls from the start is broken, and is not waited for again."""


@dataclass
class TrackRecord:
    """How an extractor or a matcher has fared in this process."""

    has_worked: bool = False
    failures: int = 0

    def note(self, answer: object) -> None:
        """Take one call's answer. Raise an error at too many transient failures from the start."""
        if not (isinstance(answer, Failure) and answer.transient):
            self.has_worked = True
        elif not self.has_worked:
            self.failures += 1
            if self.failures >= HOPELESS:
                raise InputError(f"its first {HOPELESS} calls all failed: {answer.reason}.")
