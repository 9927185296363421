import argparse

import numpy as np
import pytest

from biofw.metrics import Subjects, error_rate_measures, roc, summarise, threshold_text


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1, -1e-7, 1e20])
def test_a_printed_threshold_gives_the_same_rates_when_it_is_typed_back(dtype, scale):
    mated, non_mated = (scale * (1 + 1e-5 * np.random.default_rng(0).random((2, 500)))).astype(
        dtype
    )
    curve, parser = roc(mated, non_mated), argparse.ArgumentParser()
    parser.add_argument("--threshold", type=float)
    point = curve.at_fmr(0.1)
    typed = parser.parse_args(["--threshold", threshold_text(point.threshold)]).threshold
    assert curve.at(typed) == point


def test_the_rates_at_a_threshold_count_failures_and_have_intervals():
    rng = np.random.default_rng(0)
    subjects = Subjects(*rng.integers(20, size=(2, 4000)))
    mated = subjects.first == subjects.second
    scores = np.where(rng.random(4000) < 0.05, np.nan, rng.normal(2 * mated))
    rates = error_rate_measures(scores, mated, subjects, 1.0)
    expected = {"fmr": np.mean(scores[~mated] >= 1), "fnmr": 1 - np.mean(scores[mated] >= 1)}
    for name, value in expected.items():
        summary = summarise([rates[name]])
        assert summary.mean == pytest.approx(value) and summary.lower_is_better
        assert summary.interval[0] < value < summary.interval[1]
