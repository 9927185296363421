"""Find the protocol files that come with biofw, or with a plugin."""

from importlib import resources
from pathlib import Path

import biofw
from biofw.api import InputError
from biofw.messages import cause
from biofw.registry import registry


def bundled_protocols() -> dict[str, Path]:
    """Return each bundled protocol's file, by its name."""
    # A wheel installs them beside the package, as a checkout has them, under a name of our own.
    beside = Path(biofw.__file__).parent.parent
    installed = beside / "biofw_protocols"
    folder = installed if installed.is_dir() else beside / "protocols"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def protocol_names() -> list[str]:
    """Return the name of every protocol file that is bundled, or that a plugin offers."""
    return sorted({*bundled_protocols(), *registry().protocol_files})


def named_protocol(name: str) -> Path:
    """Return the file of one of the `protocol_names`. A name that two offer is an error."""
    bundled, offers = bundled_protocols(), registry().protocol_files.get(name, [])
    origins = ["biofw's own"] * (name in bundled) + [offer.origin for offer in offers]
    if len(origins) > 1:
        raise InputError(
            f"more than one protocol file is named '{name}': {' and '.join(origins)}. "
            "Uninstall or rename one."
        )
    if name in bundled:
        return bundled[name]
    package, _, file = offers[0].plugin.target.partition(":")
    try:
        path = Path(str(resources.files(package).joinpath(file)))
    except Exception as error:
        raise InputError(f"the protocol file '{name}' ({origins[0]}): {cause(error)}") from error
    if not path.is_file():
        raise InputError(
            f"the protocol file '{name}' ({origins[0]}) is not in its package. Give it as "
            "'package:file.yaml', and make sure that the package installs that file."
        )
    return path
