"""FVC's sets, pairs and figures."""

from itertools import combinations

import cv2
import numpy as np
import pytest

from biofw.api import InputError, Listing, Outcome, Sample
from biofw.metrics import Subjects
from biofw.trials.scored import ScoredArrays
from biofw_fvc.metric import FvcEer
from biofw_fvc.protocol import FvcPairs
from biofw_fvc.reader import Fvc


def listing_of(fingers, impressions):
    return Listing(
        [Sample(f"{f}_{i}", str(f)) for f in range(fingers) for i in range(1, impressions + 1)]
    )


@pytest.fixture
def prints(tmp_path):
    (folder := tmp_path / "Db2_a").mkdir()
    for finger in (2, 10):
        for impression in range(1, 13):
            cv2.imwrite(str(folder / f"{finger}_{impression}.bmp"), np.zeros((2, 2), np.uint8))
    return folder


def test_a_set_is_read_in_the_order_of_its_numbers(prints):
    for stray in ("Thumbs.db", "2_1 copy.bmp", "2_1.txt"):
        (prints / stray).touch()
    reader = Fvc(2006, "DB2_A")
    listing = reader.read(prints.parent)
    assert reader.folder == "fvc2006"
    assert [(each.id, each.subject, each.conditions["impression"]) for each in listing.samples] == [
        (f"{f}_{i}", str(f), str(i)) for f in (2, 10) for i in range(1, 13)
    ]
    assert sorted(listing.strays) == ["2_1 copy.bmp", "2_1.txt", "Thumbs.db"]


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda at: (at / "10_1.bmp").unlink(), {}, "10_1 is missing"),
        (lambda at: (at / "2_3.tif").touch(), {}, "both 2_3.bmp and 2_3.tif"),
        (lambda at: (at / "2_0.bmp").touch(), {}, "numbers them from 1"),
        (lambda at: at.rename(at.with_name("other")), {}, "no folder .*DB2_A"),
        (lambda at: [file.unlink() for file in at.iterdir()], {}, "no picture named like"),
        (str, {"fingers": 140}, "for 140 fingers, .* has 2"),
        (str, {"impressions": 8}, "for 8 impressions of each finger, .* has 12"),
    ],
)
def test_a_set_that_is_not_whole_is_refused(prints, change, settings, message):
    change(prints)
    with pytest.raises(InputError, match=message):
        Fvc(2006, "DB2_A", **settings).read(prints.parent)


@pytest.mark.parametrize(
    ("fingers", "impressions", "mated", "non_mated"),
    [(10, 8, 280, 45), (100, 8, 2800, 4950), (140, 12, 9240, 9730)],
)
def test_the_pairs_are_those_that_fvc_counts(fingers, impressions, mated, non_mated):
    (fold,) = FvcPairs().split(listing_of(fingers, impressions))
    pairs = {(reference, probe) for probe, reference in fold.test.listed_pairs.tolist()}
    across = {(a, b) for a, b in pairs if a // impressions != b // impressions}
    assert (len(fold.train), len(fold.test.probes)) == (0, mated + non_mated)
    assert (len(pairs - across), len(across)) == (mated, non_mated)
    assert across == set(combinations(range(0, fingers * impressions, impressions), 2))
    assert all(reference < probe for reference, probe in pairs)


@pytest.mark.parametrize(
    ("size", "message"), [((1, 8), "two subjects"), ((5, 1), "two samples"), ((4000, 2), "limit")]
)
def test_too_few_or_too_many_pairs_are_refused(size, message):
    with pytest.raises(InputError, match=message):
        FvcPairs().split(listing_of(*size))


def rates_by_fvc(scores, mated):
    """The FMR and the FNMR at each threshold, with 0 as the score of a rejection."""
    matches = np.nan_to_num(scores) >= np.arange(np.nanmax(scores) + 2)[:, None]
    return matches[:, ~mated].mean(axis=1), (~matches[:, mated]).mean(axis=1)


def eer_by_fvc(fmr, fnmr):
    first, second = np.flatnonzero(fnmr <= fmr)[-1], np.flatnonzero(fnmr >= fmr)[0]
    return min(fmr[first] + fnmr[first], fmr[second] + fnmr[second]) / 2


def test_the_figures_follow_fvcs_definitions():
    listing, protocol, rng = listing_of(50, 4), FvcPairs(), np.random.default_rng(0)
    (fold,) = protocol.split(listing)
    mated = fold.test.probes // 4 == fold.test.references // 4
    scores = np.rint(rng.normal(100 + 40 * mated, 15))
    scores[np.flatnonzero(mated)[:7]] = scores[np.flatnonzero(~mated)[:3]] = np.nan
    evaluation = protocol.evaluate(listing.samples, Outcome(fold, scores))
    fmr, fnmr = rates_by_fvc(scores, mated)
    for name, most in {"fnmr@fmr=0.01": 0.01, "fnmr@fmr=0.001": 0.001, "zero-fmr": 0}.items():
        assert evaluation.metrics[name].value == pytest.approx(fnmr[fmr <= most].min())
    assert evaluation.metrics["fvc-eer"].value == pytest.approx(eer_by_fvc(fmr, fnmr))
    assert evaluation.counts == {
        "rejected_mated_comparisons": 7,
        "rejected_non_mated_comparisons": 3,
    }


def test_fvcs_eer_on_few_tied_and_rejected_scores():
    rng, mated = np.random.default_rng(0), np.arange(12) < 4
    for _ in range(200):
        scores = rng.integers(1, 6, 12) + mated * rng.integers(5) + 0.0
        scores[1:][rng.random(11) < 0.15] = np.nan
        measure = FvcEer().measure(ScoredArrays((scores, mated, Subjects.unknown(12))))
        assert measure.value == pytest.approx(eer_by_fvc(*rates_by_fvc(scores, mated)))
