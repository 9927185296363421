"""Figures for each probe modality against each gallery modality, and their mean."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from biofw.api import Array, Evaluation, Outcome, Sample
from biofw.metrics import (
    Measure,
    Subjects,
    mean_of_parts,
    rank_measures,
    verification_measures,
)

AT_EER = "accuracy@eer"


def evaluation(
    samples: Sequence[Sample], outcome: Outcome, ranks: Sequence[int], names: Sequence[str]
) -> Evaluation:
    subjects = np.unique([sample.subject for sample in samples], return_inverse=True)[1]
    modalities = np.array([sample.modality for sample in samples], str)
    test, cells, unmated = outcome.fold.test, {}, 0
    others, is_listed = test.sides[1].ravel(), len(test.listed_pairs) > 0
    for probe, gallery in permutations(np.unique(modalities).tolist(), 2):
        rows, columns = modalities[test.probes] == probe, modalities[others] == gallery
        if is_listed:
            rows = columns = rows & columns
        if not (rows.any() and columns.any()):
            continue
        first, second = subjects[test.probes[rows]], subjects[others[columns]]
        if is_listed:
            cell = _at_eer(outcome.scores[rows], first, second)
        else:
            scores, mated = outcome.scores[np.ix_(rows, columns)], first[:, None] == second
            cell = rank_measures(scores, mated, Subjects.of(first), ranks)
            cell |= _at_eer(scores.ravel(), first.repeat(len(second)), np.tile(second, len(first)))
            unmated += int((~mated.any(axis=1)).sum())
        cells[f"probe={probe},gallery={gallery}"] = cell
    # Scores are not pooled, because each two modalities may have a scale of their own.
    metrics = {name: mean_of_parts([cell[name] for cell in cells.values()]) for name in names}
    if len(cells) > 1:
        metrics |= {f"{name}/{place}": cells[place][name] for name in names for place in cells}
    return Evaluation(metrics, {"probes_without_a_mate": unmated})


def _at_eer(scores: Array, first: Array, second: Array) -> dict[str, Measure]:
    found = verification_measures(scores, first == second, Subjects(first, second), None, ())
    return {AT_EER: replace(found[AT_EER], basis=found["eer"].basis)}
