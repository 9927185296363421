"""No sample is paired with its own content, and no copy of a test sample is trained on."""

from dataclasses import replace

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.api import Comparator, Listing, PairSplit, Sample
from biofw.engine.loading import load_experiment
from biofw.settings.protocol_file import read_protocol

PAIRS_MET = []


class Pairing(Comparator):
    """Notes the distance within every pair that it is trained on."""

    supervision = "pairs"
    threshold = -1.0

    def fit(self, rows, training):
        first, second = rows.features.reshape(len(rows), -1)[training.pairs.T]
        PAIRS_MET.extend(np.abs(first - second).max(axis=1))

    def score_block(self, probes, gallery):
        probes, gallery = (each.reshape(len(each), -1) for each in (probes, gallery))
        return -np.abs(probes[:, None] - gallery).max(axis=2)


def again(sample, **changes):
    return replace(sample, **{"id": f"{sample.id} again", **changes})


def loaded(samples, protocol):
    return load_experiment(
        read_protocol({"dataset": toys.Given(samples), "protocol": protocol}), None
    )


def ids(experiment, positions):
    return set(experiment.samples.column("id")[positions])


def listed_twice(kind, folder):
    """Twelve subjects with three samples, of which the first is listed again as image 4."""
    if kind == "features":
        samples = toys.clusters(12, 3)
        return samples + [again(each, conditions={"image": "4"}) for each in samples[::3]]
    samples = []
    for subject in range(12):
        for image in (1, 2, 3, 4):
            number = image % 3
            name = f"{subject}-{number}.{'bmp' if image == 4 and kind == 'format' else 'png'}"
            file = toys.save_image(folder / name, toys.noise([subject, number]))
            labels = {"image": str(image)}
            samples.append(Sample(f"{subject}-{image}", f"s{subject}", file, conditions=labels))
    return samples


@pytest.mark.parametrize("kind", ["features", "file", "format"])
@pytest.mark.parametrize("supervision", ["pairs", "identities"])
def test_no_test_pair_or_training_pair_joins_a_sample_with_itself(tmp_path, kind, supervision):
    PAIRS_MET.clear()
    stages = {} if kind == "features" else {"descriptor": "pixels"}
    protocol = {"verification": {"folds": 2, "supervision": supervision}}
    result = toys.run({**stages, "comparator": Pairing()}, listed_twice(kind, tmp_path), protocol)
    assert min(PAIRS_MET) > 0 > toys.scores(result).max()
    assert result.counts["identical_test_pairs_left_out"] == 12
    # Each subject has five mated pairs left of six, and as many non-mated ones are kept.
    subjects = result.experiment.samples.codes("subject")
    for fold in result.experiment.folds:
        mated = subjects[fold.test.probes] == subjects[fold.test.references]
        assert np.bincount(mated).tolist() == [30, 30]


@pytest.mark.parametrize("kind", ["features", "file", "format"])
def test_a_method_that_draws_its_own_pairs_meets_no_repeat(tmp_path, kind):
    PAIRS_MET.clear()
    stages = {} if kind == "features" else {"descriptor": "pixels"}
    rules = {"test_subjects": 4, "gallery": {"image": 1}, "probes": {"image": 2}}
    result = toys.run(
        {**stages, "comparator": Pairing()}, listed_twice(kind, tmp_path), {"identification": rules}
    )
    assert len(PAIRS_MET) == 2 * 8 * 3 and min(PAIRS_MET) > 0
    assert result.counts["repeats_left_out_of_training"] == 8


def test_a_model_of_all_the_samples_meets_no_repeat():
    content = {"dataset": toys.Given(listed_twice("features", None)), "protocol": toys.VERIFICATION}
    model = biofw.train(content, {"m": {"comparator": "cosine"}}, "m.npz", fold="all", jobs=1)
    assert model.about.samples == 36


@pytest.mark.parametrize(
    "protocol",
    [
        "all-pairs",
        toys.ONE_SHOT,
        {"open-set": {"gallery": {"image": 1}, "unknown_subjects": 2}},
        {"reidentification": {"probes": {"image": 1}, "exclude_same_camera": False}},
    ],
)
def test_a_search_for_a_samples_own_content_is_refused(protocol):
    with pytest.raises(InputError, match="are the same image, both enrolled and a probe"):
        loaded(listed_twice("features", None), protocol)


