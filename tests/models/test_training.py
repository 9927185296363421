import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import biofw
import tiny_onnx
import toys
from biofw import InputError
from biofw.api import Comparator
from biofw.storage import npz

SAMPLES = toys.clusters()
HISTOGRAMS = [replace(each, features=np.abs(each.features)) for each in SAMPLES]
IDENTITIES = {"verification": {"folds": 2, "supervision": "identities"}}
SEARCH = {"identification": {"gallery": {"image": 1}, "test_subjects": 10}}
EUCLIDEAN = {"comparator": "euclidean"}
FISHER = {"transform": "fisher", "comparator": "cosine"}
LEVELS = {"mean": 0, "std": 255}
KERNEL_PCCA = {"comparator": {"pcca": {"kernel": "rbf-chi2", "dimension": 4, "steps": 3}}}


def train(method, samples=SAMPLES, protocol=IDENTITIES, out="model", **options):
    dataset = toys.Given(samples) if isinstance(samples, list) else samples
    file = {"name": "toy", "dataset": dataset, "protocol": protocol}
    return biofw.train(file, {"m": method}, out, jobs=1, **options)


@pytest.mark.parametrize(
    ("method", "source"),
    [(EUCLIDEAN, "training"), (FISHER, "held-out"), (KERNEL_PCCA, "held-out")],
)
def test_a_model_has_the_scores_of_its_fold_in_a_run(method, source):
    result = toys.run(method, HISTOGRAMS, IDENTITIES, cache=False)
    model, outcome = train(method, HISTOGRAMS, fold=2), result.outcomes[1]
    assert model.about.threshold_from == source
    samples, test = result.experiment.samples, outcome.fold.test
    pairs = list(zip(test.probes, test.references, strict=True))[::30]
    scores = [model.verify(samples[i], samples[j]).score for i, j in pairs]
    assert scores == pytest.approx(outcome.scores[::30], abs=1e-4)


def test_a_saved_model_gives_the_same_scores_in_a_new_process(tmp_path):
    tiny_onnx.save(network := tmp_path / "private" / "tiny.onnx")
    method = {
        "descriptor": [{"onnx": {"model": network, **LEVELS}}, {"lbp": {"grid": [2, 2]}}],
        "transform": {"pca": {"dimension": 20}},
        "comparator": {"pcca": {"kernel": "linear", "steps": 3}},
    }
    model = train(method, toys.FACES)
    files = [toys.save_image(tmp_path / "g" / f"{at}.png", toys.noise(at)) for at in range(4)]
    here = model.identify(files[0], tmp_path / "g").to_json()["candidates"]
    shutil.rmtree(network.parent)
    shutil.rmtree(tmp_path / "cache")
    command = ["-m", "biofw", "identify", "model", files[0], "--gallery", tmp_path / "g", "--json"]
    there = json.loads(subprocess.check_output([sys.executable, *command]))["candidates"]
    assert there == here and len({each["score"] for each in here}) == 4
    assert model.about.files == ["tiny.onnx"]
    assert b"private" not in Path("model").read_bytes()


def test_a_named_folder_is_held_whole_and_unpacked_only_while_in_use(tmp_path):
    tiny_onnx.save(tmp_path / "net" / "m.onnx", save_as_external_data=True, location="m.data")
    train({"descriptor": {"onnx": {"model": "net", **LEVELS}}, "comparator": "cosine"}, toys.FACES)
    shutil.rmtree(tmp_path / "net")
    model, image = biofw.load_model("model"), toys.save_image(tmp_path / "a.png", toys.noise(0))
    assert model.verify(image, image).score == pytest.approx(1)
    unpacked = model.method.descriptor[0].model
    del model
    assert not unpacked.exists()


def test_files_past_the_limit_are_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr("biofw.models.contents.MAX_FILE_BYTES", 100)
    tiny_onnx.save(tmp_path / "m.onnx")
    with pytest.raises(InputError, match="past the limit of 100 bytes"):
        train({"descriptor": {"onnx": {"model": "m.onnx", **LEVELS}}, "comparator": "cosine"}, [])


def test_the_test_samples_do_not_move_the_threshold():
    model = train(FISHER, protocol=SEARCH)
    result = toys.run(FISHER, SAMPLES, SEARCH)
    names = {result.experiment.samples[at].id for at in result.outcomes[0].fold.train}
    moved = [s if s.id in names else replace(s, features=9 + s.features) for s in SAMPLES]
    assert train(FISHER, moved, SEARCH, "other").about.threshold == model.about.threshold


def test_a_given_threshold_holds_nothing_out():
    given = train(FISHER, protocol=SEARCH, threshold=0.25).about
    assert (given.held_out, given.threshold, given.threshold_from) == (0, 0.25, "user")


