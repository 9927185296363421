"""`Rows.sides`, by which a transductive comparator tells the probes from the gallery."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw import testing
from biofw.api import Comparator, InputError

SAMPLES = toys.clusters(5, 3)
FEATURES = np.array([sample.features for sample in SAMPLES])
PROBES = np.arange(len(SAMPLES)) % 3 == 0
SEARCH = {"identification": {"gallery": {"image": [2, 3]}, "probes": {"image": 1}}}


@dataclass
class Telling(Comparator):
    """Give every trial one score, from the sums of the first feature on each observed side."""

    def observe(self, rows, pairs):
        self.sums = [rows.features[side, 0].sum() for side in rows.sides]

    def score_block(self, probes, gallery):
        return np.full((len(probes), len(gallery)), 10 * self.sums[0] + self.sums[1])


def expected(probes, gallery):
    return pytest.approx(10 * FEATURES[probes, 0].sum() + FEATURES[gallery, 0].sum(), rel=1e-4)


def test_a_search_tells_its_sides_without_the_samples_that_failed():
    samples, kept = list(SAMPLES), ~np.isin(np.arange(len(SAMPLES)), [0, 4])
    for index in (0, 4):
        samples[index] = replace(samples[index], features=np.full(8, np.nan, np.float32))
    found = toys.scores(toys.run({"comparator": Telling()}, samples, SEARCH))
    assert np.nanmax(found) == expected(PROBES & kept, ~PROBES & kept)


def test_arrays_tell_their_sides():
    subjects = [sample.subject for sample in SAMPLES]
    result = biofw.evaluate(FEATURES, subjects, probes=PROBES, comparator=Telling())
    assert toys.scores(result)[0] == expected(PROBES, ~PROBES)


@dataclass
class Adjacent(Comparator):
    """Score two rows by how near each other they were observed, and by nothing else."""

    def observe(self, rows, pairs):
        self.places = {row.tobytes(): place for place, row in enumerate(rows.features)}

    def embed(self, rows):
        return np.array([[self.places[row.tobytes()]] for row in rows.features], float)

    def score_block(self, probes, gallery):
        return -np.abs(probes - gallery.T)


@pytest.mark.parametrize("probes", [None, np.arange(0, 200, 4)])
def test_arrays_that_are_sorted_by_subject_are_not_observed_so(probes):
    features, subjects = np.random.default_rng(0).normal(size=(200, 4)), np.arange(200) // 4
    result = biofw.evaluate(features, subjects, probes=probes, comparator=Adjacent(), metrics="auc")
    assert result.metrics["auc"].mean == pytest.approx(0.5, abs=0.1)


def test_where_all_meet_all_each_sample_is_on_both_sides():
    found = toys.scores(toys.run({"comparator": Telling()}, SAMPLES, "all-pairs"))
    assert np.nanmax(found) == expected(slice(None), slice(None))


def test_the_members_of_templates_have_their_templates_sides():
    lines = [
        f"{sample.id},{sample.subject},{sample.subject}{role},{role}\n"
        for sample, role in zip(SAMPLES, np.where(PROBES, "probe", "gallery"), strict=True)
    ]
    Path("list.csv").write_text("id,subject,template,role\n" + "".join(lines))
    np.savez("net.npz", ids=[sample.id for sample in SAMPLES], features=FEATURES)
    dataset = {"manifest": {"path": "list.csv", "templates": True, "features": "net.npz"}}
    method = {"comparator": {"member-scores": {"method": {"comparator": Telling()}}}}
    found = toys.scores(toys.run(method, dataset, "identification"))
    assert found[0] == expected(PROBES, ~PROBES)


def test_sides_follow_a_selection_and_a_join():
    rows = testing.rows(FEATURES).with_sides(PROBES, ~PROBES)
    some = np.array([16, 3, 1, 3])
    joined = rows.joined(rows[::-1])
    assert joined[some].sides[0].tolist() == np.r_[PROBES, PROBES[::-1]][some].tolist()
    first = np.arange(len(joined)) < 2
    assert joined.with_sides(first, ~first)[some].sides[1].tolist() == [True, True, False, True]
    with pytest.raises(InputError, match="two masks, each of 15 booleans"):
        rows.with_sides(np.array([0, 1]), ~PROBES)
