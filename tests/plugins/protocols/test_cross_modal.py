from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import yaml

import biofw
import toys
from biofw import InputError
from biofw.api import Listing, PairSplit
from biofw.engine.loading import load_experiment
from biofw.metrics import roc
from biofw.reports.plots.sweep_plots import save_sweep_plots
from biofw.settings.bundled import bundled_protocols
from biofw.settings.protocol_file import read_protocol
from modal_toys import views

CCA = {"comparator": {"cca": {"dimension": 4}}}


def protocol(**settings):
    return {"cross-modal": settings}


def split(samples, **settings):
    return biofw.create("protocol", "cross-modal", **settings).split(Listing(samples))


def test_figures_are_the_mean_of_each_probe_modality_against_each_gallery():
    result = toys.run(CCA, views(30, "abc", noise=1), protocol(folds=2), by=["half"])
    (outcome, _), samples = result.outcomes, result.experiment.samples
    tested = [samples[at] for at in outcome.fold.test.probes]
    modalities, subjects = np.array([(s.modality, s.subject) for s in tested]).T
    expected = {"rank1": [], "accuracy@eer": []}
    for probe, gallery in ("ab", "ac", "ba", "bc", "ca", "cb"):
        cell = np.ix_(modalities == probe, modalities == gallery)
        scores, mated = outcome.scores[cell], (subjects[:, None] == subjects)[cell]
        expected["rank1"].append(mated[np.arange(15), scores.argmax(axis=1)].mean())
        expected["accuracy@eer"].append(1 - roc(scores[mated], scores[~mated]).eer)
        for name, values in expected.items():
            found = result.metrics[f"{name}/probe={probe},gallery={gallery}"]
            assert found.folds[0] == pytest.approx(values[-1])
    for name, values in expected.items():
        low, high = result.metrics[name].interval
        assert result.metrics[name].folds[0] == pytest.approx(np.mean(values))
        assert low < result.metrics[name].mean < high
    assert len(result.metrics) == 2 * (1 + 6 + 2)


def test_folds_test_each_subject_once_and_leave_out_unused_modalities():
    samples = views(12, "abc")
    folds = split(samples, folds=3, probes=["a"], gallery=["c"])
    assert sorted(np.concatenate([fold.test.probes for fold in folds])) == list(range(12))
    for fold in folds:
        assert (fold.test.gallery == fold.test.probes + 24).all()
        assert Counter(samples[at].modality for at in fold.train) == {"a": 8, "c": 8}


def test_the_run_and_the_leaderboard_show_a_table_of_galleries_by_probes(cli):
    result = toys.run(CCA, views(30, "abc", noise=1), protocol(folds=2), out="results")
    figure = 100 * result.metrics["rank1/probe=c,gallery=a"].mean
    lines = cli("leaderboard", "results")[1].splitlines()
    header = next(at for at, line in enumerate(lines) if "gallery" in line)
    assert lines[header].split() == ["method", "gallery", "probe", "a", "probe", "b", "probe", "c"]
    assert lines[header + 2].split()[:3] == ["m", "a", "-"]
    assert lines[header + 2].split()[-4] == f"{figure:.2f}"
    assert "accuracy@eer" in "".join(lines[:header])


def with_roles(samples, trained):
    return [replace(s, role="train" if trained(s) else None) for s in samples]


@pytest.mark.parametrize(
    ("samples", "settings", "message"),
    [
        (views(12)[1:], {}, "the subject 's0' is in only one modality, 'b'"),
        (views(12, "a"), {}, "every sample has the modality 'a'"),
        (toys.clusters(), {}, "'0-0' has no modality"),
        (views(12), {"probes": ["A"]}, "'probes' asks for the modality 'A'.* Did you mean 'a'"),
        (views(12), {"probes": ["a"], "gallery": ["a"]}, "are one modality"),
        (views(9), {}, "needs 10 subjects .* there are 9"),
        (views(12), {"supervision": "pairs"}, "own pair lists"),
        (
            with_roles(views(12, "abc")[:-2], lambda s: s.subject in ("s10", "s11")),
            {},
            "the modality 'c' has no training pairs in fold 1",
        ),
    ],
)
def test_data_that_cannot_be_matched_is_refused(samples, settings, message):
    with pytest.raises(InputError, match=message):
        split(samples, **settings)


def test_a_distractor_is_in_every_gallery_when_asked():
    folds = split(views(12)[1:], folds=2, keep_unpaired=True, probes=["a"], gallery=["b"])
    assert all(11 in fold.test.gallery and 11 not in fold.train for fold in folds)


def test_one_image_under_two_modalities_cannot_search_itself():
    copies = {"modalities": {"of": toys.Given(toys.clusters()), "copies": ["x", "y"]}}
    with pytest.raises(InputError, match="both enrolled and a probe"):
        toys.run(CCA, copies, protocol(folds=2))


