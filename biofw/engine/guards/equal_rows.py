"""Find the samples that have one row in a file of embeddings, and keep them from flattering it."""

import os
from binascii import hexlify
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Array, InputError, Protocol
from biofw.data.codes import FEWEST_LEVELS, is_measured, is_short_code
from biofw.data.decoders.decoding import placeholders
from biofw.data.digests import content_digests, content_ranks, in_pieces
from biofw.data.findings import DataFinding
from biofw.engine.guards.repeats import training_without_repeats, without_repeats
from biofw.engine.guards.shared_members import share_content
from biofw.numerics.samples import Samples
from biofw.results.experiment import Experiment
from biofw.storage.hashing import file_digest

GLANCE = 32
"""How many of a row's values are looked at first, in the search for its equal."""
MOST_EQUAL = 0.01
"""The share of the mated test pairs that may have one row, where no file shows them as repeats."""


def row_marks(samples: Samples) -> Array:
    """Return what stands for each sample's `content_digest` among the rows of one file, as bytes.

    A glance tells nearly all rows from every other. Those are known by their numbers in the file,
    and only the rest are hashed.
    """
    if (mapped := samples.mapped) is None:
        return np.array(content_digests(samples), "S64")
    words = np.zeros((len(samples), 4), np.uint64)
    words[:, 0] = np.concatenate([_glances(piece) for _, piece in in_pieces(mapped)])
    words[:, 1] = mapped.rows
    marks = np.frombuffer(hexlify(words.data), "S64").copy()
    glances = np.sort(words[:, 0])
    if (alike := np.isin(words[:, 0], glances[1:][glances[1:] == glances[:-1]])).any():
        marks[alike] = content_digests(samples[alike])
    return marks


def equal_rows(samples: Samples, digests: Array, needed: Array) -> Array:
    """Return (samples,) integers that are equal for samples with one row that is no short code.

    Args:
        samples: The samples, with a file's rows as their features.
        digests: Those rows' `row_marks`.
        needed: (samples,) which of them the method looks at. Each of the others stands alone.
    """
    content = _only(content_ranks(digests), needed)
    is_repeat = np.bincount(content)[content] > 1
    _, firsts, kinds = np.unique(content[is_repeat], return_index=True, return_inverse=True)
    repeated = (each.features for each in samples[is_repeat][firsts])
    is_repeat[is_repeat] = _are_telling(repeated)[kinds]
    return _only(content, is_repeat)


