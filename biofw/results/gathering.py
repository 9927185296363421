"""Find and open the result folders under some folders."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from biofw.api import InputError
from biofw.results.folder import MANIFEST, SCORES, load
from biofw.results.result import Result


@dataclass(frozen=True)
class Gathered:
    """The results that were found under some folders."""

    results: Sequence[Result]
    unreadable: Sequence[str]
    """Why each damaged or newer folder was passed over, with its name."""


def gather(roots: Iterable[str | os.PathLike[str]]) -> Gathered:
    """Open every result under some folders. One that cannot be opened costs only itself."""
    folders: dict[Path, Path] = {}
    for root in map(Path, roots):
        if not (found := list(_result_folders(root))):
            what = "holds no result folder" if root.is_dir() else "is not a folder"
            raise InputError(f"{root} {what}. 'biofw run' writes results under --out.")
        folders |= {folder.resolve(): folder for folder in found}
    results, unreadable = [], []
    for folder in folders.values():
        try:
            results.append(load(folder))
        except InputError as error:
            unreadable.append(str(error))
    return Gathered(results, unreadable)


def load_one(root: str | os.PathLike[str]) -> Result:
    """Open a result folder, or the only one under a folder."""
    gathered = gather([root])
    if len(gathered.results) + len(gathered.unreadable) > 1:
        example = next(_result_folders(Path(root)))
        raise InputError(f"{root} holds several results. Name one, such as {example}.")
    if gathered.unreadable:
        raise InputError(gathered.unreadable[0])
    return gathered.results[0]


def _result_folders(root: Path) -> Iterator[Path]:
    visited = set()
    for folder, children, files in os.walk(root, followlinks=True):
        # A hidden folder may be a result that is still being written.
        children[:] = sorted(child for child in children if not child.startswith("."))
        if (real := os.path.realpath(folder)) in visited:
            children.clear()
        elif MANIFEST in files or SCORES in files:
            yield Path(folder)
        visited.add(real)
