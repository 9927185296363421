"""Put a dataset's published files in its folder, each one whole or not at all."""

import logging
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Generator
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

import pooch

from biofw.api import Download, InputError
from biofw.storage.atomic import draft_folder
from biofw.storage.hashing import file_digest

log = logging.getLogger("biofw")


def fetch(download: Download, folder: Path) -> bool:
    """Put one download in a folder, and return whether it was not there yet.

    Nothing that is in the folder is replaced.
    """
    target = folder / download.name
    if target.is_dir() and not any(target.iterdir()):
        target.rmdir()
    if os.path.lexists(target):
        if not download.archive and file_digest(target) != download.sha256:
            log.warning("%s differs from the published file. Delete it to fetch it anew.", target)
        return False
    # The work is done beside the folder, so that a failure leaves no folder that looks like data.
    beside = folder if folder.is_dir() else folder.parent
    beside.mkdir(parents=True, exist_ok=True)
    with draft_folder(beside) as holder:
        ready = _retrieved(download, Path(holder))
        if download.archive:
            ready = _unpacked(ready, download, Path(holder, "unpacked"))
        folder.mkdir(exist_ok=True)
        ready.rename(target)
    return True


def _retrieved(download: Download, folder: Path) -> Path:
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(chunk_size=2**16)
    checksum = f"sha256:{download.sha256}"
    try:
        return Path(pooch.retrieve(download.url, checksum, "file", folder, downloader=downloader))
    except OSError as error:  # The errors of `requests` are among these.
        response = getattr(error, "response", None)
        why = error.strerror or "the connection failed or broke off"
        if response is not None:
            why = f"the server answered {response.status_code}"
        raise InputError(
            f"cannot download {download.name} from {download.url}: {why}. "
            "Try again, or place it by hand."
        ) from error
    except ValueError as error:
        raise InputError(
            f"what {download.url} gave does not have the checksum of {download.name}, and was "
            "deleted. Try again, or place it by hand."
        ) from error


def _unpacked(archive: Path, download: Download, folder: Path) -> Path:
    """Copy out plain files only: `tarfile`'s own filters are missing from early Python 3.11."""
    try:
        with closing(_members(archive)) as members:
            for name, content in members:
                path = PurePosixPath(name.replace("\\", "/"))
                drives = any(PureWindowsPath(part).drive for part in path.parts)
                if content is None or path.is_absolute() or ".." in path.parts or drives:
                    raise InputError(
                        f"the archive from {download.url} was refused: '{name}' is not a plain "
                        "file within its folder."
                    )
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with content, (folder / path).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{download.url} did not give a whole tar or zip archive.") from error
    if not (folder / download.name).exists():
        raise InputError(f"the archive from {download.url} does not hold {download.name}.")
    return folder / download.name


def _members(archive: Path) -> Generator[tuple[str, IO[bytes] | None]]:
    """Yield all but folders, with None for the content of a link or a device."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if not member.isdir():
                    yield member.name, tar.extractfile(member) if member.isfile() else None
    else:
        with zipfile.ZipFile(archive) as zipped:
            for item in zipped.infolist():
                if not item.is_dir():
                    yield item.filename, zipped.open(item)