def repeats_in_memory(features: Array, rows: Array, subjects: Array) -> Array | None:
    """Return integers that are equal for samples with one row that no other subject has, if any.

    Args:
        features: (all rows, ...) numbers in C order.
        rows: (samples,) each sample's row.
        subjects: (samples,) integers from 0.
    """
    # A few values tell nearly all of a subject's rows apart, so only the rest are compared in full.
    sums = _glances(features)[rows]
    keys = np.sort(subjects.astype(np.uint64) << 32 | sums)
    if not (alike := np.isin(sums, keys[1:][keys[1:] == keys[:-1]] % 2**32)).any():
        return None
    content, firsts = np.arange(len(rows)), dict[bytes, int]()
    for sample in np.flatnonzero(alike).tolist():
        content[sample] = firsts.setdefault(features[rows[sample]].tobytes(), sample)
    is_repeat = (np.bincount(content)[content] > 1) & (_owners(content, subjects) == 1)
    repeated = features[rows[is_repeat]]
    is_repeat[is_repeat] = _are_telling(repeated) & ~placeholders(repeated)
    if not is_repeat.any() or _have_collapsed(features[rows[:: len(rows) // 1024 + 1]]):
        return None
    return _only(content, is_repeat)


def without_repeated_rows(
    experiment: Experiment, file: Path, content: Array, protocol: Protocol, trains: bool
) -> Experiment:
    """Treat samples with one row of features as the repeats that they are.

    Where such samples have several subjects, the model may merely have failed on them all. They
    then stay in the test, where they count against it, and only training goes without them. Two
    such subjects may also be one person, as two with one picture may. More than two are not.
    """
    if np.bincount(content).max() == 1:
        return experiment
    subjects = _owners(content, experiment.samples.codes("subject"))
    try:
        clean = with_test_checked(experiment, _only(content, subjects == 1), protocol)
        for kept, one_person in ((subjects > 2, False), (subjects <= 2, True)) if trains else ():
            clean = training_without_repeats(clean, _only(content, kept), protocol, one_person)
    except InputError as error:
        raise InputError(f"by their equal rows in {file}, {error}") from error
    return clean


def with_test_checked(experiment: Experiment, content: Array, protocol: Protocol) -> Experiment:
    """Take a pair with one row out of the test only if its two files are the same too.

    A board keeps the pairs that all its results have, and no entry's own rows may decide those.
    """
    if len(experiment.folds[0].test.enrolled) or not experiment.folds[0].test.compares:
        return without_repeats(experiment, content, protocol)
    files, firsts = experiment.samples.column("file"), dict[tuple[int, str], int]()
    copies = np.arange(len(content))
    for sample in np.flatnonzero(np.bincount(content)[content] > 1).tolist():
        if files[sample] and os.path.isfile(files[sample]):
            copies[sample] = firsts.setdefault(
                (content[sample], file_digest(files[sample])), sample
            )
    clean = without_repeats(experiment, copies, protocol)
    sides = clean.compared
    ids, subjects = sides.samples.column("id"), sides.samples.codes("subject")
    tests = (fold.test.of_probes(fold.test.mated(subjects)) for fold in sides.folds)
    mated = np.vstack([test.listed_pairs for test in tests])
    equal = [" with ".join(ids[pair]) for pair in mated[share_content(clean, content, mated)]]
    if len(equal) > max(MOST_EQUAL * len(mated), 1):
        raise InputError(
            f"{len(equal):,} of the {len(mated):,} mated test pairs compare a picture with itself, "
            f"such as {equal[0]}. Leave the repeats out of the data, or give each its own row."
        )
    return clean.noting({"mated_test_pairs_with_equal_embeddings": DataFinding.of(equal)})


def _glances(features: Array) -> Array:
    """Return (rows,) integers below 2**32 that are equal for equal rows, and for few others."""
    bits = features.reshape(len(features), -1).view(f"u{features.itemsize}")
    return np.asarray(np.einsum("ij->i", bits[:, :GLANCE]).astype(np.uint64) % 2**32)


def _are_telling(rows: Iterable[Any]) -> Array:
    """Tell which rows could not be two samples' by chance."""
    return np.array([not is_short_code(np.asarray(row)) for row in rows], bool)


def _have_collapsed(features: Array) -> bool:
    """Tell whether rows differ in so few of their last bits that two samples may well share one.

    Then most dimensions have few values. One that is always 0 is a dead unit, and says nothing.
    Codes have few values by design.
    """
    if not any(map(is_measured, features)):
        return False
    rows = features.reshape(len(features), -1)
    rows = np.unique(rows[~placeholders(rows)], axis=0)
    columns = np.sort(rows[:, rows.any(axis=0)], axis=0)
    levels = 1 + (columns[1:] != columns[:-1]).sum(axis=0)
    return bool(len(levels) and np.median(levels) < min(FEWEST_LEVELS, len(rows) / 2))


def _owners(content: Array, subjects: Array) -> Array:
    """Return (samples,) how many subjects have each sample's content."""
    return np.bincount(np.unique(np.c_[content, subjects], axis=0)[:, 0])[content]


def _only(content: Array, kept: Array) -> Array:
    """Return ranks that are equal where `content` is, among the `kept` samples only."""
    alone = len(content) + np.arange(len(content))
    return np.unique(np.where(kept, content, alone), return_inverse=True)[1]