def test_a_publishers_list_loses_only_its_identical_pair():
    samples = toys.clusters(4, 2)
    test = np.array([[4, 8], [4, 5], [6, 7], [4, 6], [5, 7], [5, 6]])
    split = PairSplit([np.array([[0, 1], [0, 2]])], test)
    experiment = loaded(Listing([*samples, again(samples[4])], [split]), "verification")
    kept = experiment.samples.column("id")[
        np.c_[tuple(experiment.folds[0].test.positions.values())]
    ]
    assert kept.tolist() == [[samples[each].id for each in pair] for pair in test[1:]]
    assert experiment.findings["identical_test_pairs_left_out"].example == "2-0 with 2-0 again"


def test_a_set_whose_only_mates_are_repeats_is_refused():
    samples = toys.clusters(8, 1)
    with pytest.raises(InputError, match="are identical, and without such pairs"):
        loaded([*samples, *map(again, samples)], toys.VERIFICATION)


def with_roles():
    return [
        replace(each, role="train" if at >= 8 else ("gallery", "probe")[at % 2])
        for at, each in enumerate(toys.clusters(10, 2))
    ]


@pytest.mark.parametrize(("disjoint", "others"), [(True, {"4-0", "4-1"}), (False, set())])
def test_a_copy_of_a_probe_leaves_training_and_takes_its_subject_if_they_must_differ(
    disjoint, others
):
    samples = with_roles()
    copy = again(samples[1], subject="s4", role="train")
    experiment = loaded([*samples, copy], {"identification": {"subject_disjoint": disjoint}})
    assert ids(experiment, experiment.folds[0].train) == {s.id for s in samples[8:]} - others
    finding = experiment.findings["copies_of_test_samples_left_out_of_training"]
    assert (finding.count, finding.example) == (1, "0-1 again, the same as 0-1")


def test_a_training_set_that_is_mostly_the_tests_is_refused():
    samples = with_roles()[:10]
    copies = [again(each, subject=f"other {each.id}", role="train") for each in samples[:8]]
    with pytest.raises(InputError, match="both in training and in the test.*So are 7 more"):
        loaded([*samples, *copies], "identification")


@pytest.mark.parametrize(("box", "lost"), [(None, {"4-0", "4-0 again"}), (np.arange(4.0), set())])
def test_one_picture_of_two_training_subjects_goes_unless_their_boxes_differ(box, lost):
    samples = [*with_roles(), again(with_roles()[8], subject="s5", box=box)]
    experiment = loaded(samples, "identification")
    assert ids(experiment, experiment.folds[0].train) == {s.id for s in samples[8:]} - lost


def test_lfw_with_its_two_pairs_of_identical_files_trains_on_no_test_picture(data, tmp_path):
    twins = {"Ricky_Ray": "Bart_Hendricks", "Raul_Ibanez": "Carlos_Beltran"}
    (images := tmp_path / "lfw" / "lfw").mkdir(parents=True)
    for each in [*(data / "lfw").glob("*.txt"), *(data / "lfw" / "lfw").iterdir()]:
        if each.name not in twins:
            (tmp_path / each.relative_to(data)).symlink_to(each)
    for copy, original in twins.items():
        (images / copy).mkdir()
        (images / copy / f"{copy}_0001.jpg").symlink_to(images / original / f"{original}_0001.jpg")
    experiment = load_experiment(read_protocol("lfw-unrestricted"), tmp_path)
    assert experiment.findings["copies_of_test_samples_left_out_of_training"].count == 2
    for fold in experiment.folds:
        test = experiment.content[np.r_[fold.test.probes, fold.test.references]]
        assert len(test) == 1200 and not np.isin(experiment.content[fold.train], test).any()


def test_what_was_left_out_is_in_the_table_the_json_and_the_stored_result():
    run = toys.run_all({"m": {"comparator": "cosine"}}, listed_twice("features", None), out="out")
    stored = biofw.load(run["m"].folder)
    assert stored.to_json() == run.to_json()["results"][0]
    example = stored.to_json()["examples"]["identical_test_pairs_left_out"]
    assert f"Identical test pairs left out: 12, such as {example}." in repr(run)
