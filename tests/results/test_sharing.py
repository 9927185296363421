"""Which results share a board, and that their figures and tests survive the move."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import biofw
from biofw.api import InputError, Listing, PairSplit
from biofw.storage import npz
from tests import toys

SAMPLES = toys.clusters(40, 4, noise=1.2, dimension=12)
A, B = {"comparator": "cosine"}, {"comparator": "euclidean"}
BY_IMAGE = {"gallery": {"image": [1, 2]}, "probes": {"image": [3, 4]}}
ROLES = [
    replace(each, role="probe" if at % 4 == 0 else "gallery") for at, each in enumerate(SAMPLES)
]


def shuffled(samples):
    """The same samples in another order, under other ids and with other names for the subjects."""
    order = np.random.default_rng(0).permutation(len(samples))
    return [
        replace(samples[at], id=f"new{place}", subject=samples[at].subject[::-1])
        for place, at in enumerate(order)
    ], np.argsort(order)


def only_board(*sources, **options):
    (board,) = biofw.leaderboard(*sources, **options).boards
    return board


def facts(board):
    figures = {
        (result.method, name): (summary.mean, *(summary.interval or ()))
        for result in board.results
        for name, summary in result.metrics.items()
    }
    (test,) = board.standing.differences.values()
    return [np.hstack([figures[name] for name in sorted(figures)]).astype(float), test.p]


@pytest.mark.parametrize("max_scores", [None, 1], ids=["whole", "tallied"])
@pytest.mark.parametrize(
    ("protocol", "samples"),
    [
        ({"identification": BY_IMAGE}, SAMPLES),
        ({"identification": {**BY_IMAGE, "fusion": "mean"}}, SAMPLES),
        ("reidentification", ROLES),
        ({"all-pairs": {"fmr": 0.01}}, SAMPLES),
        ({"all-pairs": {"fmr": 0.01}}, ROLES),
    ],
)
def test_order_and_names_change_no_figure_and_no_test(protocol, samples, max_scores):
    plain = toys.run_all({"a": A, "b": B}, samples, protocol, max_scores=max_scores)
    moved = toys.run_all({"b": B}, shuffled(samples)[0], protocol, max_scores=max_scores)
    assert plain.fingerprint == moved.fingerprint
    expected, found = facts(only_board(*plain.results)), facts(only_board(plain["a"], moved["b"]))
    assert found[0] == pytest.approx(expected[0], abs=1e-6)
    assert found[1] == pytest.approx(expected[1], rel=1e-4) and expected[1] is not None


def test_a_block_that_holds_each_pair_one_way_round_keeps_its_scores():
    first = toys.run_all({"a": A}, SAMPLES, "all-pairs")["a"]
    second = toys.run_all({"b": B}, shuffled(SAMPLES)[0], "all-pairs")["b"]
    (outcome,) = second.outcomes
    half = np.where(outcome.fold.test.counted(second.experiment.samples), outcome.scores, np.nan)
    board = only_board(first, replace(second, outcomes=[replace(outcome, scores=half)]))
    (moved,) = (result for result in board.results if result.method == "b")
    assert moved.counts["failed_comparisons"] == 0
    assert moved.metrics["eer"].mean == pytest.approx(second.metrics["eer"].mean)


def pair_list(samples, places=None, reverse=False):
    mated = np.c_[np.arange(0, 160, 4), np.arange(1, 160, 4)]
    pairs = np.vstack([mated, np.c_[mated[:, 0], mated[:, 1] ^ 4]])
    halves = [
        pairs[(pairs[:, 0] < 80) == first][:: -1 if reverse else 1] for first in (True, False)
    ]
    halves = [half if places is None else places[half] for half in halves]
    return Listing(samples, [PairSplit([halves[1]], halves[0]), PairSplit([halves[0]], halves[1])])


def test_listed_pairs_may_come_in_any_order():
    plain = toys.run_all({"a": A, "b": B}, pair_list(SAMPLES), "verification")
    moved = toys.run_all({"b": B}, pair_list(*shuffled(SAMPLES), reverse=True), "verification")
    expected, found = (biofw.compare(plain["a"], run["b"]) for run in (plain, moved))
    assert (
        found.differences == expected.differences and found.disagreements == expected.disagreements
    )


@pytest.mark.parametrize("twins", [(9, 29), (8, 9), (0, 100)])
def test_copies_among_the_samples_may_come_in_either_order(twins):
    samples = list(SAMPLES)
    samples[twins[0]] = replace(samples[twins[0]], features=samples[twins[1]].features)
    plain = toys.run_all({"a": A, "b": B}, pair_list(samples), "verification")
    backwards = pair_list(samples[::-1], np.arange(160)[::-1])
    moved = toys.run_all({"b": B}, backwards, "verification")
    assert plain.fingerprint == moved.fingerprint
    expected, found = (biofw.compare(plain["a"], run["b"]) for run in (plain, moved))
    assert found.disagreements == expected.disagreements


def test_other_figures_asked_for_change_no_board_and_all_get_them():
    results = [
        toys.run_all({name: method}, SAMPLES, {"identification": {**BY_IMAGE, "ranks": ranks}})[
            name
        ]
        for name, method, ranks in (("a", A, [1, 5]), ("b", B, [5, 1]), ("c", A, [1, 3]))
    ]
    for order in (results, results[::-1]):
        board = only_board(*order)
        assert board.metric == "rank1"
        assert all({"rank1", "rank3", "rank5"} <= set(each.metrics) for each in board.results)


def test_a_label_that_one_result_has_splits_them_all():
    labelled = [
        replace(each, conditions={**each.conditions, "site": each.camera}) for each in SAMPLES
    ]
    protocol = {"identification": BY_IMAGE}
    a, b = toys.run_all({"a": A, "b": B}, labelled, protocol).results
    bare = toys.run_all({"a": A}, shuffled(SAMPLES)[0], protocol)["a"]
    found = {each.method: each for each in only_board(bare, b, by=["site"]).results}["a"]
    assert found.metrics["rank1/a"].mean == a.split_by(["site"]).metrics["rank1/a"].mean


def pictures(folder, suffix, change=lambda pixels: pixels):
    return [
        replace(
            sample,
            id=sample.id + suffix,
            features=None,
            file=toys.save_image(Path(folder, sample.id + suffix), change(toys.noise(at))),
        )
        for at, sample in enumerate(SAMPLES)
    ]


def embeddings(samples=SAMPLES):
    np.savez(
        "e.npz", ids=[each.id for each in samples], features=[each.features for each in samples]
    )
    return {"features": "e.npz", "pretrained": False, "comparator": "cosine"}


def test_a_lossless_copy_shares_a_board_and_an_altered_one_does_not():
    copies = pictures("a", ".png"), pictures("b", ".bmp"), pictures("c", ".png", lambda p: p // 2)
    for name, samples in zip("abc", copies, strict=True):
        toys.run_all({name: toys.PIXELS}, samples, toys.ONE_SHOT, out="out")
    toys.run_all({"e": embeddings()}, copies[0], toys.ONE_SHOT, out="out")
    found = biofw.leaderboard("out")
    methods = sorted(sorted(each.method for each in board.results) for board in found.boards)
    assert methods == [["a", "b", "e"], ["c", "e"]]
    assert "they differ in content (160 samples, such as '0-0." in found.boards[1].notes[-1]
    one = biofw.leaderboard("out", protocol="toy")
    assert [len(board.results) for board in one.boards] == [3]
    assert len(one.left_out) == 1 and "'c' on toy in out" in one.left_out[0]
    with pytest.raises(InputError, match="no result is of the protocol 'tyo'. Did you mean 'toy'"):
        biofw.leaderboard("out", protocol="tyo")


def test_embeddings_do_not_hide_from_metrics_that_two_results_read_other_content(cli):
    sets = pictures("a", ".png"), pictures("b", ".png", lambda pixels: pixels // 2)
    pairs = (embeddings(), sets[0]), (toys.PIXELS, sets[0]), (toys.PIXELS, sets[1])
    folders = [toys.run(*pair, toys.ONE_SHOT, out="out").folder for pair in pairs]
    assert "cannot be compared" in cli("metrics", *folders)[2]
    assert "cannot be compared" not in cli("metrics", *folders[:2])[2]


def test_a_result_with_only_the_digests_of_its_files_joins_those_with_both():
    first, copy = (
        toys.run(toys.PIXELS, pictures("a", end), toys.ONE_SHOT) for end in (".png", ".bmp")
    )
    old = replace(first, method="old", experiment=replace(first.experiment, decoded=None))
    assert len(biofw.leaderboard(old, copy).boards) == 2
    assert len(only_board(old, copy, replace(first, method="new")).results) == 3


def test_a_pair_that_one_method_saw_to_be_a_repeat_is_left_out_for_all():
    samples = pictures("a", ".png")
    samples[1].file.write_bytes(samples[0].file.read_bytes())
    run = toys.run_all({"p": toys.PIXELS, "e": embeddings()}, pair_list(samples), "verification")
    assert [run[name].counts["comparisons"] for name in "pe"] == [79, 80]
    board = only_board(*run.results)
    assert [result.counts["comparisons"] for result in board.results] == [79, 79]
    (moved,) = (result for result in board.results if result.method == "e")
    assert np.array_equal(toys.scores(moved), toys.scores(run["e"])[1:])


def test_an_entrys_equal_rows_take_no_pair_from_the_others():
    samples = pictures("a", ".png")
    honest = toys.run_all({"a": embeddings()}, pair_list(samples), "verification")["a"]
    equal = [SAMPLES[0], replace(SAMPLES[1], features=SAMPLES[0].features), *SAMPLES[2:]]
    other = toys.run_all({"b": embeddings(equal)}, pair_list(samples), "verification")["b"]
    board = only_board(honest, other)
    assert [result.counts["comparisons"] for result in board.results] == [80, 80]


def with_file(**keys):
    file = {"name": "toy", "dataset": toys.Given(SAMPLES), "protocol": toys.ONE_SHOT, **keys}
    return biofw.run(file, {"m": keys.get("methods", {}).get("m", A)}, jobs=1)["m"]


def protocol(**settings):
    return {"protocol": {"identification": {"gallery": {"image": 1}, **settings}}}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"version": 2}, "version (1 and 2)"),
        (protocol(permits="transduction"), "permits (none and [transduction])"),
        (protocol(supervision="none"), "supervision (identities and none)"),
        (protocol(gallery={"image": 2}), "trials"),
        ({"dataset": toys.Given(SAMPLES[:-1])}, "samples (160 and 159, and only one has '39-3')"),
        (
            {"dataset": toys.Given([replace(SAMPLES[1], subject="s5"), SAMPLES[0], *SAMPLES[2:]])},
            "subjects",
        ),
    ],
)
def test_what_keeps_two_results_apart_is_named(keys, words):
    one, other = with_file(), with_file(**keys)
    assert one.experiment.unlike(other.experiment) == words
    assert len(biofw.leaderboard(one, other).boards) == 2


def test_ids_correspond_only_under_a_protocol_file_of_one_name():
    one, other = (with_file(name=name, methods={"m": embeddings()}) for name in "ab")
    assert one.experiment.unlike(other.experiment) == "protocol file ('a' and 'b')"
    assert len(biofw.leaderboard(one, other).boards) == 2


def test_a_stated_fingerprint_stops_other_data_before_any_method_runs():
    good = toys.run(toys.PIXELS, pictures("a", ".png"), toys.ONE_SHOT).experiment
    copy, altered = pictures("b", ".bmp"), pictures("c", ".png", lambda pixels: pixels // 2)
    for method in (toys.PIXELS, embeddings()):
        keys = {"fingerprint": good.fingerprint[:12], "methods": {"m": method}}
        assert with_file(dataset=toys.Given(copy), **keys).metrics["rank1"].mean is not None
        with pytest.raises(InputError, match=f"not {good.fingerprint[:12]}.* 160 samples of 40"):
            with_file(dataset=toys.Given(altered), **keys)
    keys = {"fingerprint": [good.fingerprint, good.by_ids.digest], "methods": {"m": embeddings()}}
    assert with_file(dataset=toys.Given(altered), **keys).experiment.digests is None
    with pytest.raises(InputError, match="gives the fingerprint ids-"):
        with_file(dataset=toys.Given(altered[:-1]), **keys)
    with pytest.raises(InputError, match="'abc' is no fingerprint"):
        with_file(fingerprint="abc")


def test_the_board_of_a_protocol_file_is_that_of_its_version(cli):
    toys.run_all({"a": A, "b": B}, SAMPLES, toys.ONE_SHOT, out="out")
    file = {"name": "toy", "version": 2, "dataset": toys.Given(SAMPLES), "protocol": toys.ONE_SHOT}
    biofw.run(file, {"new": A}, jobs=1, out="out")
    Path("toy.yaml").write_text("version: 2")
    found = json.loads(cli("leaderboard", "out", "--protocol", "toy.yaml", "--json")[1])
    assert [each["method"] for each in found["boards"][0]["results"]] == ["new"]
    assert len(found["left_out"]) == 2
    with pytest.raises(InputError, match=r"no result has the version \(3\) of toy"):
        biofw.leaderboard("out", protocol="toy", version="3")


def test_embeddings_alone_make_the_board_of_a_file_that_states_only_its_content():
    stated = [with_file().experiment.fingerprint]
    result = with_file(fingerprint=stated, methods={"m": embeddings()})
    assert only_board(result, protocol="toy", fingerprints=stated).entered == [result]
    with pytest.raises(InputError, match="no result has the fingerprint of toy"):
        biofw.leaderboard(result, protocol="toy", fingerprints=[*stated, "ids-00000000"])


OWN_FIGURE = """
    def evaluate(self, samples, outcome):
        test, subjects = outcome.fold.test, np.array([int(each.subject[1:]) for each in samples])
        right = subjects[test.gallery[outcome.scores.argmax(axis=1)]] == subjects[test.probes]
        found = mean_of(right, Subjects.of(subjects[test.probes]), lower_is_better=False)
        return Evaluation({"rank1": found}, {"searches": len(right)})
