"""A model gives the same score to the same numbers, whatever their dtype."""

from dataclasses import replace

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.api import Comparator, Sample
from biofw.models.model import Model

LOW, HIGH = np.full(8, 3), np.full(8, 5)


class Manhattan(Comparator):
    def score_block(self, probes, gallery):
        return -np.abs(probes[:, None] - gallery).sum(axis=2, dtype=float)


def trained_on(dtype):
    """Return a saved model, whose comparator is then one that would wrap round on `uint8`."""
    samples = [
        replace(each, features=np.round(20 * each.features + 100).astype(dtype))
        for each in toys.clusters(subjects=8)
    ]
    file = {"dataset": toys.Given(samples), "protocol": {"verification": {"folds": 2}}}
    model = biofw.train(file, {"m": {"comparator": "euclidean"}}, "m", threshold=-20, jobs=1)
    return Model(model.about, replace(model.method, comparator=Manhattan()))


@pytest.mark.parametrize("training", ["f4", "i2"])
def test_integers_do_not_wrap_round_in_a_method_that_never_met_their_type(training):
    model = trained_on(training)
    low, high = (Sample(str(x[0]), str(x[0]), features=x.astype("u1")) for x in (LOW, HIGH))
    assert model.verify(low, high).score == -16
    assert model.identify(low, [high]).candidates[0].score == -16


@pytest.mark.parametrize("features", [HIGH + 0.5, HIGH * 100_000])
def test_features_that_the_training_type_cannot_hold_are_refused(features):
    model, low = trained_on("i2"), Sample("a", "", features=LOW)
    with pytest.raises(InputError, match="features of int16, which cannot hold .* of 'b'"):
        model.verify(low, Sample("b", "", features=features))
    assert model.verify(low, Sample("b", "", features=LOW * np.nan)).decision == "failed"