@pytest.mark.parametrize("pretrained", [False, True])
def test_a_model_records_the_outside_data_that_a_run_does(pretrained):
    np.save("v.npy", [each.features for each in SAMPLES])
    Path("m.csv").write_text("id,subject\n" + "".join(f"{s.id},{s.subject}\n" for s in SAMPLES))
    dataset = {"manifest": {"path": "m.csv", "features": "v.npy", "pretrained": pretrained}}
    assert train(EUCLIDEAN, dataset).about.uses["outside_data"] is pretrained


def test_a_model_asks_only_for_the_annotations_that_it_cannot_do_without():
    cropped = {"descriptor": "pixels", "comparator": "cosine"}
    crop = {"box-crop": {"size": [16, 16]}}
    assert train({"aligner": crop, **cropped}, toys.FACES).needs == ("box",)
    model = train({"aligner": ["default-box", crop], **cropped}, toys.FACES, out="boxed")
    image = toys.save_image(Path("a.png"), toys.noise(0))
    assert model.needs == () and model.verify(image, image).score == pytest.approx(1)
    rules = {"reidentification": {"test_subjects": 10}}
    model = train({"comparator": "xqda"}, protocol=rules, out="xqda")
    bare = [replace(each, camera=None) for each in SAMPLES[:2]]
    assert model.verify(*bare).score == model.verify(*SAMPLES[:2]).score


def test_supplied_zeros_are_a_failure_and_never_a_match():
    zeros = replace(SAMPLES[0], features=np.zeros(8, np.float32))
    assert train(EUCLIDEAN).verify(zeros, zeros).decision == "failed"


def test_without_training_pairs_there_is_no_threshold_until_all_samples_are_used(caplog):
    model = train(EUCLIDEAN, protocol=toys.ONE_SHOT)
    assert "--fold all" in caplog.text
    assert model.verify(*SAMPLES[:2]).decision == "no-threshold"
    assert model.verify(*SAMPLES[:2], threshold=-99).decision == "match"
    whole = train(EUCLIDEAN, protocol=toys.ONE_SHOT, out="whole", fold="all")
    assert whole.about.samples == 120
    assert [whole.verify(SAMPLES[0], SAMPLES[at]).decision for at in (0, 5)] == [
        "match",
        "non-match",
    ]


def test_all_folds_of_a_pairs_protocol_train_together():
    model = train(KERNEL_PCCA, HISTOGRAMS, toys.VERIFICATION, fold="all")
    assert len(model.method.comparator.support_) == 120


def test_an_existing_file_is_kept_unless_forced_and_a_failure_leaves_it(tmp_path):
    Path("model").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        train(EUCLIDEAN)
    with pytest.raises(InputError, match="'m' failed.*negative value"):
        train({"transform": "sqrt", **FISHER, "comparator": "kernel-distance"}, force=True)
    assert Path("model").read_text() == "mine"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["cache", "model"]
    assert train(EUCLIDEAN, force=True).about.method == biofw.load_model("model").about.method


class Unpackaged(Comparator):
    def score_block(self, probes, gallery):
        return probes @ gallery.T


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (Unpackaged(), {}, "not an installed plugin"),
        ({"transform": "sqrt"}, {}, "needs a 'comparator'"),
        (EUCLIDEAN, {"fold": 3}, "from 1 to 2"),
        (EUCLIDEAN, {"fold": 0}, "from 1 to 2"),
        (EUCLIDEAN, {"threshold": float("nan")}, "finite number"),
        (EUCLIDEAN, {"fmr": 1}, "a fraction between 0 and 1"),
        (EUCLIDEAN, {"fmr": 0.01, "threshold": 1}, "not both"),
        (EUCLIDEAN, {"out": "."}, "is a folder"),
    ],
)
def test_wrong_input_gets_the_fix(method, options, message):
    with pytest.raises(InputError, match=message):
        train(method, **options)


SEARCHES = """
import biofw
from biofw.api import Comparator
class It(Comparator):
    supervision = "pairs"
    threshold = -1.0
    def fit(self, rows, training):
        from biofw.settings.document import Place
        from biofw.components.resolving import resolve_method
        chosen = {"descriptor": "pixels", "comparator": {"pcca": {"kernel": "linear", "steps": 1}}}
        self.NAME = resolve_method(chosen, Place()).build()
        self.NAME.fit(rows, training)
    def embed(self, rows):
        return self.NAME.embed(rows)
    def score_block(self, probes, gallery):
        return self.NAME.score_block(probes, gallery)
"""


@pytest.mark.parametrize("name", ["chosen_", "chosen"])
def test_a_method_in_learned_state_is_saved_and_state_that_would_be_lost_is_refused(
    site, tmp_path, cli, name
):
    site.install("searches", SEARCHES.replace("NAME", name), "comparator", "search")
    Path("m.yaml").write_text("comparator: search")
    data = toys.orl_folder(tmp_path / "data", subjects=40, images=10)
    options = ["--method", "m.yaml", "--data", data, "--jobs", 1, "--out", "model"]
    options += ["--threshold=-1"]
    done = site.biofw("train", "orl-identification", *options)
    if name == "chosen":
        assert done.returncode == 1 and "end in an underscore" in done.stderr
        assert not Path("model").exists()
        return
    arguments = ["verify", "model", data / "orl/s1/6.pgm", data / "orl/s1/7.pgm"]
    assert site.biofw(*arguments).stdout.startswith("Match")
    assert "no comparator is named 'search'" in cli(*arguments)[2]


