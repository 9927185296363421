"""Methods that each read one modality of a template, and their fusion, against plain loops."""

import itertools
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from sklearn.decomposition import PCA

import biofw
from biofw.api import Comparator, Descriptor, InputError, Members, Training
from biofw.engine.graph.template_rows import TemplateRows, as_single_samples

PEOPLE, TRAINED, VISITS = 16, 12, 3
TEMPLATES = [f"p{person:02}-{visit}" for person in range(PEOPLE) for visit in range(VISITS)]
TRAINING, TESTED = TEMPLATES[: TRAINED * VISITS], TEMPLATES[TRAINED * VISITS :]
FILES = {"look": "png", "sound": "wav", "code": "bin"}


def drawn(noise, seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(70, 180, (PEOPLE, 12)).repeat(VISITS, axis=0)
    values = np.rint(centres + rng.uniform(-noise, noise, centres.shape))
    return dict(zip(TEMPLATES, values, strict=True))


VALUES = {"look": drawn(25, 0), "sound": drawn(69, 1), "code": drawn(50, 2)}
LOOK = {"modality": "look", "features": "look.npz", "comparator": "cosine"}
SOUND = {"modality": "sound", "features": "sound.npz", "comparator": "cosine"}


@dataclass
class Levels(Descriptor):
    takes = "audio"

    def apply(self, clips):
        return [clip.samples * 2**15 for clip in clips]


@dataclass
class Grey(Descriptor):
    def apply(self, images):
        return [image.pixels[..., 0].ravel() for image in images]


@dataclass
class ByteCosine(Comparator):
    takes = "bytes"

    def compare(self, probe, reference):
        return cosine(*(np.frombuffer(each, np.uint8) for each in (probe, reference)))


READERS = {
    "look": {"modality": "look", "descriptor": Grey(), "comparator": "cosine"},
    "sound": {"modality": "sound", "descriptor": Levels(), "comparator": "cosine"},
    "code": {"modality": "code", "comparator": ByteCosine()},
}


def cosine(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return a @ b / np.sqrt((a @ a) * (b @ b))


def role(name):
    return "train" if name in TRAINING else "gallery" if name.endswith("0") else "probe"


def write(values=VALUES, subject=lambda name: name[:3], role=role, files=False, more=()):
    lines = ["path,subject,template,modality,role"]
    for modality, own in values.items():
        ids = [f"{name}.{FILES[modality]}" for name in own]
        lines += [
            f"{file},{subject(name)},{name},{modality},{role(name)}"
            for file, name in zip(ids, own, strict=True)
        ]
        np.savez(f"{modality}.npz", ids=ids, features=list(own.values()))
        for file, numbers in zip(ids, own.values(), strict=True) if files else ():
            save(file, numbers)
    Path("people.csv").write_text("\n".join([*lines, *more]))


def save(file, numbers):
    if file.endswith("png"):
        PIL.Image.fromarray(numbers.reshape(3, 4).astype(np.uint8)).save(file)
    elif file.endswith("wav"):
        with wave.open(file, "wb") as clip:
            clip.setparams((1, 2, 8000, 0, "NONE", ""))
            clip.writeframes(numbers.astype("<i2").tobytes())
    else:
        Path(file).write_bytes(numbers.astype(np.uint8).tobytes())


def fusion(methods=None, **settings):
    methods = methods or {"look": LOOK, "sound": SOUND}
    return {"comparator": {"fusion": {"methods": methods, **settings}}}


def run(methods, protocol="identification", templates=True, **more):
    dataset = {"manifest": {"path": "people.csv", "templates": templates}}
    content = {"name": "people", "dataset": dataset, "protocol": protocol, **more}
    return biofw.run(content, methods, jobs=1, out="results")


def scores_of(result):
    """Return each score by the names of its two templates."""
    ids, found = result.experiment.samples.column("id"), {}
    for outcome in result.outcomes:
        sides = np.broadcast_arrays(*outcome.fold.test.sides, outcome.scores)
        for a, b, score in zip(*(side.ravel() for side in sides), strict=True):
            found[ids[a], ids[b]] = score
    return found


def cosines(pairs, values=VALUES, modalities=("look", "sound")):
    return np.array([[cosine(values[m][a], values[m][b]) for m in modalities] for a, b in pairs])


def test_pictures_clips_and_bytes_are_fused_as_a_loop_fuses_them():
    write(files=True)
    methods = {**READERS, "all": fusion(READERS, weights="equal", inner_folds=0)}
    results = run(methods)
    for modality in READERS:
        scores = scores_of(results[modality])
        expected = cosines(scores, modalities=[modality])[:, 0]
        assert list(scores.values()) == pytest.approx(expected, abs=1e-6)
    scores = scores_of(results["all"])
    training = cosines(itertools.combinations(TRAINING, 2), modalities=READERS)
    standard = (cosines(scores, modalities=READERS) - training.mean(0)) / training.std(0)
    assert len(scores) == 32
    assert list(scores.values()) == pytest.approx(standard.mean(1), abs=1e-4)
    assert len({result.experiment.fingerprint for result in results.results}) == 1


def coefficients(result, values=VALUES):
    """Return the two weights and the bias that give all of a result's scores."""
    scores = scores_of(result)
    terms = np.c_[cosines(scores, values), np.ones(len(scores))]
    found = np.linalg.lstsq(terms, list(scores.values()))[0]
    assert terms @ found == pytest.approx(list(scores.values()), abs=1e-3)
    return found


def test_weights_follow_the_training_set_and_nothing_of_the_test():
    write()
    first = run({"both": fusion()})["both"]
    assert first.reports[0]["look/weight"] > 0.6
    # In this test the other modality is the better, and the probes are other people's.
    other = VALUES | {
        name: VALUES[name] | {each: VALUES[rival][each] for each in TESTED}
        for name, rival in [("look", "sound"), ("sound", "look")]
    }
    swapped = dict(zip(TESTED, np.roll(TESTED, 1), strict=True))
    write(other, subject=lambda name: swapped.get(name, name)[:3])
    second = run({"both": fusion()})["both"]
    assert second.reports == first.reports
    assert coefficients(second, other) == pytest.approx(coefficients(first), rel=1e-3)
    write({"look": VALUES["sound"], "sound": VALUES["look"]})
    assert run({"both": fusion()})["both"].reports[0]["look/weight"] < 0.4


def test_drawn_pairs_of_templates_are_judged_by_what_the_other_folds_teach():
    write(role=lambda name: "")
    learner = LOOK | {"transform": {"pca": {"dimension": 4}}}
    protocol = {"verification": {"folds": 3}}
    results = run({"look": LOOK, "learner": learner, "both": fusion()}, protocol)
    assert results["both"].metrics["accuracy"].mean > 0.8
    look = results["look"]
    ids = look.experiment.samples.column("id")
    for outcome in look.outcomes:
        pairs = ids[outcome.fold.train_pairs]
        scores, mated = cosines(pairs)[:, 0], np.array([a[:3] == b[:3] for a, b in pairs])
        fewest = min(((scores >= each) != mated).sum() for each in scores)
        assert ((scores >= outcome.threshold - 1e-6) != mated).sum() == fewest
    for outcome in results["learner"].outcomes:
        pca = PCA(4).fit([VALUES["look"][name] for name in set(ids[outcome.fold.train])])
        rows = pca.transform([VALUES["look"][name] for name in ids])
        expected = [cosine(*rows[pair]) for pair in outcome.fold.test.listed_pairs]
        assert outcome.scores == pytest.approx(expected, abs=1e-4)


def test_listed_pairs_are_fused_with_what_another_dataset_teaches():
    write()
    header, *rows = Path("people.csv").read_text().splitlines()
    for file, trains in ("dev.csv", True), ("eval.csv", False):
        own = [row for row in rows if row.endswith("train") == trains]
        Path(file).write_text("\n".join([header, *own]))
    pairs = list(itertools.combinations(TESTED, 2))
    Path("list.txt").write_text("".join(f"{a} {b} {int(a[:3] == b[:3])}\n" for a, b in pairs))
    dev, test = ({"manifest": {"path": f, "templates": True}} for f in ("dev.csv", "eval.csv"))
    dataset = {"pair-list": {"path": "list.txt", "samples": test}}
    content = {"name": "listed", "dataset": dataset, "train_on": dev, "protocol": "pair-list"}
    methods = {"equal": fusion(weights="equal", inner_folds=0), "learned": fusion()}
    results = biofw.run(content, methods, jobs=1)
    scores, training = scores_of(results["equal"]), cosines(itertools.combinations(TRAINING, 2))
    standard = (cosines(pairs) - training.mean(0)) / training.std(0)
    assert [scores[pair] for pair in pairs] == pytest.approx(standard.mean(1), abs=1e-4)
    assert results["learned"].reports[0]["look/weight"] > 0.6


def test_a_missing_or_failed_trait_fails_its_comparisons_and_is_counted():
    sound = VALUES["sound"] | {"p13-1": np.zeros(12)}
    del sound["p12-1"], sound["p00-0"]
    write({"look": VALUES["look"], "sound": sound}, files=True)
    readers = {name: READERS[name] for name in ("look", "sound")}
    results = run({**readers, "both": fusion(readers)})
    for name, lost in ("look", set()), ("sound", {"p12-1", "p13-1"}), ("both", {"p12-1", "p13-1"}):
        failed = [pair for pair, score in scores_of(results[name]).items() if np.isnan(score)]
        assert {probe for probe, _ in failed} == lost
        assert len(failed) == 4 * len(lost)
    assert list(results["both"].failed_samples) == ["p13-1.wav"]
    assert results["both"].experiment.findings["templates_without_sound"].count == 2


def test_one_file_serves_two_modalities_and_several_members_are_pooled():
    extra = np.arange(12.0) * 20
    write(more=["second.png,p12,p12-1,look,probe"])
    ids = [f"{name}.{FILES[m]}" for m in ("look", "sound") for name in TEMPLATES]
    features = [*VALUES["look"].values(), *VALUES["sound"].values(), extra]
    np.savez("all.npz", ids=[*ids, "second.png"], features=features)
    each = {"look": LOOK | {"features": "all.npz"}, "sound": SOUND | {"features": "all.npz"}}
    results = run(each)
    values = VALUES | {"look": VALUES["look"] | {"p12-1": VALUES["look"]["p12-1"] + extra}}
    for name in each:
        scores = scores_of(results[name])
        assert list(scores.values()) == pytest.approx(cosines(scores, values, [name])[:, 0])


def test_a_clip_in_several_training_templates_is_not_compared_with_itself():
    own = {name: row for name, row in VALUES["sound"].items() if name in TESTED or name[-1] != "2"}
    again = [f"{name[:3]}-1.wav,{name[:3]},{name},sound,train" for name in TRAINING[2::3]]
    write({"look": VALUES["look"], "sound": own})
    without = run({"both": fusion()})["both"].reports[0]["look/weight"]
    write({"look": VALUES["look"], "sound": own}, more=again)
    assert run({"both": fusion()})["both"].reports[0]["look/weight"] == pytest.approx(without, 0.1)


def test_a_repeated_clip_is_found_though_the_pictures_differ():
    write(VALUES | {"sound": VALUES["sound"] | {"p12-1": VALUES["sound"]["p12-0"]}}, files=True)
    with pytest.raises(InputError, match="'p12-1' and 'p12-0' are compared, and have a sample in"):
        run({"look": READERS["look"]})


def test_equal_embeddings_are_found_in_a_method_that_also_reads_samples():
    write(files=True)
    methods = {"look": READERS["look"], "both": fusion({"look": READERS["look"], "sound": SOUND})}

    def copy_the_enrolled_row_to(name):
        rows = VALUES["sound"] | {name: VALUES["sound"]["p12-0"]}
        np.savez("sound.npz", ids=[f"{each}.wav" for each in rows], features=list(rows.values()))

    copy_the_enrolled_row_to("p00-0")
    results, finding = run(methods), "copies_of_test_samples_left_out_of_training"
    assert results["both"].experiment.findings[finding].count == 1
    assert finding not in results["look"].experiment.findings
    assert len({result.experiment.fingerprint for result in results.results}) == 1
    copy_the_enrolled_row_to("p12-1")
    with pytest.raises(InputError, match=r"equal rows in .*'p12-1' and 'p12-0' are compared"):
        run(methods)


def test_repeated_blanks_fail_only_in_the_methods_that_read_their_modality():
    blank = dict.fromkeys(["p01-0", "p01-1", "p12-1", "p12-2"], np.full(12, 200.0))
    write({"code": VALUES["code"], "look": VALUES["look"] | blank}, files=True)
    readers = {name: READERS[name] for name in ("code", "look")}
    results = run({**readers, "both": fusion(readers)})
    for name, lost in ("code", set()), ("look", {"p12-1", "p12-2"}), ("both", {"p12-1", "p12-2"}):
        assert {a for (a, _), score in scores_of(results[name]).items() if np.isnan(score)} == lost
        tested = {file for file in results[name].failed_samples if file[:5] in TESTED}
        assert tested == {f"{each}.png" for each in lost}


def test_pairs_of_templates_become_pairs_of_their_members():
    rows = TemplateRows(Members(np.arange(5), np.array([2, 0, 3]), np.zeros(5, int)))
    labels = Training(pairs=np.array([[0, 1], [2, 0]]), mated=np.array([False, True]))
    training = as_single_samples(rows, labels)[1]
    assert training.pairs.tolist() == [[2, 0], [3, 1], [4, 0]]
    assert training.mated.all()


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        (
            LOOK | {"modality": "looks"},
            {},
            "'looks', which no sample has. They have 'code', 'look'",
        ),
        (fusion() | {"modality": "look"}, {}, "a method within it cannot read 'sound'"),
        (LOOK, {"templates": False}, "set 'templates: true'"),
        (READERS["look"] | {"modality": None}, {}, "audio as 'sound'. Give it a 'modality'"),
        (READERS["look"] | {"modality": "sound"}, {}, "the samples of 'sound' are audio"),
    ],
)
def test_a_method_that_cannot_read_the_templates_is_refused(method, settings, message):
    write(files=True)
    with pytest.raises(InputError, match=message):
        run({"mine": method}, **settings)


def test_init_takes_no_modality_for_damaged(cli):
    write(files=True)
    said = cli("init", "people.csv", "--task", "verification", "--out", "my.yaml")
    assert "init writes baselines for one kind" in str(said)
    assert not Path("my.yaml").exists()


def test_preview_names_each_modality_of_a_mixed_set(cli):
    write({name: VALUES[name] for name in ("sound", "look")}, files=True)
    Path("p.yaml").write_text(
        "format: 1\ndataset: {manifest: {path: people.csv, templates: true}}\n"
        "protocol: identification\n"
        "methods: {look: {modality: look, descriptor: lbp, comparator: cosine}}"
    )
    status, _, said = cli("preview", "p.yaml")
    assert status == 2
    assert "images as 'look'" in said and "audio as 'sound'" in said
