"""`biofw trials`: write the comparisons that a protocol asks for, with no labels."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Array, InputError
from biofw.entries.blind_names import blind_names, content_is_at_hand
from biofw.entries.comparisons import blind_comparisons, plain_comparisons
from biofw.entries.giveaway import guessed_auc
from biofw.entries.loading import checked_experiment
from biofw.entries.sample_files import SampleFiles, check_unused, first_absent
from biofw.results.experiment import Experiment
from biofw.scores.csv_writing import csv_line, inert, write_lines
from biofw.settings.protocol_file import read_protocol
from biofw.storage.atomic import draft_folder

log = logging.getLogger("biofw")
PathLike = str | os.PathLike[str]
ROWS_AT_A_TIME = 100_000


def write_trials(
    protocol: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    data: PathLike | None = None,
    blind: bool = False,
    samples: PathLike | None = None,
    force: bool = False,
) -> int:
    """Write the comparisons to make as CSV, with the columns `probe` and `reference`.

    Args:
        protocol: A protocol's name, a file, or a mapping with a file's content.
        out: The file to write.
        data: The folder with one sub-folder per dataset. By default, `$BIOFW_DATA`.
        blind: Whether the names are opaque, and in an order that tells nothing.
        samples: A new folder for the samples of a blind list, under its names.
        force: Whether `out` may be replaced.

    Returns:
        The number of comparisons.

    Raises:
        InputError: If the protocol or its data is wrong, the list would be too large, or a file is
            in the way.
    """
    if os.path.lexists(out) and not force:
        raise InputError(f"{os.fspath(out)} exists. Choose another name, or give --force.")
    if samples is not None:
        if not blind:
            raise InputError("--samples writes the samples under blind names, so it needs --blind.")
        check_unused(Path(samples))
    experiment = checked_experiment(read_protocol(protocol), data)
    if blind:
        return _write_blind(experiment, out, None if samples is None else Path(samples))
    folds = plain_comparisons(experiment)
    names = [csv_line([inert(name)]) for name in experiment.samples.column("id")]
    write_lines(_lines(folds, names, len(names)), out, "the trials")
    return sum(map(len, folds))


def _write_blind(experiment: Experiment, out: PathLike, folder: Path | None) -> int:
    if experiment.member_digests:
        raise InputError(
            f"{experiment.name} compares templates, and a blind list could not say which samples "
            "each has. Leave out --blind."
        )
    samples, at_hand = experiment.samples, content_is_at_hand(experiment)
    if folder is not None and not at_hand:
        absent = first_absent(samples)
        raise InputError(
            f"--samples needs the samples of '{experiment.name}', and "
            f"{f'{absent} does not exist' if absent else 'it has only their names'}. "
            "Say where they are in its 'dataset'."
        )
    positions = blind_names(experiment, by_content=at_hand)
    in_order = np.array([positions[name] for name in sorted(positions)])
    ranks = np.zeros(len(samples), np.int32)
    ranks[in_order] = np.arange(len(in_order))
    codes = blind_comparisons(experiment, ranks)
    files = SampleFiles(samples[in_order]) if at_hand else None
    names = [name + (files.extension if files else "") for name in sorted(positions)]
    lines = _lines([codes], names, len(samples))
    if folder is None or files is None:
        write_lines(lines, out, "the trials")
    else:
        _write_both(lines, out, files, names, folder)
    _warn_of_giveaway(experiment)
    return len(codes)


def _write_both(
    lines: Iterator[str], out: PathLike, files: SampleFiles, names: Sequence[str], folder: Path
) -> None:
    """Write the list and the folder of samples, which may hold the list, or else neither."""
    target = Path(os.path.realpath(folder))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_folder(target.parent) as holder:
            files.write(names, draft := holder / "samples")
            is_inside = Path(os.path.realpath(out)).parent == target
            write_lines(lines, draft / Path(out).name if is_inside else out, "the trials")
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write the samples to {folder}: {error.strerror}.") from error


def _warn_of_giveaway(experiment: Experiment) -> None:
    if not (tests := [fold.test for fold in experiment.folds if len(fold.test.listed_pairs)]):
        return
    mated = np.concatenate([test.mated(experiment.samples.codes("subject")) for test in tests])
    if auc := guessed_auc(np.concatenate([test.listed_pairs for test in tests]), mated):
        log.warning(
            "these pairs give mates away under any names: counting each sample's partners, with no "
            "look at the samples, reaches an AUC of %.2f. For a contest, use the protocol "
            "'all-pairs' or a search, whose lists tell nothing.",
            auc,
        )


def _lines(folds: Sequence[Array], names: Sequence[str], samples: int) -> Iterator[str]:
    """Yield the file's text, given each fold's codes and the cell of each sample's name."""
    yield "probe,reference,fold\n" if len(folds) > 1 else "probe,reference\n"
    probes = np.array([name + "," for name in names], object)
    for number, codes in enumerate(folds, 1):
        end = f",{number}\n" if len(folds) > 1 else "\n"
        references = np.array([name + end for name in names], object)
        for start in range(0, len(codes), ROWS_AT_A_TIME):
            first, second = np.divmod(codes[start : start + ROWS_AT_A_TIME], samples)
            yield "".join(np.column_stack([probes[first], references[second]]).ravel().tolist())