"""
PLUGIN = """
import numpy as np
from biofw.api import *
from biofw.metrics import Subjects, mean_of
class It(Protocol):
    metrics = ["rank1"]
    permits = ("outside-data",)
    def split(self, listing):
        every = np.arange(len(listing.samples))
        return [Fold(every[:0], Block(every[every % 4 > 0], every[::4]))]
"""


@pytest.mark.parametrize("own_code", ["", OWN_FIGURE], ids=["plain", "own code"])
def test_a_result_ranks_without_its_protocols_plugin(site, cli, own_code):
    site.install("theirs", PLUGIN + own_code, "protocol", "theirs")
    Path("m.csv").write_text("id,subject\n" + "".join(f"{s.id},{s.subject}\n" for s in SAMPLES))
    Path("p.yaml").write_text("dataset: {manifest: {path: m.csv}}\nprotocol: theirs")
    Path(embeddings(toys.clusters(40, 4, noise=0.3))["features"]).rename("good.npz")
    embeddings()
    done = site.biofw(
        "run", "p.yaml", "--features", "e.npz", "--features", "good.npz", "--in-process"
    )
    assert done.returncode == 0, done.stderr
    (expected,) = json.loads(site.biofw("leaderboard", "results", "--json").stdout)["boards"]
    (found,) = json.loads(cli("leaderboard", "results", "--json")[1])["boards"]
    for board, recomputed in ((expected, True), (found, False)):
        assert [entry.pop("recomputed") for entry in board["results"]] == [recomputed] * 2
    assert found == expected and found["tests"][0]["significant"]
    status, out, _ = cli("leaderboard", "results", "--html", "page.html")
    assert status == 0 and "not recomputed, since the plugin of the protocol 'theirs'" in out


def without_its_plugin():
    """Save two results of a protocol with code of its own, which is installed nowhere."""
    exec(PLUGIN + OWN_FIGURE, scope := {"__name__": __name__})
    return toys.run_all({"a": A, "b": B}, SAMPLES, scope["It"](), out="out").results


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored["reading"].pop("rule"),
        lambda stored: stored["reading"].update(metrics=[7]),
        lambda stored: stored["figures"].update(counts=[]),
        lambda stored: stored["figures"].update(metrics=[["rank1", []]]),
        lambda stored: stored["figures"]["metrics"][0][1][0]["evidence"].update(influence=None),
    ],
)
def test_damaged_stored_figures_keep_only_their_own_result_off_the_board(damage):
    file = without_its_plugin()[0].folder / "scores.npz"
    damage(stored := npz.read(file))
    with Path("new.npz").open("wb") as stream:
        npz.write(stream, stored)
    Path("new.npz").replace(file)
    found = biofw.leaderboard("out")
    assert [each.method for each in found.boards[0].results] == ["b"]
    assert found.unreadable == [f"{file.parent} is damaged, or was not written by biofw."]


def test_figures_by_condition_that_were_not_stored_are_refused():
    without_its_plugin()
    with pytest.raises(InputError, match="no figures by condition, since the plugin"):
        biofw.leaderboard("out", by=["camera"])
