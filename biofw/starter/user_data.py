"""Where a user's data is, as `biofw init` was told, and how it is read."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from biofw.api import InputError, Listing
from biofw.components.place import Place
from biofw.components.resolving import resolve
from biofw.data.pair_lists import is_pair_list
from biofw.data.tables import columns
from biofw.data.tables.sources import opened
from biofw.data.tables.table import TableText
from biofw.data.templates import are_templates
from biofw.engine.loading import list_dataset, read_dataset, refuse_doubts
from biofw.numerics.samples import Samples
from biofw.settings.embedding_files import methods_of
from biofw.starter.rendering import template


@dataclass(frozen=True)
class UserData:
    """Where a user's data is, and how to read it."""

    path: Path | None
    """A folder or a manifest. With `trials` there need be none."""
    trials: Path | None = None
    """A pair list."""
    features: Sequence[Path] = ()
    images: Path | None = None
    patterns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    renames: Sequence[Sequence[str]] = ()
    """Each is a label, an old value and a new one."""
    junk: Sequence[str] = ()
    distractors: Sequence[str] = ()
    eyes: Sequence[Sequence[int]] = ()
    """For each eye, the landmarks whose mean is its centre."""
    templates: bool = False
    """Whether the pair list names templates."""

    @property
    def paths(self) -> list[Path]:
        """Every file and folder that was named."""
        return list(filter(None, (self.path, self.trials, *self.features, self.images)))

    @property
    def supplied(self) -> list[Path]:
        """The files of embeddings that have ids. Each is a method."""
        return list(filter(zipfile.is_zipfile, self.features))

    def recognised(self) -> "UserData":
        """Return it with `path` as `trials` if that is a pair list. Refuse options that misfit."""
        source = self
        if self.path and not self.trials and not self.path.is_dir() and is_pair_list(self.path):
            source = replace(self, path=None, trials=self.path)
        source._check_options()
        return source

    def for_list(self, ids: Sequence[str]) -> "UserData":
        """Return it with `templates` if a pair list's ids are values of the label 'template'."""
        if self.path is None or not self._has_templates(self.path):
            return self
        try:
            samples = Samples.of(replace(self, trials=None).listing().samples)
        except InputError:  # As where a sample is in several. Any other fault shows again.
            return replace(self, templates=True)
        return replace(self, templates=are_templates(ids, samples))

    def _has_templates(self, path: Path) -> bool:
        if path.is_dir():
            return any("{template}" in pattern for pattern in self.patterns)
        with opened(path) as stream:
            text = TableText(stream, str(path), lambda row: columns.matching(row, ["template"]))
        return text.dialect.header is not None

    def listing(self) -> Listing:
        """Read it, as the protocol file will."""
        written = yaml.safe_load(template("dataset").render(source=self.written(None)))
        read = list_dataset if self.supplied else read_dataset
        listing = read(resolve("dataset", written["dataset"], Place()).build(), None)
        refuse_doubts(listing)
        return listing

    def written(self, home: Path | None) -> dict[str, Any]:
        """Return what templates see of it, with paths as a file in the folder `home` has them."""
        supplied = self.supplied
        paths = {"path": self.path, "trials": self.trials, "images": self.images}
        paths["features"] = next((file for file in self.features if file not in supplied), None)
        return {
            **{name: path and _written(path, home) for name, path in paths.items()},
            "supplied": {file.stem: _written(file, home) for file in supplied},
            "is_folder": self.path is not None and self.path.is_dir(),
            "patterns": list(self.patterns),
            "ignore": list(self.ignore),
            "renames": list(self.renames),
            "junk": list(self.junk),
            "distractors": list(self.distractors),
            "eyes": list(self.eyes),
            "templates": self.templates,
        }

    def _check_options(self) -> None:
        main, is_folder = self.path or self.trials, self.path is not None and self.path.is_dir()
        if is_folder and self.images:
            raise InputError(f"--samples is for a manifest or a list, and {main} is a folder.")
        if not is_folder and (self.patterns or self.ignore):
            raise InputError(f"--pattern and --ignore are for a folder, and {main} is a file.")
        if not self.path and (self.renames or self.junk or self.distractors):
            raise InputError(
                f"--rename, --junk and --distractors are for labels, and {main} is a pair list."
            )
        for file in self.features:
            if file not in self.supplied and (len(self.features) > 1 or not self.path):
                raise InputError(
                    f"{file} does not say which row is which sample. Save it with "
                    "numpy.savez(file, ids=numpy.array(ids, dtype=str), features=features)."
                )
        methods_of(self.features)  # It refuses codes, and two files with one stem.


def _written(path: Path, home: Path | None) -> str:
    """Return a path relative to `home` if it lies within, so that the two can move together."""
    whole = path.parent.resolve() / path.name if path.name != ".." else path.resolve()
    if home is None or not whole.is_relative_to(home.resolve()):
        return whole.as_posix()
    relative = whole.relative_to(home.resolve()).as_posix()
    return whole.as_posix() if relative.startswith("~") else relative
