"""Find the protocol files that come with biofw."""

from pathlib import Path

import biofw


def bundled_protocols() -> dict[str, Path]:
    """Return each bundled protocol's file, by its name."""
    # A wheel installs them beside the package, as a checkout has them, under a name of our own.
    beside = Path(biofw.__file__).parent.parent
    installed = beside / "biofw_protocols"
    folder = installed if installed.is_dir() else beside / "protocols"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}
