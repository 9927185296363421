from dataclasses import replace

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.engine.loading import load_experiment
from biofw.results.gathering import load_one
from biofw.settings.describe import describe
from biofw.settings.protocol_file import read_protocol

PCA = {"transform": {"pca": {"dimension": 1}}, "comparator": "euclidean"}


def numbered(**options):
    return [replace(each, subject=each.subject[1:]) for each in toys.clusters(**options)]


TEST, TRAINING = numbered(subjects=12), numbered(subjects=20, seed=1)


def file(training=TRAINING, test=TEST, protocol=toys.ONE_SHOT, method=PCA):
    sets = {"dataset": toys.Given(test), "train_on": toys.Given(training)}
    return {"name": "toy", **sets, "protocol": protocol, "methods": {"m": method}}


def experiment(**parts):
    return load_experiment(read_protocol(file(**parts)), None)


def test_a_method_learns_from_the_other_set_although_the_two_share_ids_and_subjects():
    result = biofw.run(file(), jobs=1)["m"]
    x = np.array([each.features for each in TRAINING])
    axis = np.linalg.svd(x - x.mean(axis=0))[2][0]
    along = np.array([each.features @ axis for each in TEST]).reshape(12, 4)
    expected = -abs(along[:, 1:].reshape(-1, 1) - along[:, 0])
    np.testing.assert_allclose(result.outcomes[0].scores, expected, atol=1e-4)
    samples = result.experiment.samples
    assert (len({s.id for s in samples}), len({s.subject for s in samples})) == (128, 32)


@pytest.mark.parametrize(
    "protocol",
    [toys.VERIFICATION, {"reidentification": {"test_subjects": 4, "trials": 2}}],
)
def test_any_protocol_keeps_its_tests_and_loses_its_own_training(protocol):
    both = experiment(protocol=protocol)
    alone = load_experiment(
        read_protocol({"dataset": toys.Given(TEST), "protocol": protocol}), None
    )
    for fold, plain in zip(both.folds, alone.folds, strict=True):
        assert [both.samples[at].id for at in fold.train] == [f"train_on:{s.id}" for s in TRAINING]
        for name, positions in fold.test.positions.items():
            expected = [alone.samples[at].id for at in plain.test.positions[name]]
            assert [both.samples[at].id for at in positions] == expected


def test_verification_draws_its_training_pairs_from_the_other_set():
    method = {"comparator": {"pcca": {"dimension": 4}}}
    result = biofw.run(file(protocol={"verification": {"folds": 2}}, method=method), jobs=1)["m"]
    subjects = np.array([each.subject for each in result.experiment.samples])
    first, second = subjects[result.experiment.folds[0].train_pairs].T
    assert (len(first), np.sum(first == second)) == (72, 36)
    assert all(name.startswith("train_on:") for name in [*first, *second])
    assert result.metrics["accuracy"].interval[0] > 0.5


def test_the_fingerprint_covers_the_training_sets_content_and_labels():
    content = [replace(TRAINING[0], features=TRAINING[0].features + 1), *TRAINING[1:]]
    labels = [replace(TRAINING[0], subject="1"), *TRAINING[1:]]
    sets = TRAINING, content, labels, TRAINING[1:]
    assert len({experiment(training=each).fingerprint for each in sets}) == 4


def test_a_stored_result_opens_whole_and_names_both_sets(tmp_path):
    written = tmp_path / "two.yaml"
    written.write_text(
        "dataset: {synthetic-faces: {subjects: 4, images: 2}}\n"
        "train_on: {synthetic-faces: {subjects: 3, images: 2, seed: 1}}\n"
        "protocol: {identification: {gallery: {image: 1}}}\n"
    )
    result = biofw.run(written, methods={"m": toys.PIXELS}, out=tmp_path / "out", jobs=1)["m"]
    again = load_one(result.folder)
    assert again.experiment.fingerprint == result.experiment.fingerprint
    assert again.metrics["rank1"].mean == result.metrics["rank1"].mean
    assert len(again.experiment.folds[0].train) == 6
    named = {"synthetic-faces": {"subjects": 3, "images": 2, "seed": 1}}
    assert again.experiment.train_on == describe(str(written))[0]["settings"]["train_on"] == named


def with_points(samples, count):
    return [replace(each, landmarks=np.zeros((count, 2))) for each in samples]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {"training": [replace(TEST[5], id="copy")]},
            "train_on:copy and 1-1 are the same image, both in training and in the test",
        ),
        ({"training": numbered(dimension=3)}, r"'train_on' has features of shape \(3,\)"),
        (
            {"training": [replace(TRAINING[0], features=None, pixels=toys.noise(0))]},
            "'train_on' has images",
        ),
        (
            {"training": with_points(TRAINING, 5), "test": with_points(TEST, 10)},
            "different landmarks: 5 and 10 points",
        ),
        ({"test": [replace(TEST[0], subject="train_on:0"), *TEST[1:]]}, "Rename '0-0'"),
        (
            {"training": TRAINING[::4], "protocol": toys.VERIFICATION},
            "needs several subjects, some with several samples",
        ),
    ],
)
def test_sets_that_do_not_go_together_are_refused(parts, message):
    with pytest.raises(InputError, match=message):
        experiment(**parts)


def test_one_folders_subjects_cannot_pass_for_other_people(tmp_path):
    toys.orl_folder(tmp_path)
    reader = {"subfolder": "orl", "pattern": "s{subject}/{image}"}
    content = {
        "dataset": {"pattern": {**reader, "only": {"image": [1, 2]}}},
        "train_on": {"pattern": {**reader, "only": {"image": 3}}},
        "protocol": toys.ONE_SHOT,
    }
    with pytest.raises(InputError, match="the same subjects from the same folder: '1', '2'"):
        load_experiment(read_protocol(content), tmp_path)


def test_shared_names_are_refused_and_shared_numbers_are_counted():
    assert (
        experiment().findings["subject_numbers_in_both_sets_taken_for_different_people"].count == 12
    )
    with pytest.raises(InputError, match="both have subjects named 's0', 's1'.*'prefix'"):
        experiment(training=toys.clusters(subjects=2, seed=1), test=toys.clusters())


def test_a_prefix_tells_two_sets_people_apart(tmp_path):
    toys.orl_folder(tmp_path)
    for number in (1, 2):
        toys.save_image(tmp_path / "other" / "s1" / f"{number}.png", toys.noise(90 + number))
    content = {
        "dataset": {"folders": {"subfolder": "orl"}},
        "train_on": {"folders": {"subfolder": "other", "prefix": "lab-"}},
        "protocol": toys.ONE_SHOT,
    }
    loaded = load_experiment(read_protocol(content), tmp_path)
    assert {each.subject for each in loaded.samples[loaded.folds[0].train]} == {"train_on:lab-s1"}
