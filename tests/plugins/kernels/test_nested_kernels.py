"""A learned kernel is fitted wherever it is nested, and a fixed one leaves its host fixed."""

import numpy as np
import pytest

import biofw
from biofw.api import Training
from biofw.components.place import Place
from biofw.components.resolving import resolve_method
from biofw.numerics.pairs import draw_pairs
from biofw.testing import rows

rng, SUBJECTS = np.random.default_rng(0), np.arange(60) // 3
X = rng.lognormal(0, 1, (20, 8))[SUBJECTS] * rng.lognormal(0, 0.5, (60, 8))
TRAINING = Training(0, *draw_pairs(SUBJECTS, 60, 1, np.random.RandomState(0)))
SUM = {"weighted-sum": {"kernels": ["chi2", "learned-density"], "weights": [0, 1]}}
NESTED_SUM = {"weighted-sum": {"kernels": [SUM]}}


@pytest.mark.parametrize("kernel", ["learned-density", SUM, NESTED_SUM])
@pytest.mark.parametrize("host", ["kernel-distance", "feature-map", "kernel-pca"])
def test_a_method_fits_a_nested_kernel(host, kernel):
    settings = {
        "kernel-distance": {"comparator": {host: {"kernel": kernel}}},
        "feature-map": {"transform": {host: {"kernel": kernel, "frequencies": 3}}},
        "kernel-pca": {"transform": {host: {"kernel": kernel}}},
    }
    method = resolve_method({"comparator": "euclidean", **settings[host]}, Place()).build()
    method.fit(rows(X), TRAINING)
    scores = method.score_block(*[method.embed(rows(X))] * 2)

    alone = biofw.create("kernel", "learned-density")
    alone.fit(X, TRAINING)
    gram = alone(X)
    distances = -scores if host == "kernel-distance" else scores**2
    assert distances == pytest.approx(
        np.diagonal(gram)[:, None] + np.diagonal(gram) - 2 * gram, abs=1e-6
    )


@pytest.mark.parametrize(
    ("kernel", "learns"),
    [
        ("weighted-sum", False),
        ({"weighted-sum": {"kernels": ["chi2", "learned-density"], "weights": [1, 0]}}, False),
        (NESTED_SUM, True),
    ],
)
def test_a_host_learns_only_if_its_kernel_does(kernel, learns):
    assert biofw.create("kernel", "weighted-sum", kernels=[kernel]).learns is learns
    assert biofw.create("transform", "feature-map", kernel=kernel).learns is learns


def test_a_method_fits_the_kernel_of_a_nested_comparator():
    settings = {"comparator": {"knn-spatial": {"metric": {"pcca": {"kernel": "rbf", "steps": 1}}}}}
    method = resolve_method(settings, Place()).build()
    method.fit(rows(X), TRAINING)
    assert method.comparator.metric.kernel.mean_ == pytest.approx(X.mean(axis=0))