def rewritten(change):
    stored = npz.read(Path("model"))
    change(stored)
    with Path("model").open("wb") as stream:
        npz.write(stream, stored)


def compressed():
    with zipfile.ZipFile("model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tree.npy", bytes(100_000))


def pickled():
    with Path("model").open("wb") as stream:
        np.savez(stream, tree=np.array([{}], object))


def learning(**state):
    return lambda stored: stored["method"]["state"][-1].update(state)


def rows(features):
    return {"biofw:stored": "rows", "labels": {}, "features": features}


def escaping(stored):
    stored["files"] = {"../escaped": np.zeros(1, np.uint8)}
    stored["method"] = {"biofw:stored": "file", "name": "0/x", "folder": False}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: Path("model").write_bytes(Path("model").read_bytes()[:-40]), "not a whole model"),
        (lambda: Path("model").write_text("name: x"), "not a whole model"),
        (compressed, "not a whole model"),
        (pickled, "not a whole model"),
        (Path("model").unlink, "cannot read the model"),
        (lambda: rewritten(lambda stored: stored.update(format=2)), "format 2.*Upgrade"),
        (lambda: rewritten(lambda stored: stored["about"].pop("threshold")), "damaged"),
        (lambda: rewritten(lambda stored: stored["method"]["state"].pop()), "damaged"),
        (lambda: rewritten(escaping), "damaged"),
        (lambda: rewritten(lambda stored: stored.update(format=np.ones(2))), "not a whole model"),
        (lambda: rewritten(lambda stored: stored["about"].update(threshold=True)), "damaged"),
        (lambda: rewritten(learning(threshold=9)), "damaged"),
        (lambda: rewritten(learning(x_={"biofw:stored": "path", "path": "."})), "damaged"),
        (lambda: rewritten(learning(x_=rows(np.zeros((10**6, 0))))), "damaged"),
        (lambda: rewritten(learning(x_=rows(np.array([[np.nan]])))), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(damage, message):
    train(EUCLIDEAN)
    damage()
    with pytest.raises(InputError, match=message):
        biofw.load_model("model")


@pytest.mark.parametrize("chosen", [-1, 2, None])
def test_a_search_must_have_chosen_one_of_its_candidates(chosen):
    train({"comparator": {"search": ["cosine", "euclidean"]}})
    rewritten(lambda stored: stored["method"]["state"][0].update(chosen_=chosen))
    with pytest.raises(InputError, match="damaged"):
        biofw.load_model("model")


def test_another_version_of_a_plugin_is_a_warning(caplog):
    train(EUCLIDEAN)
    assert not caplog.text
    rewritten(lambda stored: stored["about"]["versions"].update(biofw="0.0.1"))
    biofw.load_model("model")
    assert "trained with biofw 0.0.1" in caplog.text


def test_a_model_of_format_1_still_opens():
    """The file is never regenerated. It is KERNEL_PCCA, trained on HISTOGRAMS."""
    model = biofw.load_model(Path(__file__).parent / "stored" / "format-1.npz")
    pcca, (first, second) = model.method.comparator, HISTOGRAMS[:2]
    x, support = np.array([first.features, second.features])[:, None], pcca.support_.features
    embedded = np.exp(-((x - support) ** 2 / (x + support)).sum(axis=2)) @ pcca.weights_
    expected = -np.sum((embedded[0] - embedded[1]) ** 2)
    assert model.verify(first, second).score == pytest.approx(expected, rel=1e-3)
    assert (len(support), model.about.threshold) == (60, -1)
    assert model.identify(first, HISTOGRAMS[1:]).threshold == -1


SCALED = """
from biofw.api import Comparator
class It(Comparator):
    def score_block(self, probes, gallery):
        return -float(open("scale.txt").read()) * abs(probes[:, None] - gallery).sum((2, 3))
"""


def test_a_model_is_refused_once_its_plugin_gives_other_scores(site):
    site.install("scaled", SCALED, "comparator", "scaled")
    faces = toys.orl_folder(Path()) / "orl"
    Path("p.yaml").write_text(
        "dataset: {folders: {path: orl}}\nprotocol: {verification: {folds: 2}}\n"
        "methods: {m: {descriptor: pixels, comparator: scaled}}"
    )
    Path("scale.txt").write_text("1")
    assert site.biofw("train", "p.yaml", "--threshold=-1", "--jobs", 1, "--out", "m").stdout
    strangers = ["verify", "m", faces / "s1/1.pgm", faces / "s2/1.pgm"]
    assert site.biofw(*strangers).stdout.startswith("Non-match")
    Path("scale.txt").write_text("1e-9")
    done = site.biofw(*strangers)
    assert done.returncode == 2 and "has changed since training" in done.stderr
