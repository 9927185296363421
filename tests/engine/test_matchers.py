"""Comparators that write only `compare`, against a block comparator with the same formula."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import biofw
from biofw.api import Comparator, Failure, Fold, InputError, Listing, Pairs, PairSplit, Protocol
from biofw.data.templates import templates_of
from biofw.engine.cache import ledger
from biofw.engine.cache.store import Disk
from biofw.numerics.samples import Samples
from biofw.results.folder import load
from biofw.storage.hashing import key
from toys import clusters, run, scores

CALLS = []
PEOPLE = [replace(each, modality=each.camera) for each in clusters(8, noise=1)]
ORDER = {each.features.tobytes(): row for row, each in enumerate(PEOPLE)}
BYTES = [replace(s, features=np.uint8(120 + 20 * s.features)) for s in PEOPLE]
SEARCHES = [replace(s, role="gallery" if row % 4 else "probe") for row, s in enumerate(PEOPLE)]
LISTS = np.random.default_rng(0).permutation(np.argwhere(np.tri(32, k=-1)))[:120].reshape(2, -1, 2)
LISTED = Listing(PEOPLE, [PairSplit([], each) for each in LISTS])
IN_SETS = [replace(s, conditions={"template": f"{s.subject}-{s.camera}"}) for s in PEOPLE]
TEMPLATES, MEMBERS = templates_of(Samples.of(IN_SETS), str)
SETS = Listing(TEMPLATES, members=MEMBERS)


@pytest.fixture(autouse=True)
def no_calls():
    CALLS.clear()


def lopsided(probe, reference):
    return -np.abs(probe.astype(float) - 0.9 * reference.astype(float)).sum(axis=-1)


class Counting(Comparator):
    def compare(self, probe, reference):
        CALLS.append((probe.tobytes(), reference.tobytes()))
        return lopsided(probe, reference)


class Blocks(Comparator):
    def score_block(self, probes, gallery):
        return lopsided(probes[:, None], gallery)


def alone(comparator):
    return {"comparator": comparator}


def members(comparator):
    return alone({"member-scores": {"method": alone(comparator)}})


def fused(comparator):
    return alone({"fusion": {"methods": {"a": alone(comparator), "b": alone("cosine")}}})


def figures(result):
    return {name: summary.mean for name, summary in result.metrics.items()}


SEARCH = {"gallery": {"image": 1}}
CASES = {
    "verification": (PEOPLE, {"verification": {"folds": 3}}, alone, {}),
    "pair-list": (LISTED, "pair-list", alone, {}),
    "all-pairs": (PEOPLE, "all-pairs", alone, {}),
    "tallied pairs": (PEOPLE, "all-pairs", alone, {"max_scores": 0}),
    "identification": (PEOPLE, {"identification": SEARCH}, alone, {}),
    "open-set": (PEOPLE, {"open-set": {**SEARCH, "unknown_subjects": 2, "trials": 3}}, alone, {}),
    "reidentification": (SEARCHES, "reidentification", alone, {}),
    "tallied searches": (SEARCHES, "reidentification", alone, {"max_scores": 0}),
    "cross-modal": (PEOPLE, {"cross-modal": {"folds": 2}}, alone, {}),
    "members": (SETS, "all-pairs", members, {}),
    "fusion": (clusters(30), {"verification": {"folds": 2}}, fused, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_comparison_is_made_once_and_gives_the_figures_of_a_block(case):
    data, protocol, method, options = CASES[case]
    result, expected = (run(method(c), data, protocol, **options) for c in (Counting(), Blocks()))
    assert len(CALLS) == len(set(CALLS)) > 0
    assert figures(result) == pytest.approx(figures(expected))
    assert result.counts == expected.counts
    assert not result.uses.transduction
    if method is alone:
        samples, wanted = result.experiment.samples, set()
        for fold in result.experiment.folds:
            sides = (
                side[fold.test.counted(samples)] for side in np.broadcast_arrays(*fold.test.sides)
            )
            wanted |= set(zip(*sides, strict=True))
        assert len(CALLS) == len(wanted)


def test_integers_cost_few_more_calls_and_wrapping_is_still_refused():
    class Wrapping(Comparator):
        def compare(self, probe, reference):
            return -float(np.abs(probe - reference).sum())

    result = run(alone(Counting()), BYTES[:12], "all-pairs")
    assert result.counts["comparisons"] < len(CALLS) <= 1.05 * result.counts["comparisons"]
    with pytest.raises(InputError, match="wraps round"):
        run(alone(Wrapping()), BYTES[:12], "all-pairs")


def test_no_threshold_is_fixed_that_no_figure_reads():
    class OnlyEer(Protocol):
        metrics = ("eer",)

        def split(self, listing):
            test = Pairs(np.array([0, 0, 4]), np.array([1, 5, 6]))
            return [Fold(np.arange(8, 16), test, np.array([[8, 9], [8, 12]]))]

    assert run(alone(Counting()), PEOPLE, OnlyEer()).outcomes[0].threshold is None
    assert len(CALLS) == 3


def test_a_matcher_that_learns_gets_no_score_of_another_fold():
    class Learning(Comparator):
        def fit(self, rows, training):
            self.scale_ = float(rows.features.std())

        def compare(self, probe, reference):
            return self.scale_ * lopsided(probe, reference)

    class LearningBlocks(Learning):
        def score_block(self, probes, gallery):
            return self.scale_ * lopsided(probes[:, None], gallery)

    protocol = {"identification": {**SEARCH, "test_subjects": 6, "trials": 3}}
    one, other = (scores(run(alone(c), PEOPLE, protocol)) for c in (Learning(), LearningBlocks()))
    np.testing.assert_allclose(one, other)


@dataclass
class Failing(Comparator):
    above: float = 1

    def compare(self, probe, reference):
        if probe[0] <= self.above:
            return lopsided(probe, reference)
        return (Failure("too few points"), None, np.nan)[int(abs(reference[0]) * 1000) % 3]


def test_failures_are_counted_with_their_reasons_and_stored():
    result = run(alone(Failing()), PEOPLE, "all-pairs", out="results")
    expected = sum(31 - row for row, each in enumerate(PEOPLE) if each.features[0] > 1)
    for each in (result, load(result.folder)):
        assert each.counts["failed_comparisons"] == expected > 0
        assert (sum(each.failed_comparisons.values()), len(each.failed_comparisons)) == (
            expected,
            3,
        )
    assert "too few points" in " ".join(str(result).split())
    with pytest.raises(InputError, match="not one comparison .* failed in the comparator"):
        run(alone(Failing(-99)), PEOPLE)


def test_an_answer_that_is_no_number_is_an_error():
    class Wordy(Comparator):
        def compare(self, probe, reference):
            return "0.5"

    with pytest.raises(InputError, match="`compare` returned a str"):
        run(alone(Wordy()), PEOPLE)


def test_what_was_not_compared_is_no_failure_to_drop_or_to_export(cli):
    lone = [replace(PEOPLE[0], subject="lone"), *PEOPLE[1:]]
    result = run(alone(Counting()), lone, "all-pairs", out="results")
    assert figures(replace(result, drop_failures=True)) == figures(result)
    assert cli("export", result.folder, "--out", "scores.csv")[0] == 0
    assert len(lines := Path("scores.csv").read_text().splitlines()) == 1 + 32 * 31 // 2
    assert not any(line.endswith("nan") for line in lines)


def test_each_condition_of_all_pairs_reads_the_scores_that_were_made():
    class Table(Comparator):
        def score_block(self, probes, gallery):
            forth, back = lopsided(probes[:, None], gallery), lopsided(gallery, probes[:, None])
            first, second = ([ORDER[each.tobytes()] for each in side] for side in (probes, gallery))
            return np.where(np.less.outer(first, second), forth, back)

    result, expected = (
        run(alone(each), PEOPLE, "all-pairs", by=["camera"]) for each in (Counting(), Table())
    )
    assert "eer/b" in result.metrics
    assert figures(result) == pytest.approx(figures(expected))


@pytest.mark.parametrize(("fit_seconds", "fits"), [(100, 1), (1, 4)])
def test_a_fold_is_fitted_again_only_if_sharing_pays(monkeypatch, fit_seconds, fits):
    fitted = []

    class Learning(Counting):
        def fit(self, rows, training):
            fitted.append(fit_seconds)

    clock = SimpleNamespace(monotonic=lambda: sum(fitted) + len(CALLS))
    for module in ("scoring", "matcher_shares"):
        monkeypatch.setattr(f"biofw.engine.folds.{module}.time", clock)
    monkeypatch.setattr("biofw.engine.schedule.workers_for_each", lambda *_: 2)
    result = run(alone(Learning()), PEOPLE, {"identification": {**SEARCH, "test_subjects": 6}})
    assert (len(fitted), len(CALLS)) == (fits, result.counts["comparisons"])


def test_evaluate_makes_each_comparison_once():
    features, subjects = [s.features for s in PEOPLE], [s.subject for s in PEOPLE]
    result, expected = (
        biofw.evaluate(features, subjects, comparator=each) for each in (Counting(), Blocks())
    )
    assert len(CALLS) == 32 * 31 // 2
    assert figures(result) == pytest.approx(figures(expected))


KILLED = """
import os
import numpy as np
from biofw.api import Comparator
class It(Comparator):
    def compare(self, probe, reference):
        with open("calls", "a") as calls:
            calls.write(f"{os.getpid()}\\n")
        if sum(1 for _ in os.scandir("kill")) and os.path.getsize("calls") > 1500:
            os._exit(9)
        return SIGN * float(np.abs(probe.astype(float) - 0.9 * reference).sum())
