"""Embeddings that belong to a method."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import biofw
from biofw.api import InputError, Listing, PairSplit
from tests import toys

SAMPLES = toys.clusters(24, 4, noise=1, dimension=12)
NAMES = [replace(sample, features=None) for sample in SAMPLES]
PERMITS = {"verification": {"folds": 2, "permits": "outside-data"}}


def saved(name, samples=SAMPLES, save=np.savez):
    order = np.random.default_rng(1).permutation(len(samples))
    ids, rows = zip(*((samples[at].id, samples[at].features) for at in order), strict=True)
    save(name, ids=np.array(ids), features=np.array(rows))
    return name


def cosine(file, **more):
    return {"features": file, "comparator": "cosine", **more}


def brute_force(result, samples):
    rows = {sample.id: sample.features / np.linalg.norm(sample.features) for sample in samples}
    units = np.array([rows[name] for name in result.experiment.samples.column("id")])
    sides = (fold.test.sides for fold in result.experiment.folds)
    return np.concatenate([(units[one] * units[other]).sum(-1).ravel() for one, other in sides])


@pytest.mark.parametrize("protocol", [PERMITS, toys.ONE_SHOT, "all-pairs", "reidentification"])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_each_method_scores_its_own_file(protocol, save):
    other = toys.clusters(24, 4, dimension=5, seed=3)
    protocol = {protocol: {"test_subjects": 12}} if protocol == "reidentification" else protocol
    methods = {"a": cosine(saved("a.npz", save=save)), "b": cosine(saved("b.npz", other, save))}
    run = toys.run_all(methods, NAMES, protocol)
    for name, samples in (("a", SAMPLES), ("b", other)):
        assert toys.scores(run[name]) == pytest.approx(brute_force(run[name], samples), abs=1e-6)
        assert (run[name].uses.supplied, run[name].uses.outside_data) == ("features", True)
    assert len(biofw.leaderboard(*run.results).boards) == 1


def test_the_board_says_how_to_rank_what_counts_as_outside_data():
    (board,) = biofw.leaderboard(toys.run(cosine(saved("a.npz")), NAMES, toys.ONE_SHOT)).boards
    assert len(board.apart) == 1 and "give the protocol 'permits: outside-data'" in board.notes[-1]


def test_a_learner_after_them_gives_what_it_does_on_a_datasets_features():
    learner = {"transform": {"pca": {"dimension": 6}}, "comparator": "euclidean"}
    protocol = {"identification": {"test_subjects": 10, "enrol": 1}}
    own = toys.run({"features": saved("a.npz"), "pretrained": False, **learner}, NAMES, protocol)
    assert toys.scores(own) == pytest.approx(
        toys.scores(toys.run(learner, SAMPLES, protocol)), 1e-4
    )
    assert not own.beyond_protocol


def test_a_file_that_is_saved_again_is_not_answered_from_the_cache():
    toys.run(cosine(saved("a.npz")), NAMES, PERMITS)
    result = toys.run(cosine(saved("a.npz", new := toys.clusters(24, 4, seed=5))), NAMES, PERMITS)
    assert toys.scores(result) == pytest.approx(brute_force(result, new), abs=1e-6)


def test_pictures_and_two_files_can_be_fused():
    pictures = [replace(each, pixels=toys.noise(at)) for at, each in enumerate(NAMES)]
    parts = [cosine(saved("a.npz")), cosine(saved("b.npz", toys.clusters(24, 4, 1, 12, seed=3)))]
    methods = {
        "a": parts[0],
        "two": {"comparator": {"fusion": {"methods": dict(zip("ab", parts, strict=True))}}},
        "three": {
            "comparator": {
                "fusion": {"methods": dict(zip("abc", [*parts, toys.PIXELS], strict=True))}
            }
        },
    }
    run = toys.run_all(methods, pictures, PERMITS)
    assert run["two"].metrics["auc"].mean > run["a"].metrics["auc"].mean
    assert run["three"].metrics["auc"].mean > run["a"].metrics["auc"].mean
    assert [run[name].experiment.digests is None for name in methods] == [True, True, False]
    assert len(biofw.leaderboard(*run.results).boards) == 1


def test_the_images_need_not_be_on_disk_until_a_method_reads_them():
    absent = [replace(sample, file=Path(f"{sample.id}.png")) for sample in NAMES]
    assert toys.run(cosine(saved("a.npz")), absent, PERMITS).metrics["auc"].mean > 0.8
    with pytest.raises(InputError, match=r"cannot read the image 0-0\.png"):
        toys.run(toys.PIXELS, absent, PERMITS)
    with pytest.raises(InputError, match="'m' reads the samples, and toy has only their names"):
        toys.run(toys.PIXELS, NAMES, PERMITS)


def test_only_a_method_that_trains_needs_rows_for_the_training_samples():
    roles = ["train"] * 48 + ["probe", "gallery"] * 24
    samples = [replace(sample, role=role) for sample, role in zip(NAMES, roles, strict=True)]
    result = toys.run(cosine(file := saved("a.npz", SAMPLES[48:])), samples, "reidentification")
    tested = [replace(sample, features=np.ones(12)) for sample in SAMPLES[:48]] + SAMPLES[48:]
    assert toys.scores(result) == pytest.approx(brute_force(result, tested), abs=1e-6)
    with pytest.raises(InputError, match="lacks 48 of the 96 ids, such as '0-0'"):
        toys.run(cosine(file, transform="pca"), samples, "reidentification")


def test_one_file_holds_the_set_to_train_on_too():
    def scores(prefix):
        training = [
            replace(each, id=f"{prefix}{each.id}", subject=f"t{each.subject}")
            for each in toys.clusters(24, 4, dimension=12, seed=9)
        ]
        bare = [
            replace(each, id=each.id.removeprefix("train_on:"), features=None) for each in training
        ]
        file = {
            "dataset": toys.Given(NAMES),
            "train_on": toys.Given(bare),
            "protocol": toys.ONE_SHOT,
        }
        method = cosine(saved("a.npz", SAMPLES + training * bool(prefix)), transform="pca")
        return toys.scores(biofw.run(file, {"m": method}, jobs=1)["m"])

    assert scores("t") == pytest.approx(scores("train_on:"), abs=1e-5)
    with pytest.raises(InputError, match="may be of 'dataset' or of 'train_on'. Put 'train_on:'"):
        scores("")


@pytest.mark.parametrize("row", [np.nan, 0])
def test_a_row_on_which_the_model_failed_is_counted(row):
    samples = [replace(SAMPLES[0], features=np.full(12, row, np.float32)), *SAMPLES[1:]]
    result = toys.run(cosine(saved("a.npz", samples)), NAMES, "all-pairs")
    assert result.counts["failed_comparisons"] == 95
    assert result.failed_samples["0-0"].startswith("a.npz: its features are")


def listed(*pairs):
    test = np.array([*pairs, [4, 5], [8, 9], [4, 8], [5, 12]])
    return Listing(NAMES, [PairSplit([test + 16, test + 32], test)])


def test_a_mated_pair_with_one_row_is_a_repeat_and_a_non_mated_one_is_an_error_of_the_model():
    same = [replace(sample, features=SAMPLES[0].features) for sample in SAMPLES]
    pairs = listed([0, 1], [0, 6])
    repeated = toys.run(cosine(saved("a.npz", same[:2] + SAMPLES[2:])), pairs, "verification")
    assert repeated.counts["mated_test_pairs_with_equal_embeddings"] == 1
    assert repeated.counts["comparisons"] == 6
    Path("0-0").write_text("one picture")
    Path("0-1").write_text("one picture")
    on_disk = replace(pairs, samples=[replace(each, file=Path(each.id)) for each in NAMES])
    confirmed = toys.run(cosine("a.npz"), on_disk, "verification")
    assert confirmed.counts["identical_test_pairs_left_out"] == 1
    assert confirmed.counts["comparisons"] == 5
    with pytest.raises(
        InputError, match="2 of the 4 mated test pairs compare a picture with itself"
    ):
        toys.run(
            cosine(saved("c.npz", same[:3] + SAMPLES[3:])), listed([0, 1], [0, 2]), "verification"
        )
    samples = [*SAMPLES[:6], same[6], *SAMPLES[7:]]
    collapsed = toys.run(cosine(saved("b.npz", samples)), pairs, "verification")
    assert collapsed.counts["comparisons"] == 6 and toys.scores(collapsed)[1] == pytest.approx(1)


def test_a_test_samples_row_under_another_name_is_kept_out_of_training():
    samples = [*SAMPLES[:20], replace(SAMPLES[20], features=SAMPLES[4].features), *SAMPLES[21:]]
    result = toys.run(cosine(saved("a.npz", samples)), listed([0, 1], [0, 6]), "verification")
    trained = result.experiment.samples.column("id")[result.experiment.folds[0].train]
    assert "5-0" not in trained and result.counts["comparisons"] == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"probes": {"image": [1, 2]}}, "0-0 is both enrolled and a probe"),
        ({"train": {"image": [1, 2]}, "subject_disjoint": False}, "both in training and in the"),
    ],
)
def test_one_sample_in_two_parts_is_refused_though_none_is_read(settings, message):
    protocol = {"identification": {"gallery": {"image": 1}, "probes": {"image": 2}, **settings}}
    with pytest.raises(InputError, match=message):
        toys.run(cosine(saved("a.npz")), NAMES, protocol)


def copied_into_training(changed):
    """The samples as a test, and as a training set under other names with each row `changed`."""
    test = [replace(each, role="gallery" if at % 4 else "probe") for at, each in enumerate(SAMPLES)]
    train = [
        replace(each, id=f"t{each.id}", subject=f"t{each.subject}", role="train")
        for each in SAMPLES
    ]
    samples = [replace(each, features=changed(at, each)) for at, each in enumerate(train + test)]
    method = cosine(saved("a.npz", samples), transform="fisher")
    return toys.run(method, [replace(each, features=None) for each in samples], "reidentification")


def test_a_training_set_that_is_the_test_under_other_names_is_refused():
    message = r"equal rows in \S*a\.npz, t.* both in training and in the test .* 95 more"
    with pytest.raises(InputError, match=message):
        copied_into_training(lambda at, each: each.features)


def test_a_row_that_many_subjects_share_takes_no_other_sample_out_of_training():
    def changed(at, each):
        return SAMPLES[0].features if at % 4 == 1 else each.features + 1 + (at < 96)

    result = copied_into_training(changed)
    assert result.experiment.folds[0].train.tolist() == [at for at in range(96) if at % 4 != 1]
    assert result.counts["copies_of_test_samples_left_out_of_training"] == 24


def test_a_probe_with_its_mates_row_is_refused_with_the_files_name():
    samples = [SAMPLES[0], replace(SAMPLES[1], features=SAMPLES[0].features), *SAMPLES[2:]]
    with pytest.raises(InputError, match=r"equal rows in \S*a\.npz, 0-0 and 0-1 are the same"):
        toys.run(cosine(saved("a.npz", samples)), NAMES, toys.ONE_SHOT)


def test_equal_codes_of_one_subject_are_no_repeats():
    codes = [replace(each, features=np.eye(24)[at // 4]) for at, each in enumerate(SAMPLES)]
    assert toys.run(cosine(saved("a.npz", codes)), NAMES, toys.ONE_SHOT).metrics["rank1"].mean == 1


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_codes_are_not_scored_by_cosine_unasked(save):
    codes = [replace(each, features=np.packbits(each.features > 0)) for each in SAMPLES]
    file = {"dataset": toys.Given(NAMES), "protocol": "all-pairs"}
    with pytest.raises(InputError, match=r"a\.npz are uint8 and may be binary codes"):
        biofw.run(file, features=saved("a.npz", codes, save), jobs=1)


def test_a_long_code_is_not_found_by_its_own_copy():
    bits = np.random.default_rng(0).random((len(SAMPLES), 4096)) < 0.5
    bits[1] = bits[0]
    codes = [replace(each, features=row) for each, row in zip(SAMPLES, bits, strict=True)]
    with pytest.raises(InputError, match="0-0 and 0-1 are the same"):
        toys.run(cosine(saved("a.npz", codes)), NAMES, toys.ONE_SHOT)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (cosine("a.npz", descriptor="pixels"), "take the place of an 'aligner' and a 'descriptor'"),
        ({"pretrained": False, "comparator": "cosine"}, "'pretrained' is said of 'features'"),
        (cosine("none.npz"), "none.npz does not exist"),
        (cosine("a.npy"), "does not say which row is which sample"),
        (
            cosine(
                "a.npz", comparator={"fusion": {"methods": dict.fromkeys("ab", cosine("a.npz"))}}
            ),
            "cannot follow a.npz",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(method, message):
    saved("a.npz")
    np.save("a.npy", np.ones((96, 3)))
    with pytest.raises(InputError, match=message):
        toys.run(method, NAMES, PERMITS)


@pytest.fixture
def file():
    Path("people.csv").write_text("id,subject\n" + "".join(f"{s.id},{s.subject}\n" for s in NAMES))
    content = {"dataset": {"manifest": {"path": "people.csv"}}, "protocol": PERMITS}
    Path("mine.yaml").write_text(json.dumps(content))
    return "mine.yaml"


def test_each_file_on_the_command_line_is_a_method(cli, file):
    saved("b.npz", toys.clusters(24, 4, noise=3))
    arguments = "--features", saved("a.npz"), "--features", "b.npz"
    status, out, _ = cli("run", file, *arguments, "--jobs", 1)
    assert status == 0 and "a, b: computed elsewhere" in out
    (board,) = json.loads(cli("leaderboard", "results", "--json")[1])["boards"]
    assert [(each["method"], each["uses"]["supplied"]) for each in board["results"]] == [
        ("a", "features"),
        ("b", "features"),
    ]
    assert board["tests"][0]["significant"]


def test_a_preview_of_names_alone_does_not_ask_for_the_features_that_it_has(cli, file):
    Path("m.yaml").write_text(json.dumps(cosine(saved("a.npz"))))
    status, _, error = cli("preview", file, "--method", "m.yaml")
    assert status == 2 and "this command reads the samples" in error and "'features'" not in error


def test_two_files_with_one_stem_are_refused(cli, file):
    Path("new").mkdir()
    status, _, error = cli(
        "run", file, "--features", saved("a.npz"), "--features", saved("new/a.npz")
    )
    assert status == 2 and "would both be the method 'a'. Rename one" in error


def test_a_missing_id_is_named_with_its_line(cli, file):
    status, _, error = cli("run", file, "--features", saved("a.npz", SAMPLES[:5] + SAMPLES[6:]))
    assert status == 2 and "such as '1-1' (" in error and "people.csv, line 7)" in error


def test_a_model_trained_after_them_takes_features(file):
    method = {"m": cosine(saved("a.npz"), transform={"pca": {"dimension": 12}})}
    model = biofw.train(file, method, "m.biofw", jobs=1)
    assert model.about.takes == "features" and model.about.uses["outside_data"]
    assert model.about.files == []


def test_the_model_is_the_one_that_the_run_tests():
    method = {"features": saved("a.npz"), "comparator": {"pcca": {"dimension": 4}}}
    protocol = {"identification": {"test_subjects": 10, "enrol": 1}}
    (outcome,) = toys.run(method, NAMES, protocol).outcomes
    file = {"dataset": toys.Given(NAMES), "protocol": protocol}
    model = biofw.train(file, {"m": method}, "m.biofw", jobs=1)
    probe, enrolled = (SAMPLES[side.flat[0]] for side in outcome.fold.test.sides)
    assert model.verify(probe, enrolled).score == pytest.approx(outcome.scores[0, 0], 1e-4)


@pytest.mark.parametrize("fold", [1, "all"])
def test_a_model_is_trained_on_codes_that_are_equal(fold):
    codes = [replace(each, features=np.sign(each.features[:3]).astype("i1")) for each in SAMPLES]
    file = {"dataset": toys.Given(NAMES), "protocol": PERMITS}
    model = biofw.train(file, {"m": cosine(saved("a.npz", codes))}, "m.biofw", jobs=1, fold=fold)
    assert model.about.samples == {1: 48, "all": 96}[fold]
