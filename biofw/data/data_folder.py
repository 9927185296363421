"""Where the user keeps datasets, and the files that are fetched for components."""

import os
from pathlib import Path

from biofw.api import Download, InputError
from biofw.storage.hashing import file_digest

NETWORKS = "networks"
"""The sub-folder with the files of components."""


def data_folder(given: str | os.PathLike[str] | None) -> Path | None:
    """Return the folder that has one sub-folder per dataset, if the user has named one."""
    given = given or os.environ.get("BIOFW_DATA")
    return Path(os.path.expanduser(given)).absolute() if given else None


def fetched_file(download: Download, name: str, given: str | os.PathLike[str] | None) -> Path:
    """Return where `biofw data fetch` has put a component's file, if that is the published one.

    Args:
        download: The file.
        name: The component's name, for the command in an error.
        given: The data folder. By default, `$BIOFW_DATA`.
    """
    command = f"`biofw data fetch {name}`"
    if (data := data_folder(given)) is None:
        raise InputError(
            f"no data folder is named. Give one with --data or BIOFW_DATA, and run {command}."
        )
    path = data / NETWORKS / download.name
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist. Run {command}.")
    if not download.archive and (path.is_dir() or file_digest(path) != download.sha256):
        raise InputError(f"{path} is not the published file. Delete it, and run {command}.")
    return path
