import os
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError, testing
from biofw.api import Block, Comparator, FigureRules, Tallying
from biofw.data.decoders.decoding import content_digest
from biofw.data.digests import content_digests, content_ranks
from biofw.engine.folds import large_templates, tiling

COSINE = {"comparator": "cosine"}
PROTOCOLS = [
    {"identification": {"gallery": {"image": [1, 2, 3]}}},
    {"identification": {"gallery": {"image": [1, 2, 3]}, "fusion": "mean"}},
    {"open-set": {"gallery": {"image": [1, 2]}, "unknown_subjects": 10, "fpir": [0.2]}},
    {"reidentification": {"probes": {"image": 1}, "gallery": {"image": [1, 2, 3, 4, 5]}}},
    {"all-pairs": {"fmr": [0.01, 0.1], "folds": 2}},
]


@pytest.fixture
def small_tiles(monkeypatch):
    """Make a toy gallery span many tiles, bands and pieces."""
    for module, name, size in [
        (tiling, "TILE", 8),
        (tiling, "BAND", 24),
        (large_templates, "MANY", 50),
    ]:
        monkeypatch.setattr(module, name, size)
    monkeypatch.setattr(large_templates, "PIECE", 32)


def tied_samples():
    """Whole numbers give many equal distances, exactly. Two samples have failed."""
    samples = toys.clusters(40, 5, noise=1, dimension=12)
    samples = [replace(each, features=each.features.round()) for each in samples]
    for at in (7, 30):
        samples[at] = replace(samples[at], features=np.full(12, np.nan, np.float32))
    return samples


def figures(result):
    document = result.to_json()
    return document["metrics"], document["counts"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_blocked_and_unblocked_results_are_equal_with_ties_and_failures(protocol, request):
    method, by = {"comparator": "euclidean"}, [] if "all-pairs" in protocol else ["camera"]
    unblocked = toys.run(method, tied_samples(), protocol, by=by, cache=False)
    scores = unblocked.outcomes[0].scores
    assert len(np.unique(scores)) < scores.size / 10 and unblocked.counts["failed_comparisons"]
    request.getfixturevalue("small_tiles")
    tiled = toys.run(method, tied_samples(), protocol, by=by, cache=False)
    tallied = toys.run(method, tied_samples(), protocol, by=by, max_scores=0, out="out")
    assert tallied.tallied and not tiled.tallied
    np.testing.assert_array_equal(tiled.outcomes[0].scores, scores)
    assert figures(unblocked) == figures(tallied) == figures(biofw.load(tallied.folder))


def test_threads_change_nothing(small_tiles):
    rng = np.random.default_rng(0)
    method, x = biofw.create("comparator", "cosine"), rng.standard_normal((300, 9), np.float32)
    test, subjects = Block(np.arange(100), np.arange(50, 300)), rng.integers(0, 30, 300)
    for rule in (Tallying("searches", "max"), Tallying("pairs", tail=100)):
        keeping = tiling.Keeping(rule, subjects, whole=False)
        one, four = (
            tiling.score_block(method, x, test, np.arange(100), keeping, n) for n in (1, 4)
        )
        np.testing.assert_equal(vars(one), vars(four))


class ReadsThePosition(Comparator):
    def score_block(self, probes, gallery):
        down, across = np.indices((len(probes), len(gallery)))
        return -abs(down / len(probes) - across / len(gallery))


def test_a_place_in_a_tile_says_nothing_of_the_subject(small_tiles):
    samples, protocol = toys.clusters(300, 2), {"identification": {"gallery": {"image": 1}}}
    result = toys.run({"comparator": ReadsThePosition()}, samples, protocol, max_scores=0)
    assert result.metrics["rank10"].mean < 0.07  # Chance is 1 in 30.


class RemembersTheOrder(Comparator):
    def embed(self, rows):
        self.seen = {}
        return rows.features

    def score_block(self, probes, gallery):
        down, across = (
            np.array([self.seen.setdefault(each.tobytes(), len(self.seen)) for each in side])
            for side in (probes, gallery)
        )
        return np.zeros((len(down), 1)) - across


def test_subjects_that_are_searched_for_come_no_earlier_than_strangers(small_tiles):
    samples = toys.clusters(600, 4)
    samples = [e for at, e in enumerate(samples) if at < 400 or e.conditions["image"] == "2"]
    protocol = {"identification": {"probes": {"image": 1}, "gallery": {"image": [2, 3, 4]}}}
    result = toys.run({"comparator": RemembersTheOrder()}, samples, protocol)
    assert 250 < result.metrics["rank1"].measures[0].basis.ranks.ahead.mean() < 350


def test_tallied_results_are_ranked_tested_and_plotted_and_say_what_they_keep(cli):
    methods = {"cosine": COSINE, "euclidean": {"comparator": "euclidean"}}
    for number, protocol in enumerate([PROTOCOLS[3], PROTOCOLS[4]]):
        samples, out = toys.clusters(40, 5, noise=0.9), f"out{number}"
        whole = toys.run_all(methods, samples, protocol)
        run = toys.run_all(methods, samples, protocol, max_scores=0, out=out)
        assert "too many scores to store" in " ".join(repr(run).split())
        expected = biofw.compare(whole["cosine"], whole["euclidean"]).to_json()
        assert biofw.compare(run["cosine"].folder, run["euclidean"].folder).to_json() == expected
        assert biofw.compare(run["cosine"], whole["euclidean"]).to_json() == expected
        assert cli("leaderboard", out, "--html", f"{out}.html")[0] == 0
        status, _, error = cli("export", run["cosine"].folder, "--out", "scores.csv")
        assert status == 2 and "--max-scores" in error and not os.path.exists("scores.csv")


def embeddings(folder, probes, gallery, dimension=8):
    subjects = np.r_[0:probes, 0:gallery]
    roles = ["probe"] * probes + ["gallery"] * gallery
    rows = (f"i{at},s{each},{roles[at]}\n" for at, each in enumerate(subjects))
    (folder / "list.csv").write_text("id,subject,role\n" + "".join(rows))
    rng = np.random.default_rng(0)
    features = rng.standard_normal((gallery, dimension), np.float32)[subjects]
    features += 0.2 * rng.standard_normal(features.shape, np.float32)
    np.save(folder / "features.npy", features)
    return {"manifest": {"path": "list.csv", "features": "features.npy"}}, features


def test_a_gallery_past_the_budget_is_ranked_exactly_without_its_score_matrix(tmp_path):
    dataset, x = embeddings(tmp_path, 1500, 30_000)
    # A first run loads the libraries, and compiles the loops for every type that these scores have.
    toys.run(COSINE, dataset, "identification", memory="1GB", seed=1)
    tracemalloc.start()
    result = toys.run(COSINE, dataset, "identification", memory="1GB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.tallied and peak < 4 * 1500 * 30_000 / 3
    x = x / np.linalg.norm(x, axis=1, keepdims=True)
    right = [np.argmax(x[1500:] @ probe) == at for at, probe in enumerate(x[:1500])]
    assert 0.1 < result.metrics["rank1"].mean == pytest.approx(np.mean(right), abs=1e-12)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "i1"])
