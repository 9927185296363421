"""From a folder or a manifest to a protocol file that is known to run."""

import logging
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from biofw.api import InputError
from biofw.components.place import Place
from biofw.components.resolving import resolve
from biofw.engine.loading import load_experiment, read_dataset, refuse_doubts
from biofw.engine.methods.permissions import check_method
from biofw.messages import nearest
from biofw.numerics.samples import Samples
from biofw.progress import Bars
from biofw.settings.document import MAX_BYTES
from biofw.settings.protocol_file import FORMAT, read_protocol
from biofw.starter import tasks
from biofw.starter.facts import Facts
from biofw.starter.findings import findings, in_words
from biofw.starter.rendering import copies_allowed, template
from biofw.starter.survey import Survey, survey


@dataclass(frozen=True)
class UserData:
    """Where a user's data is, and how to read it."""

    path: Path
    features: Path | None = None
    images: Path | None = None
    patterns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    renames: Sequence[Sequence[str]] = ()
    """Each is a label, an old value and a new one."""
    junk: Sequence[str] = ()
    distractors: Sequence[str] = ()
    eyes: Sequence[Sequence[int]] = ()
    """For each eye, the landmarks whose mean is its centre."""

    def written(self, home: Path | None) -> dict[str, Any]:
        """Return what templates see of it, with paths as a file in the folder `home` has them."""
        paths = {"path": self.path, "features": self.features, "images": self.images}
        return {
            **{name: path and _written(path, home) for name, path in paths.items()},
            "is_folder": self.path.is_dir(),
            "patterns": list(self.patterns),
            "ignore": list(self.ignore),
            "renames": list(self.renames),
            "junk": list(self.junk),
            "distractors": list(self.distractors),
            "eyes": list(self.eyes),
        }


def write_protocol(
    source: UserData, task: str, out: Path, *, seed: int, overwrite: bool, jobs: int | None
) -> Survey:
    """Inspect the data, write its protocol file whole or not at all, and return what was found."""
    _check_request(source, task, out, overwrite)
    with Bars(True) as bars:
        with bars.waiting("Listing samples"):
            reader = yaml.safe_load(template("dataset").render(source=source.written(None)))
            listing = read_dataset(resolve("dataset", reader["dataset"], Place()).build(), None)
        refuse_doubts(listing)
        found = survey(
            listing, copies_allowed(task, Facts(Samples.of(listing.samples), {})), jobs, bars
        )
        if len(found.unreadable) == len(listing.samples):
            first = listing.samples[0]
            hint = "" if source.path.is_dir() else " Say where the paths start with --images."
            raise InputError(
                f"no image can be read. The first is {first.file}: "
                f"{found.unreadable[first.id]}.{hint}"
            )
        summary = list(in_words(findings(found)))
        try:
            text = template(f"tasks/{task}").render(
                format=FORMAT,
                name=out.stem[:200],
                summary=summary,
                source=source.written(out.parent),
                excluded=found.excluded,
                data=Facts(found.kept, found.shapes),
                seed=seed,
            )
            with bars.waiting("Checking the splits"):
                _place(text.encode(), out, overwrite)
        except InputError as error:
            said = f"{error} {summary[0]}"
            if found.duplicates:  # They may be what the task lacks.
                name, reason = next(iter(found.duplicates.items()))
                said += f" Duplicates do not count, such as {name}, which is {reason}."
            raise InputError(f"{said} Nothing was written.") from error
    return found


def _check_request(source: UserData, task: str, out: Path, overwrite: bool) -> None:
    if task not in tasks():
        raise InputError(f"'{task}' is not a task. {nearest(task, tasks())}")
    if source.eyes and task != "landmarks":
        raise InputError("--eyes is for --task landmarks.")
    for path in filter(None, (source.path, source.features, source.images)):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if out.exists() and out.samefile(path):
            raise InputError(f"{out} is your data. Give --out another name.")
    if source.path.is_dir() and source.images:
        raise InputError(f"--images is for a manifest, and {source.path} is a folder.")
    if not source.path.is_dir() and (source.patterns or source.ignore):
        raise InputError(f"--pattern and --ignore are for a folder, and {source.path} is a file.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file's name, such as my.yaml.")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent} to write {out.name} in.")
    if not overwrite:
        _refuse_existing(out)


def _place(content: bytes, out: Path, overwrite: bool) -> None:
    if len(content) > MAX_BYTES:
        raise InputError(
            f"the samples to leave out are too many for a protocol file of {MAX_BYTES:,} bytes. "
            "Remove them from the data."
        )
    # The draft lies beside the file, so that its relative paths mean the same.
    draft = out.with_name(f".{uuid.uuid4().hex}.yaml")
    try:
        draft.write_bytes(content)
        _check_runs(draft, out)
        if not overwrite:
            _refuse_existing(out)
        draft.replace(out)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _check_runs(draft: Path, out: Path) -> None:
    try:
        with _without_warnings():
            file = read_protocol(draft)
            folds = load_experiment(file, None).folds
        for method in file.methods(()):
            check_method(method, file.protocol.build(), folds)
    except InputError as error:
        raise InputError(str(error).replace(str(draft), str(out))) from error


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The reader gave its warnings when it first read the data."""
    log = logging.getLogger("biofw")
    before, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = before


def _refuse_existing(out: Path) -> None:
    if os.path.lexists(out):
        raise InputError(f"{out} exists. Give --out another name, or replace it with --force.")


def _written(path: Path, home: Path | None) -> str:
    """Return a path relative to `home` if it lies within, so that the two can move together."""
    whole = path.parent.resolve() / path.name if path.name != ".." else path.resolve()
    if home is None or not whole.is_relative_to(home.resolve()):
        return whole.as_posix()
    relative = whole.relative_to(home.resolve()).as_posix()
    return whole.as_posix() if relative.startswith("~") else relative
