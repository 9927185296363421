from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import eigh, null_space, orth
from scipy.spatial.distance import cdist

import biofw
from biofw.api import Sample, Training
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.testing import rows
from biofw_xqda import xqda

SUBJECTS = np.array([7, 7, 7, 2, 2, 9, 4, 4, 4, 4, 5, 5, 1, 1])
CAMERAS = np.array(list("abcaabaabbcaba"))


def samples(width):
    """Return the training samples and some others."""
    rng = np.random.default_rng(0)
    return rng.random((14, width)) + rng.random((10, width))[SUBJECTS], 2 * rng.random((6, width))


def scores(x, others, subjects=SUBJECTS, cameras=CAMERAS, **parameters):
    comparator = biofw.create("comparator", "xqda", **parameters)
    seen = [Sample("", "", features=f, camera=c) for f, c in zip(x, cameras, strict=True)]
    comparator.fit(LazyRows.in_memory(seen, ("camera",)), Training(subjects=subjects))
    templates = comparator.embed(rows(others))
    return comparator.score_block(templates, templates)


def slow_matrix(x, across_cameras=False, dimension=None, ridge=1e-3):
    outers = {True: [], False: []}
    for i, j in combinations(range(len(x)), 2):
        if CAMERAS[i] != CAMERAS[j] or not across_cameras:
            outers[SUBJECTS[i] == SUBJECTS[j]].append(np.outer(x[i] - x[j], x[i] - x[j]))
    same = np.mean(outers[True], axis=0) + ridge * np.eye(x.shape[1])
    different = np.mean(outers[False], axis=0)
    ratios, axes = eigh(different, same)
    w = axes[:, ratios > 1][:, ::-1][:, :dimension]
    w = w / np.linalg.norm(w, axis=0)
    return w @ (np.linalg.inv(w.T @ same @ w) - np.linalg.inv(w.T @ different @ w)) @ w.T


def slow_scores(matrix, x):
    v = x[:, None] - x
    return -np.sum(v @ matrix * v, axis=2)


@pytest.mark.parametrize("width", [5, 30])
@pytest.mark.parametrize("settings", [{}, {"across_cameras": True}, {"dimension": 2, "ridge": 0.1}])
def test_it_matches_the_papers_formulas_over_listed_pairs(width, settings, monkeypatch):
    monkeypatch.setattr(xqda, "BLOCK", 4)
    x, others = samples(width)
    wanted = slow_scores(slow_matrix(x, **settings), others)
    np.testing.assert_allclose(scores(x, others, **settings), wanted, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("width", [5, 30])
@pytest.mark.parametrize("cosine", [False, True])
def test_a_kernel_gives_what_its_feature_map_gives(width, cosine):
    x, others = samples(width)
    found = scores(x, others, kernel="bhattacharyya", cosine=cosine)
    wanted = scores(np.sqrt(x), np.sqrt(others), cosine=cosine)
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-6)


def test_the_cosine_is_taken_about_the_training_mean_in_the_learned_metric():
    x, others = samples(30)
    products = (others - x.mean(axis=0)) @ slow_matrix(x) @ (others - x.mean(axis=0)).T
    cosines = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    np.testing.assert_allclose(scores(x, others, cosine=True), 2 * cosines - 2, atol=1e-5)


def test_a_vanishing_ridge_gives_the_null_space_method():
    x, others = samples(30)
    span = orth((x - x.mean(axis=0)).T)
    within = x - np.array([x[subject == SUBJECTS].mean(axis=0) for subject in SUBJECTS])
    points = others @ span @ null_space(within @ span, rcond=1e-10)
    assert points.shape[1] == len(set(SUBJECTS)) - 1
    found, wanted = -1e-8 * scores(x, others, ridge=1e-8), cdist(points, points, "sqeuclidean")
    np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_huge_features_give_the_null_space_and_no_rounding_noise():
    x, others = samples(30)
    wanted = scores(x, others, ridge=1e-8, cosine=True)
    np.testing.assert_allclose(scores(x * 1e9, others * 1e9, cosine=True), wanted, atol=1e-3)


def test_it_needs_the_camera_only_to_learn_across_cameras():
    assert biofw.create("comparator", "xqda").needs == ()
    assert biofw.create("comparator", "xqda", across_cameras=True).needs == ("camera",)


def test_bad_input_is_an_error_that_names_the_cause(monkeypatch):
    x, others = samples(30)
    for subjects in (np.arange(14), np.zeros(14, int)):
        with pytest.raises(biofw.InputError, match="two training subjects"):
            scores(x, others, subjects)
    with pytest.raises(biofw.InputError, match="different cameras"):
        scores(x, others, cameras=["a"] * 14, across_cameras=True)
    with pytest.raises(biofw.InputError, match="all alike"):
        scores(np.ones_like(x), others)
    with pytest.raises(biofw.InputError, match="Lower 'ridge'"):
        scores(x / 1e4, others)
    monkeypatch.setattr(xqda, "MAX_SIZE", 13)
    with pytest.raises(biofw.InputError, match="at most 13 training samples, not 14"):
        scores(x, others)
    assert np.isfinite(scores(*samples(13))).all()
