"""The error for a sample's file that cannot be read."""

from pathlib import Path

from biofw.messages import PluginError


class UnreadableFileError(PluginError):
    """A file that cannot be read or decoded. No plugin is to blame, and it stops the run.

    Attributes:
        why: The cause alone, without the file's name or advice.
    """

    why: str = "it changed while it was read"


def unreadable(
    file: Path, why: str, fix: str = "Replace it with a good copy.", noun: str = "image"
) -> UnreadableFileError:
    """Return the error for a file, given the cause, the advice and what to call the file."""
    error = UnreadableFileError(f"cannot read the {noun} {file}: {why}. {fix}")
    error.why = why
    return error