@pytest.mark.parametrize("name", ["features.npy", "features.npz"])
def test_mapped_features_are_read_hashed_and_sent_like_any_others(tmp_path, dtype, name):
    _, x = embeddings(tmp_path, 5, 300, dimension=256)
    x = np.asfortranarray((9 * x).astype(dtype))
    x[3] = x[4] = 0
    np.save("features.npy", x)
    np.savez("features.npz", ids=[f"i{at}" for at in range(305)][::-1], features=x[::-1])
    samples = biofw.create("dataset", "manifest", path="list.csv", features=name).read(".").samples
    assert np.array_equal([each.features for each in samples], x)
    assert content_digests(samples) == [content_digest(each) for each in samples]
    assert len(pickle.dumps(samples)) < x.size / 4


def test_features_that_change_during_a_run_are_refused(tmp_path):
    dataset, x = embeddings(tmp_path, 5, 30)
    samples = biofw.create("dataset", "manifest", **dataset["manifest"]).read(".").samples
    np.save("features.npy", x[1:])
    with pytest.raises(InputError, match="changed during the run"):
        samples[0]


def test_digests_that_begin_alike_are_still_told_apart():
    digests = ["ab" * 31 + end for end in ("07", "01", "07")] + ["00" * 32, "ff" * 32]
    assert content_ranks(digests).tolist() == np.unique(digests, return_inverse=True)[1].tolist()


def test_the_conformance_check_finds_a_protocol_that_tallies_something_else():
    protocol = type(biofw.create("protocol", "identification"))

    class Mistaken(protocol):
        def __post_init__(self):
            self.tallying = Tallying("searches", "mean")

        def figure_rules(self, test):
            return FigureRules(fusion="max")

    with pytest.raises(AssertionError, match="other figures for a tally"):
        testing.check(
            Mistaken(
                gallery={"camera": ["a"]},
                probes={"camera": ["b"]},
                subject_disjoint=False,
                train={"camera": ["a"]},
            )
        )
