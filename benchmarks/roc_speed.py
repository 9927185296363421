"""Error rates and costs of ten million scores, against one sort of them and scikit-learn."""

import numpy as np
from sklearn.metrics import auc, roc_curve

from biofw.api import Array
from biofw.metrics import ScoredPairs, Subjects, roc
from biofw.metrics.costs import Costs, cllr, min_dcf
from timing import report, seconds

COUNT = 10_000_000
TARGET = 0.001


def ours(mated: Array, non_mated: Array) -> tuple[float, float, float]:
    curve = roc(mated, non_mated)
    return curve.eer, curve.auc, curve.at_fmr(TARGET).fnmr


def costs(labels: Array, scores: Array, subjects: Subjects) -> tuple[float | None, float | None]:
    pairs = ScoredPairs(scores, labels, subjects)
    return min_dcf(pairs, Costs.of(0.05)).value, cllr(pairs).value


def theirs(labels: Array, scores: Array) -> tuple[float, float, float]:
    fmr, matched, _ = roc_curve(labels, scores, drop_intermediate=False)
    eer = np.interp(0, fmr + matched - 1, fmr)
    return eer, auc(fmr, matched), 1 - matched[fmr <= TARGET].max()


def measure(mated_share: float) -> None:
    rng = np.random.default_rng(0)
    labels = rng.random(COUNT) < mated_share
    scores = rng.standard_normal(COUNT) + 2 * labels
    kinds = scores[labels], scores[~labels]
    np.testing.assert_allclose(ours(*kinds), theirs(labels, scores), atol=1e-9)
    mine, sort = seconds(lambda: ours(*kinds), 7), seconds(lambda: np.sort(scores), 7)
    peer = seconds(lambda: theirs(labels, scores), 2)
    print(f"{mated_share:.0%} mated: biofw {mine:.3f} s, sort {sort:.3f} s, sklearn {peer:.2f} s")
    report("over one sort", mine / sort, at_most=3)
    report("times as fast as scikit-learn", peer / mine, at_least=10)
    subjects = Subjects.unknown(COUNT)
    mine = seconds(lambda: costs(labels, scores, subjects), 7)
    report(f"min-dcf and cllr in {mine:.3f} s, over one sort", mine / sort, at_most=3)


if __name__ == "__main__":
    for share in (0.01, 0.5):
        measure(share)
