"""Turn a score file's scores into log-likelihood ratios, by a map from development scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from biofw import metrics
from biofw.api import InputError
from biofw.numerics.calibration import Kind, fit_map, mapped
from biofw.scores.figures import require_both_kinds
from biofw.scores.fusing.weights import is_worse_than_chance, refuse_wild_scores
from biofw.scores.table import ScoreTable


def calibration(
    name: str, development: ScoreTable, kind: Kind = "logistic", distance: bool = False
) -> Callable[[ScoreTable], ScoreTable]:
    """Return a function that gives a table with natural log-likelihood ratios for its scores.

    Args:
        name: What messages call the development scores.
        development: Labelled scores of the same system, on other people than the test's.
        kind: `logistic` or `isotonic`.
        distance: Whether lower is more alike in the files. In the ratios, higher always is.
    """
    sign, finite = -1 if distance else 1, np.isfinite(development.scores)
    scores, mated = sign * development.scores[finite], development.mated[finite]
    require_both_kinds(name, mated)
    if kind == "logistic":
        refuse_wild_scores(name, scores, mated)
    if is_worse_than_chance(auc := metrics.roc(scores[mated], scores[~mated]).auc, mated):
        fix = "are not distances, leave out" if distance else "are distances, give"
        raise InputError(f"{name} has an AUC of {auc:.3f}. If its scores {fix} --distance.")
    fitted = fit_map(scores, mated, kind)
    # A threshold that an export records is on the old scale.
    return lambda table: replace(table, scores=mapped(sign * table.scores, fitted), thresholds=None)
