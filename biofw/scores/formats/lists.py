"""Scores in two files, the mated ones and the non-mated ones."""

from collections import Counter
from dataclasses import replace
from typing import IO

import numpy as np

from biofw.api import Array, InputError
from biofw.data.tables.values import together
from biofw.scores.formats import arrays, identities, matrices
from biofw.scores.formats.assembly import Meanings
from biofw.scores.formats.request import Request
from biofw.scores.formats.rows import read_trials
from biofw.scores.formats.trials import FileTrials
from biofw.scores.table import ScoreTable

HISTOGRAM = "pyeer-histogram"
MOST_IN_A_HISTOGRAM = 100_000_000


def read_list(stream: IO[bytes], name: str, request: Request) -> FileTrials:
    """Read one of the two files. With the format `matrix`, all its cells are scores."""
    if kind := arrays.kind_of(stream):
        array = arrays.read_numbers(stream, name, request.score)
        if array.size != max(array.shape, default=0) and request.format != "matrix":
            raise InputError(
                f"{name} has shape {array.shape}, and --genuine and --impostor each take one "
                "dimension of scores. If every element is a score, give --format matrix."
            )
        return FileTrials(name, kind, lambda row: f"{name}, element {row}", array.ravel())
    if request.format == "matrix":
        scores = matrices.read_matrix(stream, name).scores
        return FileTrials(name, "matrix", lambda _: name, scores.ravel())
    return replace(read_trials(stream, name, request), format="pyeer-pair")


def from_histogram(counts: FileTrials) -> FileTrials:
    """Expand pyeer's histogram, whose line n, from 0, says how many scores are n."""
    values = counts.scores
    assert values is not None
    if (wrong := ~(np.isfinite(values) & (values >= 0) & (values == np.floor(values)))).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{counts.where(row)}: {values[row]:g} is no count. Each line of a histogram says how "
            "many non-mated scores are 0, then 1, and so on."
        )
    if values.sum() > MOST_IN_A_HISTOGRAM:
        raise InputError(
            f"{counts.name} counts {values.sum():,.0f} scores, and the limit is "
            f"{MOST_IN_A_HISTOGRAM:,}."
        )
    scores = np.repeat(np.arange(len(values), dtype=float), values.astype(np.int64))
    return replace(counts, format=HISTOGRAM, scores=scores, columns={})


def refuse_histogram(mated: FileTrials, non_mated: FileTrials) -> None:
    """Refuse non-mated "scores" that are far more likely to be the counts of a histogram.

    Those are whole numbers, with about a line for each possible score. They change little from line
    to line, and their peak is out of the mated scores' range.
    """
    scores, counts = mated.scores, non_mated.scores
    assert scores is not None and counts is not None
    if not len(scores) or not 10 <= len(counts) <= 10 * (scores.max() + 1):
        return
    are_whole = all(np.all((each >= 0) & (each == np.floor(each))) for each in (scores, counts))
    if not are_whole or counts.max() <= 2 * scores.max():
        return
    levels = np.log1p(counts.astype(float))
    if np.mean(np.diff(levels) ** 2) < levels.var() / 2:
        raise InputError(
            f"{non_mated.name} looks like a histogram, whose lines count the scores that are 0, 1, "
            f"2 and so on. If it is, give --format {HISTOGRAM}. If its lines are scores, give "
            "--columns score."
        )


def table_of_lists(mated: FileTrials, non_mated: FileTrials, meanings: Meanings) -> ScoreTable:
    """Join the two, without the mated comparisons of a sample with itself."""
    assert mated.scores is not None and non_mated.scores is not None
    scores = np.concatenate([mated.scores, non_mated.scores])
    is_mated = np.arange(len(scores)) < len(mated.scores)
    left_out = Counter(mated.left_out) + Counter(non_mated.left_out)
    formats = dict.fromkeys([mated.format, non_mated.format])
    table = ScoreTable(
        scores, is_mated, non_mated.format if HISTOGRAM in formats else " and ".join(formats)
    )
    if (same := _self_comparisons(mated, meanings)).any():
        table = table.take(np.r_[~same, np.ones(len(non_mated.scores), bool)])
        left_out["self_comparisons"] = int(same.sum())
    return replace(table, left_out=dict(left_out), unread=[*mated.unread, *non_mated.unread])


def _self_comparisons(mated: FileTrials, meanings: Meanings) -> Array:
    if meanings.equal_ids == "different" or not set(identities.SAMPLES) <= set(mated.columns):
        return np.zeros(0, bool)
    equal: Array = np.equal(*together(*(mated.columns[side] for side in identities.SAMPLES))[0])
    if meanings.equal_ids == "same":
        return equal
    return identities.self_comparisons(mated, equal, np.ones(len(equal), bool), True)
