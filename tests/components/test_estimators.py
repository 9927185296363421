"""An estimator in a method gives the scores of the same estimator used by hand."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import TSNE
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

import biofw
import toys
from biofw import InputError

SAMPLES = toys.clusters(24)
BY_ID = {sample.id: sample for sample in SAMPLES}
FEATURES = np.stack([sample.features for sample in SAMPLES])
IDENTITIES = {"verification": {"folds": 2, "supervision": "identities"}}
PAIRS = {"verification": {"folds": 2, "supervision": "pairs"}}
SEARCH = {"identification": {"enrol": 1, "test_subjects": 10}}


def run(protocol=IDENTITIES, **method):
    return toys.run({"comparator": "euclidean", **method}, SAMPLES, protocol)


def folds_of(result):
    """Yield each fold's outcome, with the features and the subjects of all samples."""
    samples = [BY_ID[name] for name in result.experiment.samples.column("id")]
    features = np.stack([sample.features for sample in samples])
    for outcome in result.outcomes:
        yield outcome, features, np.array([sample.subject for sample in samples])


def pairs_of(outcome, features):
    """Return the (..., 2, d) features of the trials, in the shape of their scores."""
    first, second = outcome.fold.test.positions.values()
    sides = (first, second) if outcome.scores.ndim == 1 else np.ix_(first, second)
    return np.stack(np.broadcast_arrays(*(features[side] for side in sides)), axis=-2)


def cosines(pairs):
    return pairs.prod(axis=-2).sum(axis=-1) / np.linalg.norm(pairs, axis=-1).prod(axis=-1)


@pytest.mark.parametrize(
    ("estimator", "supervision"),
    [
        (LinearDiscriminantAnalysis(), "identities"),
        (SelectKBest(k=3), "identities"),
        (
            make_pipeline(StandardScaler(copy=False), PCA(6), LinearDiscriminantAnalysis()),
            "identities",
        ),
        (make_pipeline(FunctionTransformer(np.tanh), PCA(4, whiten=True)), "none"),
    ],
)
def test_a_transformer_gives_what_it_does_by_hand(estimator, supervision):
    result = run(transform=estimator, comparator="cosine")
    for outcome, features, subjects in folds_of(result):
        train = outcome.fold.train
        mapped = clone(estimator).fit(features[train], subjects[train]).transform(features.copy())
        assert outcome.scores == pytest.approx(cosines(pairs_of(outcome, mapped)), abs=1e-4)
    assert (result.uses.supervision, result.uses.outside_data) == (supervision, False)
    assert not result.uses.transduction and not hasattr(estimator, "n_features_in_")


class Weights(BaseEstimator):
    """A pair learner: each feature counts by how much more it differs between subjects."""

    def fit(self, pairs, y):
        gaps = np.abs(pairs[:, 0] - pairs[:, 1])
        self.weights_ = gaps[y == -1].mean(axis=0) / gaps[y == 1].mean(axis=0)
        return self

    def pair_distance(self, pairs):
        return np.abs(pairs[:, 0] - pairs[:, 1]) @ self.weights_


class Whitens(BaseEstimator):
    """It has metric-learn's methods. With a bias, its score is not that of its transform."""

    def __init__(self, bias=0):
        self.bias = bias

    def fit(self, X, y):
        within = np.vstack([X[y == each] - X[y == each].mean(axis=0) for each in set(y)])
        self.components_ = np.linalg.cholesky(np.linalg.inv(np.cov(within.T))).T
        return self

    def get_mahalanobis_matrix(self):
        return self.components_.T @ self.components_

    def transform(self, X):
        return X @ self.components_.T

    def pair_score(self, pairs):
        gaps = np.linalg.norm(self.transform(pairs[:, 0] - pairs[:, 1]), axis=1)
        return self.bias * pairs[:, 0, 0] - gaps


def test_a_pair_learner_is_fitted_on_the_protocols_own_pairs():
    result = run(PAIRS, comparator=Weights())
    for outcome, features, subjects in folds_of(result):
        pairs = outcome.fold.train_pairs
        mated = subjects[pairs[:, 0]] == subjects[pairs[:, 1]]
        by_hand = Weights().fit(features[pairs], np.where(mated, 1, -1))
        expected = -by_hand.pair_distance(pairs_of(outcome, features))
        assert outcome.scores == pytest.approx(expected, rel=1e-4)
    assert result.uses.supervision == "pairs"


@pytest.mark.parametrize("protocol", [IDENTITIES, SEARCH])
@pytest.mark.parametrize("learner", [Whitens(), Whitens(bias=1), LinearDiscriminantAnalysis()])
def test_a_supervised_learner_scores_pairs_and_blocks_as_by_hand(protocol, learner):
    for outcome, features, subjects in folds_of(run(protocol, comparator=learner)):
        train, pairs = outcome.fold.train, pairs_of(outcome, features).reshape(-1, 2, 8)
        fitted = clone(learner).fit(features[train], subjects[train])
        gaps = fitted.transform(pairs[:, 0]) - fitted.transform(pairs[:, 1])
        own = getattr(fitted, "pair_score", None)
        expected = own(pairs) if own else -np.linalg.norm(gaps, axis=1)
        assert outcome.scores.ravel() == pytest.approx(expected, abs=1e-3)


def test_labels_that_the_protocol_withholds_are_refused_and_optional_ones_are_not_given():
    class Tempted(StandardScaler):
        def fit(self, X, y=None):
            assert y is None
            return super().fit(X)

    assert run(transform=Tempted()).uses.supervision == "none"
    with pytest.raises(InputError, match="learns from identities, and this protocol grants lab"):
        run(PAIRS, transform=make_pipeline(PCA(6), LinearDiscriminantAnalysis()))