def test_copies_use_each_listed_pair_in_both_directions():
    pairs = np.array([(at, at + step) for at in range(0, 116, 4) for step in (1, 4)])
    listing = Listing(toys.clusters(), [PairSplit([pairs[:38]], pairs[40:])])
    copies = {"modalities": {"of": toys.Given(listing), "copies": ["x", "y"]}}
    result = toys.run({"comparator": "cosine"}, copies, protocol(supervision="pairs", ranks=[]))
    ids, test = [s.id for s in result.experiment.samples], result.outcomes[0].fold.test
    found = [(ids[a], ids[b]) for a, b in zip(test.probes, test.references, strict=True)]
    assert len(found) == 36 and {("20-0 as x", "20-1 as y"), ("20-1 as x", "20-0 as y")} < {*found}
    assert list(result.metrics) == ["accuracy@eer"]
    with pytest.raises(InputError, match="no gallery to rank"):
        toys.run(CCA, copies, protocol())


def test_a_label_becomes_the_modality():
    def read(**settings):
        given = toys.Given(toys.clusters(2))
        return biofw.create("dataset", "modalities", of=given, **settings).read(None).samples

    found = read(label="camera", only={"image": ["1", "4"]})
    assert [(s.id, s.modality) for s in found[:2]] == [("0-0", "a"), ("0-3", "b")]
    with pytest.raises(InputError, match="no 'pose', only: camera, image, subject"):
        read(label="pose")
    with pytest.raises(InputError, match="the image '5', which no sample has"):
        read(label="camera", only={"image": "5"})


def test_cufs_gives_a_sketch_the_subject_of_its_photo(tmp_path):
    names = {
        "train/photos/f-005-01": "f-005-01",
        "train/sketches/F2-005-01-sz1": "f-005-01",
        "test/photos/f1-005-01": "f1-005-01",
        "test/sketches/f1-005-01-sz1": "f1-005-01",
    }
    for name in names:
        with pytest.raises(InputError, match="there are no pictures in"):
            biofw.create("dataset", "cufs").read(tmp_path)
        toys.save_image(tmp_path / f"{name}.jpg", toys.noise(0))
    samples = biofw.create("dataset", "cufs").read(tmp_path).samples
    assert {s.id.removesuffix(".jpg"): s.subject for s in samples} == names
    assert [(s.modality, s.role) for s in samples[2:]] == [
        ("photo", "gallery"),
        ("sketch", "probe"),
    ]


def test_the_real_cufs_has_88_training_and_100_test_pairs(data):
    (fold,) = load_experiment(read_protocol("cufs-sketch"), data).folds
    assert (len(fold.train), len(fold.test.probes), len(fold.test.gallery)) == (176, 100, 100)


MULTI_PIE = {
    "051": "multi-pie/session01/multiview/{0:03}/01/05_1/{0:03}_01_01_051_07.png",
    "140": "multi-pie/session01/multiview/{0:03}/01/14_0/{0:03}_01_01_140_07.png",
    "080": "multi-pie/{0:03}_01_01_080_07.png",
    None: "multi-pie/{0:03}_02_01_051_07.png",
}
CUFSF = {"photo": "cufsf/photo/{0:05}fa010_930831.png", "sketch": "cufsf/sketch/{0:05}.jpg"}


@pytest.mark.parametrize(
    ("name", "files"), [("multi-pie-cross-pose", MULTI_PIE), ("cufsf-sketch", CUFSF)]
)
def test_the_files_for_licensed_sets_run_on_generated_folders(tmp_path, name, files):
    for number, file in enumerate(files.values()):
        for subject in range(1, 11):
            pixels = toys.noise(subject) // 2 + toys.noise([subject, number + 1]) // 8
            toys.save_image(tmp_path / file.format(subject), pixels)
    content = yaml.safe_load(bundled_protocols()[name].read_text())
    assert "never run on the real data" in content["description"]
    content["protocol"]["cross-modal"].update(test_subjects=3, trials=1)
    run = biofw.run(content, data=tmp_path, jobs=1)
    assert not run.failed, run.failed[0].error
    assert Counter(s.modality for s in run.experiment.samples) == {m: 10 for m in files if m}
    assert run["centred-cosine"].metrics["rank1"].mean == 1


def test_a_sweep_is_plotted_for_the_rank_and_for_verification(tmp_path):
    swept = {"m": {"comparator": {"cca": {"dimension": {"sweep": [1, 4]}}}}}
    plots = save_sweep_plots(toys.run_all(swept, views(12), protocol(folds=2)), tmp_path)
    names = [plot.name.rpartition("-")[0] for plot in plots if plot.is_file()]
    assert names == ["sweep-dimension", "sweep-dimension-at-eer"]


def test_a_model_with_stages_and_a_kernel_for_each_modality_scores_as_its_run_did():
    method = {
        "modalities": {"a": {"transform": {"pca": {"dimension": 3}}}, "b": {}},
        "comparator": {"cmml": {"dimension": 3, "kernels": {"a": "linear"}}},
    }
    samples, rules = views(30, "ab", noise=1), protocol(folds=2)
    result = toys.run(method, samples, rules)
    model = biofw.train(
        {"dataset": toys.Given(samples), "protocol": rules},
        {"m": method},
        "m.npz",
        threshold=0,
        jobs=1,
    )
    outcome, used = result.outcomes[0], result.experiment.samples
    probe = used[outcome.fold.test.probes[0]]
    column, other = next(
        (at, used[each])
        for at, each in enumerate(outcome.fold.test.gallery)
        if used[each].modality != probe.modality
    )
    assert model.verify(probe, other).score == pytest.approx(outcome.scores[0, column], rel=1e-4)
