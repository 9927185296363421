"""From a folder, a manifest or a pair list to a protocol file that is known to run."""

import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from biofw.api import InputError
from biofw.components.declarations import reads_samples
from biofw.data.forms import NOUNS, usual_form
from biofw.data.pair_lists.packs import is_pack
from biofw.engine.loading import cut_experiment, load_experiment
from biofw.engine.methods.permissions import check_method
from biofw.messages import nearest
from biofw.numerics.samples import Samples
from biofw.progress import Bars
from biofw.settings.document import MAX_BYTES
from biofw.settings.protocol_file import FORMAT, read_protocol
from biofw.starter import tasks
from biofw.starter.facts import Facts
from biofw.starter.findings import findings, in_words, left_out
from biofw.starter.pair_survey import survey_pairs
from biofw.starter.rendering import copies_allowed, template
from biofw.starter.survey import survey_of_files
from biofw.starter.unpacking import unpacked
from biofw.starter.user_data import UserData


class Written(NamedTuple):
    """What `biofw init` found in the data, as JSON values and in words."""

    found: dict[str, Any]
    sentences: list[str]


def write_protocol(
    source: UserData,
    task: str,
    out: Path,
    *,
    folds: int | None,
    seed: int,
    overwrite: bool,
    jobs: int | None,
) -> Written:
    """Inspect the data, write its protocol file whole or not at all, and return what was found."""
    _check_request(source, task, out, overwrite)
    if not (source.path and source.path.is_file() and is_pack(source.path)):
        return _write(source, task, out, folds, seed, overwrite, jobs)
    if task != "verification":
        raise InputError(f"{source.path} is a pack of pairs, which is for --task verification.")
    with unpacked(source, out.parent) as files:
        found, sentences = _write(files, task, out, folds, seed, overwrite, jobs)
    return Written(found, [*sentences, f"The pack's pictures and pairs are in {files.images}."])


def _write(
    source: UserData,
    task: str,
    out: Path,
    folds: int | None,
    seed: int,
    overwrite: bool,
    jobs: int | None,
) -> Written:
    source = source.recognised()
    if source.trials and task != "verification":
        raise InputError(
            f"{source.trials} reads as a pair list, which is for --task verification. If it lists "
            "samples, give it a header with the columns 'subject' and 'path' or 'id'."
        )
    if folds is not None and not source.trials:
        raise InputError(f"--folds is for a pair list, and {source.path} is none.")
    with Bars(True) as bars:
        draft = _Draft(out, overwrite, bars)
        if source.trials:
            return _write_for_pairs(source, folds, jobs, draft)
        return _write_for_samples(source, task, seed, jobs, draft)


@dataclass(frozen=True)
class _Draft:
    """The protocol file that is to be written."""

    out: Path
    overwrite: bool
    bars: Bars

    def write(self, name: str, source: UserData, **values: Any) -> None:
        """Fill in a template, and put the file in its place if it runs."""
        text = template(name).render(
            format=FORMAT,
            name=self.out.stem[:200],
            source=source.written(self.out.parent),
            **values,
        )
        with self.bars.waiting("Checking the splits"):
            _place(text.encode(), self.out, self.overwrite)


def _write_for_samples(
    source: UserData, task: str, seed: int, jobs: int | None, draft: _Draft
) -> Written:
    with draft.bars.waiting("Listing samples"):
        listing = source.listing()
    if not (source.supplied or Samples.of(listing.samples).has_content):
        raise InputError(f"{source.path} has no column 'path'. Add it, or give --features.")
    may_repeat = copies_allowed(task, Facts(Samples.of(listing.samples), {}))
    found = survey_of_files(listing, source.supplied, may_repeat, jobs, draft.bars)
    if len(found.unreadable) == len(listing.samples):
        first, is_folder = listing.samples[0], source.path and source.path.is_dir()
        hint = "" if is_folder else " Say where the paths start with --samples."
        raise InputError(
            f"no {NOUNS[usual_form(found.samples)]} can be read. The first is {first.file}: "
            f"{found.unreadable[first.id]}.{hint}"
        )
    summary = list(in_words(facts := findings(found)))
    try:
        data = Facts(found.kept, found.shapes, found.rates)
        values = {"excluded": found.excluded, "data": data, "seed": seed}
        draft.write(f"tasks/{task}", source, summary=summary, **values)
    except InputError as error:
        said = f"{error} {summary[0]}"
        if found.duplicates:  # They may be what the task lacks.
            name, reason = next(iter(found.duplicates.items()))
            said += f" Duplicates do not count, such as {name}, which is {reason}."
        raise InputError(f"{said} Nothing was written.") from error
    return Written(facts, [*summary, *left_out(found)])


def _write_for_pairs(
    source: UserData, folds: int | None, jobs: int | None, draft: _Draft
) -> Written:
    found = survey_pairs(source, folds, jobs, draft.bars)
    summary = list(found.in_words())
    values = {"excluded": {}, "data": found.data, "folds": folds, "targets": found.targets}
    try:
        draft.write("pair-list", found.source, summary=summary, **values)
    except InputError as error:
        raise InputError(f"{error} {summary[0]} Nothing was written.") from error
    return Written(found.findings, summary)


def _check_request(source: UserData, task: str, out: Path, overwrite: bool) -> None:
    if task not in tasks():
        raise InputError(f"'{task}' is not a task. {nearest(task, tasks())}")
    if source.eyes and task != "landmarks":
        raise InputError("--eyes is for --task landmarks.")
    for path in source.paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if out.exists() and out.samefile(path):
            raise InputError(f"{out} is your data. Give --out another name.")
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
            methods = file.methods(()) if file.listed else []
            reads = any(reads_samples(method.recipe.build()) for method in methods)
            folds = (load_experiment if reads else cut_experiment)(file, None).folds
        for method in methods:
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
