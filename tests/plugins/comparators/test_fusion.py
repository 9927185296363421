"""The comparators that nest whole methods."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import biofw
import toys
from biofw import testing
from biofw.api import Aligner, Comparator, Failure, Image, InputError, Sample, Training, Transform
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.numerics.score_fusion import logistic_weights
from biofw_fusion.mirror import LFW, Flip

RNG = np.random.default_rng
PIXELS = {"descriptor": "pixels", "comparator": "euclidean"}


@dataclass
class Columns(Transform):
    start: int
    stop: int
    scale: float = 1.0

    def apply(self, features):
        return self.scale * features[:, self.start : self.stop]


class FailsOnLarge(Transform):
    def apply(self, features):
        return [Failure("too large") if each[0] > 1.5 else each for each in features]


class Memoriser(Comparator):
    """Perfect on the subjects that it was fitted on, and noise on all others."""

    supervision = "identities"

    def fit(self, rows, training):
        self.keys_, self.subjects_ = rows.features[:, 0], training.subjects

    def embed(self, rows):
        known = dict(zip(self.keys_.tolist(), self.subjects_.tolist(), strict=True))
        return np.array([known.get(key, np.sin(1e4 * key)) for key in rows.features[:, 0].tolist()])

    def score_block(self, probes, gallery):
        return -np.abs(probes[:, None] - gallery)


class Lopsided(Comparator):
    def score_block(self, probes, gallery):
        return probes @ np.tanh(gallery).T


def part(start, stop, scale=1.0):
    return {"transform": Columns(start, stop, scale), "comparator": "euclidean"}


def labelled(count=200, seed=0):
    samples = toys.clusters(count, noise=0.8, seed=seed)
    subjects = np.arange(len(samples)) // 4
    pairs = np.array([[at, at + step] for at in range(0, len(samples) - 20, 4) for step in (1, 20)])
    mated = subjects[pairs[:, 0]] == subjects[pairs[:, 1]]
    return LazyRows.in_memory(samples, ("camera",)), Training(
        0, pairs, mated, subjects, subjects % 5
    )


def fitted(name, rows, training=None, **parameters):
    comparator = biofw.create("comparator", name, **parameters)
    comparator.fit(rows, training or Training())
    return comparator


def block(comparator, rows):
    templates = comparator.embed(rows)
    return comparator.score_block(templates, templates)


def distances(x, y):
    return np.linalg.norm(x[:, None] - y, axis=2)


def test_the_weights_are_those_of_balanced_logistic_regression():
    mated = np.arange(900) < 100
    scores = RNG(0).normal(size=(900, 3)) + mated[:, None] * [2, 1, 0.5]
    peer = LogisticRegression(C=1 / 3, class_weight={True: 1, False: 1 / 8}, tol=1e-10)
    peer.fit(scores, mated)
    weights, bias = logistic_weights(scores, mated, 3)
    np.testing.assert_allclose([*weights, bias], [*peer.coef_[0], *peer.intercept_], atol=1e-4)


def test_no_weight_is_negative():
    mated = np.arange(400) < 200
    scores = RNG(0).normal(size=(400, 2)) + mated[:, None] * [2, -1]
    assert 0 < logistic_weights(scores, mated, 1)[0][1] < 1e-5


@pytest.mark.parametrize("across", [None, "camera"])
def test_a_method_that_only_memorises_gets_no_weight(across):
    methods = {"honest": part(0, 8), "memoriser": {"comparator": Memoriser()}}
    report = fitted("fusion", *labelled(), methods=methods, across=across).report()
    assert report["honest/weight"] > 0.9
    assert report["honest/weight"] + report["memoriser/weight"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("settings", [{}, {"weights": "equal", "inner_folds": 0}])
def test_the_scale_of_a_methods_scores_does_not_matter(settings):
    rows, training = labelled(60)
    plain, scaled = (
        fitted("fusion", rows, training, methods={"a": part(0, 4), "b": part(4, 8, s)}, **settings)
        for s in (1, 1024)
    )
    np.testing.assert_allclose(block(plain, rows[:9]), block(scaled, rows[:9]), atol=1e-3)


def test_given_weights_sum_standardised_scores():
    x = RNG(0).normal(size=(30, 8))
    methods, weights = {"a": part(0, 4), "b": part(4, 8, 9)}, {"b": 1, "a": 3}
    fusion = fitted("fusion", testing.rows(x), methods=methods, weights=weights, inner_folds=0)
    expected = 0
    for share, half in ((0.75, x[:, :4]), (0.25, x[:, 4:])):
        scores = -distances(half, half)
        others = scores[np.triu_indices(30, 1)]
        expected += share * (scores - others.mean()) / others.std()
    np.testing.assert_allclose(block(fusion, testing.rows(x)), expected, atol=1e-6)
    assert (fusion.supervision, fusion.threshold) == ("none", None)


@pytest.mark.parametrize("weights", ["learned", "equal"])
def test_fusion_beats_its_members_and_decides_at_its_own_threshold(weights):
    methods = {"a": part(0, 4), "b": part(4, 8, 50)}
    fusion = {"comparator": {"fusion": {"methods": methods, "weights": weights}}}
    results = toys.run_all({**methods, "fusion": fusion}, toys.clusters(200, noise=0.7))
    accuracy = {name: results[name].metrics["accuracy"].mean for name in ("a", "b", "fusion")}
    assert accuracy["fusion"] > max(accuracy["a"], accuracy["b"]) + 0.03
    assert accuracy["fusion"] > 1 - results["fusion"].metrics["eer"].mean - 0.02
    assert {outcome.threshold for outcome in results["fusion"].outcomes} == {0}


def test_the_threshold_follows_the_share_of_mated_training_pairs():
    rows, training = labelled(200)
    training = replace(training, subjects=None)
    more = np.r_[np.arange(len(training.mated)), np.flatnonzero(~training.mated)]
    rare = replace(training, pairs=training.pairs[more], mated=training.mated[more])
    even, strict = (
        fitted("fusion", rows, each, methods={"a": part(0, 8)}) for each in (training, rare)
    )
    np.testing.assert_allclose(block(even, rows[:4]) - block(strict, rows[:4]), np.log(2), atol=0.1)


def test_a_comparison_that_fails_in_one_method_fails():
    rows, training = labelled(60)
    methods = {"a": part(0, 8), "b": {"transform": FailsOnLarge(), "comparator": "cosine"}}
    failed = rows.features[:, 0] > 1.5
    scores = block(fitted("fusion", rows, training, methods=methods), rows)
    assert failed.any()
    np.testing.assert_array_equal(np.isnan(scores), failed[:, None] | failed)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": {}}, "at least one"),
        ({"weights": {"b": 1}}, "one number for each of"),
        ({"weights": [1]}, "or {name: a positive number}"),
        ({"weights": {"a": 0}}, "or {name: a positive number}"),
        ({"inner_folds": 0}, "learned weights need"),
        ({}, "no inner fold has both"),
    ],
)
def test_fusion_refuses_what_it_cannot_do(settings, message):
    rows, training = labelled(20)
    one_fold = replace(training, groups=0 * training.groups)
    with pytest.raises(InputError, match=message):
        fitted("fusion", rows, one_fold, **{"methods": {"a": part(0, 8)}, **settings})


@pytest.mark.parametrize("inner", ["euclidean", {"knn-spectral": {"metric": "euclidean"}}])
def test_nesting_is_transductive_only_if_a_member_is(inner):
    cohort = {"comparator": {"cohort": {"method": {"comparator": inner}, "size": 20}}}
    result = toys.run({"comparator": {"fusion": {"methods": {"a": cohort}}}}, toys.clusters(60))
    assert result.uses.transduction == (inner != "euclidean")


@pytest.mark.parametrize("in_a_cohort", [False, True])
def test_a_stage_may_not_learn_the_labels_of_the_folds_that_are_held_out(in_a_cohort):
    def run(**settings):
        comparator = {"fusion": {"methods": {"a": {"comparator": "cosine"}}, **settings}}
        if in_a_cohort:
            comparator = {"cohort": {"method": {"comparator": comparator}}}
        return toys.run({"transform": "wccn", "comparator": comparator}, toys.clusters())

    with pytest.raises(
        Exception, match="'wccn' learns from the labels.*within each of its methods"
    ):
        run()
    assert run(weights="equal", inner_folds=0).metrics["auc"].mean > 0.9


def test_after_learned_features_the_threshold_still_suits_new_people():
    method = {
        "transform": {"pca": {"dimension": 100, "whiten": True}},
        "comparator": {"fusion": {"methods": {"a": {"comparator": "cosine"}}}},
    }
    samples = toys.clusters(60, noise=1.0, dimension=120)
    figures = toys.run(method, samples, {"verification": {"folds": 4}}).metrics
    assert figures["accuracy"].mean > figures["accuracy@eer"].mean - 0.04


class Whitens(Aligner):
    """An aligner that learns: it evens out the variance of the training images."""

    def fit(self, images, training):
        pixels = np.array([image.pixels.ravel() for image in images], float)
        self.mean_ = pixels.mean(axis=0)
        _, spread, axes = np.linalg.svd(pixels - self.mean_, full_matrices=False)
        self.map_ = axes[:100].T / spread[:100]

    def apply(self, images):
        whitened = [(image.pixels.ravel() - self.mean_) @ self.map_ for image in images]
        return [Image(each.reshape(10, 10)) for each in whitened]


def test_after_an_aligner_that_learns_the_threshold_still_suits_new_people():
    method = {
        "aligner": Whitens(),
        "descriptor": "pixels",
        "comparator": {"fusion": {"methods": {"a": {"comparator": "cosine"}}}},
    }
    samples = [
        replace(s, features=None, pixels=(128 + 15 * s.features).astype(np.uint8).reshape(10, 12))
        for s in toys.clusters(60, noise=1.0, dimension=120)
    ]
    figures = toys.run(method, samples, {"verification": {"folds": 4}}).metrics
    assert figures["accuracy"].mean > figures["accuracy@eer"].mean - 0.04


@pytest.mark.parametrize("top", [None, 5])
@pytest.mark.parametrize("norm", ["z", "t", "s"])
@pytest.mark.parametrize("across", [None, "camera"])
def test_cohort_norms_follow_their_formulae(norm, top, across):
    every = labelled(10)[0]
    train, test = every[:30], every[30:]
    method = {"comparator": Lopsided()}
    cohort = fitted("cohort", train, method=method, norm=norm, top=top, across=across)
    x, c, score = test.features, train.features, Lopsided().score_block

    def standard(value, at, scores):
        others = np.arange(30) % 2 != at % 2 if across else slice(None)
        highest = np.sort(scores[others])[::-1][:top]
        return (value - highest.mean()) / highest.std()

    for (probe, reference), actual in np.ndenumerate(block(cohort, test)):
        value = score(x, x)[probe, reference]
        t = standard(value, probe, score(x, c)[probe])
        z = standard(value, reference, score(c, x)[:, reference])
        assert actual == pytest.approx({"z": z, "t": t, "s": (z + t) / 2}[norm], abs=1e-3)


def test_a_cohort_passes_over_its_failures_and_one_without_spread_gives_failures():
    x = np.array([[0.0, 0], [1, 0], [9, 0], [0.5, 0], [0, 1], [-1, 0]])
    method = {"transform": FailsOnLarge(), "comparator": "euclidean"}
    scores = block(fitted("cohort", testing.rows(x[:3]), method=method), testing.rows(x[3:]))
    assert np.isnan(scores[0]).all()
    assert scores[2, 2] == pytest.approx(3)


def test_a_flip_moves_the_box_and_swaps_the_landmarks():
    pixels = np.zeros((5, 10))
    pixels[1, 2], pixels[1, 6], pixels[3, 4] = 1, 2, 3
    image = Image(pixels, np.array([2.0, 1, 5, 3]), np.array([[2.0, 1], [6, 1], [4, 3]]))
    (flipped,) = Flip((1, 0, 2)).apply([image])
    assert [flipped.pixels[int(y), int(x)] for x, y in flipped.landmarks] == [2, 1, 3]
    assert flipped.box.tolist() == [3, 1, 5, 3]
    with pytest.raises(InputError, match="3 landmarks, and 'mirror' has 10"):
        Flip(LFW).apply([image])
    with pytest.raises(InputError, match="must pair the landmarks"):
        biofw.create("comparator", "mirror", method=PIXELS, mirror=[1, 2, 0])


def test_the_default_sides_are_those_of_the_default_template():
    face = np.array(biofw.create("aligner", "similarity").template)
    np.testing.assert_array_equal(face[list(LFW)] * [-1, 1], face)


@pytest.mark.parametrize("pool", ["mean", "max"])
def test_mirror_pools_four_scores(pool):
    pixels = [toys.noise(seed) for seed in range(4)]
    plain = biofw.create("descriptor", "pixels")
    sides = [
        np.array(plain.apply([Image(each[:, ::step]) for each in pixels])).reshape(4, -1)
        for step in (1, -1)
    ]
    expected = getattr(np, pool)([-distances(x, y) for x in sides for y in sides], axis=0)
    mirror = biofw.create("comparator", "mirror", method=PIXELS, pool=pool)
    scores = block(mirror, testing.rows(list(map(Image, pixels))))
    np.testing.assert_allclose(scores, expected, rtol=1e-5, atol=1e-2)
    assert not mirror.learns


@pytest.mark.parametrize(
    "method",
    [
        {"transform": {"pca": {"dimension": 5}}, "comparator": "cosine"},
        {"comparator": {"pcca": {"kernel": "chi2", "dimension": 3, "steps": 3}}},
    ],
)
def test_augmenting_equals_training_on_listed_mirror_images(method):
    method = {"descriptor": {"lbp": {"grid": [2, 1]}}, **method}
    pixels = [toys.noise(seed) for seed in range(12)]
    rows = testing.rows(list(map(Image, pixels)))
    both = testing.rows([Image(each[:, ::step]) for step in (1, -1) for each in pixels])
    pairs, mated = np.arange(12).reshape(6, 2), np.arange(6) < 3
    four = np.array([[a + i, b + j] for a, b in pairs for i in (0, 12) for j in (0, 12)])
    augmented = fitted("mirror", rows, Training(0, pairs, mated), method=method, augment=True)
    listed = fitted("mirror", both, Training(0, four, mated.repeat(4)), method=method)
    np.testing.assert_allclose(block(augmented, rows), block(listed, rows), rtol=1e-3, atol=1e-4)


def test_joined_rows_act_as_one_list():
    samples = [Sample("", "", features=RNG(at).random(3), camera=str(at)) for at in range(6)]
    rows = LazyRows.in_memory(samples, ("camera",))
    chosen, kernel = np.array([7, 0, 7, 3, 6]), biofw.create("kernel", "linear")
    joined = rows.joined(rows[:2].map(Columns(0, 3, 2)))[chosen]
    x = np.vstack([rows.features, 2 * rows.features[:2]])[chosen]
    np.testing.assert_array_equal(joined.features, x)
    assert joined.annotation("camera").tolist() == ["1", "0", "1", "3", "0"]
    np.testing.assert_allclose(joined.gram(kernel, joined[1:2]), x @ x[1:2].T)
    np.testing.assert_allclose(rows.gram(kernel, joined), rows.features @ x.T)


def test_mirrored_features_are_the_mean_after_the_transforms():
    image, blank = Image(toys.noise(0)), Image(np.zeros((24, 20)))
    sides = biofw.create("descriptor", "lbp").apply([image, Image(image.pixels[:, ::-1])])
    mirrored = biofw.create("descriptor", "mirrored", descriptor="lbp", transform="sqrt")
    mean, failure = mirrored.apply([image, blank])
    np.testing.assert_allclose(mean, np.sqrt(sides).mean(axis=0), rtol=1e-6)
    assert failure == Failure("the image is blank")
    with pytest.raises(InputError, match="goes after this descriptor"):
        biofw.create("descriptor", "mirrored", descriptor="lbp", transform="pca")


def test_all_three_nest_and_survive_saving():
    pcca = {"pcca": {"kernel": "chi2", "dimension": 3, "steps": 3}}
    inner = {"descriptor": {"sift": {"sizes": [16]}}, "comparator": pcca}
    mirror = {"comparator": {"mirror": {"method": inner, "augment": True}}}
    fusion = {"methods": {"a": mirror, "b": PIXELS}, "weights": "equal", "inner_folds": 0}
    testing.check("cohort", {"method": {"comparator": {"fusion": fusion}}, "size": 8})


def test_mirrored_crops_each_side_and_fits_its_descriptor_on_the_crops():
    images = [Image(toys.noise(seed)) for seed in range(3)]
    lqp, crop = {"grid": [1, 2], "words": 4, "radii": [1]}, {"crop": {"region": [0, 0, 10, 24]}}
    mirrored = biofw.create("descriptor", "mirrored", descriptor={"lqp": lqp}, aligner=crop)
    mirrored.fit([*images, Image(toys.noise(0, (5, 5)))], Training())
    plain = biofw.create("descriptor", "lqp", **lqp)
    plain.fit([Image(image.pixels[:, :10]) for image in images], Training())
    halves = plain.apply([Image(images[0].pixels[:, ::step][:, :10]) for step in (1, -1)])
    np.testing.assert_allclose(mirrored.apply(images[:1])[0], np.mean(halves, axis=0), rtol=1e-6)
    with pytest.raises(InputError, match="goes before this descriptor"):
        biofw.create("descriptor", "mirrored", descriptor="lbp", aligner="frontal")