"""


def test_a_killed_run_goes_on_with_two_workers_and_a_changed_matcher_starts_afresh(site):
    def calls_after(*options):
        done = site.biofw("run", "p.yaml", "--json", *options)
        return done, Path("calls").read_text().split()

    site.install("slow", KILLED + "SIGN = -1\n", "comparator", "slow")
    np.savez("x.npz", ids=[s.id for s in PEOPLE], features=[s.features for s in PEOPLE])
    Path("m.csv").write_text("path,subject\n" + "".join(f"{s.id},{s.subject}\n" for s in PEOPLE))
    method = {"features": "x.npz", "comparator": "slow"}
    file = {"format": 1, "name": "p", "dataset": {"manifest": {"path": "m.csv"}}}
    Path("p.yaml").write_text(
        json.dumps({**file, "protocol": "all-pairs", "methods": {"m": method}})
    )
    os.makedirs("kill/now")
    script = "import biofw; biofw.run('p.yaml', jobs=1)"
    assert site.python("-c", script).returncode == 9
    before = len(Path("calls").read_text().split())
    os.rmdir("kill/now")
    done, calls = calls_after("--jobs", 2)
    assert 100 < before < 496 <= len(calls) < 496 + 0.05 * before
    eer = json.loads(done.stdout)["results"][0]["metrics"]["eer"]["mean"]
    assert eer == pytest.approx(figures(run(alone(Blocks()), PEOPLE, "all-pairs"))["eer"])
    site.install("slow", KILLED + "SIGN = +1\n", "comparator", "slow")
    assert site.python("-c", script).returncode == 0
    assert len(Path("calls").read_text().split()) == len(calls) + 496


def test_ledgers_read_each_other_past_a_page_that_was_never_written(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "LOOSE", 4)
    shelf = Disk(tmp_path, tmp_path), key("matcher")
    shelf[0].claim(key("page", shelf[1], 0))
    writers, pairs = (
        [ledger.Ledger(shelf) for _ in "ab"],
        [bytes([n, *[0] * 15]) for n in range(21)],
    )
    for number, pair in enumerate(pairs[:20]):
        writers[number % 2].put(pair, number if number != 7 else Failure("why"), 0.5)
    reader = ledger.Ledger(shelf)
    found = [reader.get(pair)[0] for pair in pairs[:20]]
    assert found == [*range(7), Failure("why"), *range(8, 20)]
    assert reader.get(pairs[20]) is None
    assert sum(seconds for costs in reader.costs for seconds in costs.values()) == 10