def test_an_unset_random_state_follows_the_runs_seed_and_is_reported():
    def scores(seed, state=None):
        method = {"transform": GaussianRandomProjection(3, random_state=state)}
        return toys.run({**method, "comparator": "cosine"}, SAMPLES, IDENTITIES, seed=seed)

    result = scores(0)
    assert not np.allclose(toys.scores(result), toys.scores(scores(1)))
    assert np.array_equal(toys.scores(result), toys.scores(scores(0)))
    assert np.array_equal(toys.scores(scores(0, 5)), toys.scores(scores(1, 5)))
    for (outcome, features, _), report in zip(folds_of(result), result.reports, strict=True):
        (seed,) = report.values()
        mapped = GaussianRandomProjection(3, random_state=int(seed)).fit_transform(features)
        assert outcome.scores == pytest.approx(cosines(pairs_of(outcome, mapped)), abs=1e-4)


def test_a_fitted_estimator_is_fitted_afresh_and_says_so(caplog):
    fitted = PCA(3).fit(FEATURES)
    before, fresh = fitted.components_.copy(), run(transform=PCA(3))
    assert "fitted already" not in caplog.text
    result = run(transform=fitted)
    assert "PCA is fitted already" in caplog.text and not result.uses.outside_data
    assert np.array_equal(toys.scores(result), toys.scores(fresh))
    assert np.array_equal(fitted.components_, before)


def test_what_was_learned_elsewhere_is_recorded_as_outside_data():
    pca = PCA(3).fit(FEATURES)
    lda = LinearDiscriminantAnalysis().fit(FEATURES, [sample.subject for sample in SAMPLES])
    mean, said = FEATURES.mean(axis=0), FrozenEstimator(pca)
    said.outside_data = False
    transforms = {
        "frozen": (FrozenEstimator(lda), True),
        "nested": (make_pipeline(FrozenEstimator(lda), StandardScaler()), True),
        "method": (FunctionTransformer(pca.transform), True),
        "closure": (FunctionTransformer(lambda x: x - mean), True),
        "matrix": (FunctionTransformer(lambda x, by: x @ by, kw_args={"by": np.eye(8)}), True),
        "formula": (FunctionTransformer(lambda x: x**3), False),
        "seeded": (PCA(3, random_state=np.random.RandomState(0)), False),
        "stateless": (Normalizer(), False),
        "said": (said, False),
    }
    methods = {
        name: {"transform": each[0], "comparator": "cosine"} for name, each in transforms.items()
    }
    results = toys.run_all(methods, SAMPLES, PAIRS)
    for name, (_, expected) in transforms.items():
        assert (name, results[name].uses.outside_data) == (name, expected)
    assert not results["frozen"].fitted and not results["stateless"].fitted
    for outcome, features, _ in folds_of(results["frozen"]):
        expected = cosines(pairs_of(outcome, lda.transform(features)))
        assert outcome.scores == pytest.approx(expected, abs=1e-4)


def test_the_stored_result_has_the_parameters_and_no_file_has_a_pickle():
    pipeline = make_pipeline(StandardScaler(), PCA(3, whiten=True))
    method = {"transform": pipeline, "comparator": "cosine"}
    toys.run(method, SAMPLES, IDENTITIES, out="results")
    (folder,) = {file.parent for file in Path("results").rglob("*.json")}
    (written,) = biofw.load(folder).settings["transform"]
    steps = dict(written["EstimatorTransform"]["estimator"]["Pipeline"]["steps"])
    assert steps["pca"] == {"PCA": json.loads(json.dumps(PCA(3, whiten=True).get_params()))}
    files = [file for file in Path().rglob("*") if file.is_file()]
    assert not any(b"sklearn.decomposition" in file.read_bytes() for file in files)


def test_estimators_can_be_swept_and_searched():
    options = [PCA(1), PCA(8)]
    swept = {"pca": {"transform": {"sweep": options}, "comparator": "cosine"}}
    names = [result.method for result in toys.run_all(swept, SAMPLES, IDENTITIES).results]
    assert names == [f"pca[transform=PCA(n_components={count})]" for count in (1, 8)]
    reports = run(transform={"search": options}).reports
    assert {report["search"] for report in reports} == {"transform=PCA(n_components=8)"}


def test_saving_is_refused_before_the_dataset_is_read():
    class Unread(toys.Given):
        def read(self, folder):
            raise AssertionError("it was read")

    protocol = {"dataset": Unread([]), "protocol": IDENTITIES}
    with pytest.raises(InputError, match="object PCA, which could be saved only as a pickle"):
        biofw.train(protocol, {"m": {"transform": PCA(2), "comparator": "cosine"}}, "model.npz")
    assert not Path("model.npz").exists()


class Triplets(Whitens):
    def fit(self, triplets):
        return self


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"transform": PCA}, r"PCA is a class. Give an instance: PCA\(\)"),
        ({"transform": TSNE()}, "TSNE must have `transform`"),
        ({"transform": np.sqrt}, "sqrt is no transform.*FunctionTransformer"),
        ({"descriptor": PCA()}, "PCA is no descriptor.*under 'transform'"),
        ({"comparator": Triplets()}, "learns from triplets"),
        ({"transform": "sklearn.decomposition.PCA"}, "no transform is named"),
        ({"transform": {"EstimatorTransform": {"estimator": "PCA"}}}, "no transform is named"),
        ({"descriptor": {"Network": {"model": "numpy.ravel"}}}, "no descriptor is named"),
    ],
)
def test_what_cannot_take_a_place_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        run(**method)
