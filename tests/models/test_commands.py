import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.api import Sample
from biofw.models.gallery import read_gallery


def face(subject, number):
    return Path("data", "orl", f"s{subject}", f"{number}.pgm")


def blank():
    return toys.save_image(Path("blank.png"), np.zeros((24, 20), np.uint8))


@pytest.fixture
def train(cli):
    def run(method, *options):
        data = toys.orl_folder(Path("data"), subjects=40, images=10)
        settings = ["--method", method, "--data", data, "--jobs", 1, "--out", "model"]
        status, out, err = cli("train", "orl-identification", *settings, *options)
        assert status == 0, err
        return out

    return run


@pytest.fixture
def command(cli):
    def run(name, *arguments):
        status, out, _ = cli(name, "model", *arguments, "--json")
        return status, json.loads(out)

    return run


@pytest.fixture
def lbp(train):
    Path("lbp.yaml").write_text("descriptor: {lbp: {grid: [2, 2]}}\ncomparator: euclidean")
    train("lbp.yaml")


def enrol(files):
    for name, source in files.items():
        Path("gallery", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, Path("gallery", name))


def test_train_says_what_it_trained_on(train):
    out = train("eigenfaces")
    assert "the training set of fold 1 of orl-identification: 200 samples" in out
    assert "for an FMR of" in out and "On new people, expect an FMR of" in out
    assert "only images of 20 × 24 pixels" in out
    about = json.loads(train("eigenfaces", "--fold", "all", "--force", "--json"))
    assert (about["samples"], about["fold"], about["size"]) == (400, "all", [20, 24])


def test_train_asks_which_of_several_methods(cli):
    status, _, err = cli("train", "orl-identification", "--out", "model")
    assert status == 2 and "--method: eigenfaces, fisherfaces" in err


def test_verify_decides_by_the_threshold(train, command, cli):
    train("eigenfaces")
    status, same = command("verify", face(1, 6), face(1, 7))
    assert (status, same["decision"], same["failures"]) == (0, "match", {})
    status, other = command("verify", face(1, 6), face(2, 7))
    assert (status, other["decision"]) == (0, "non-match")
    assert other["score"] < other["threshold"] <= same["score"]
    lax = cli("verify", "model", face(1, 6), face(2, 7), f"--threshold={other['score']}")
    assert lax[1].startswith("Match")


def test_a_failed_sample_is_never_a_non_match(lbp, command, cli):
    status, outcome = command("verify", face(1, 6), blank())
    assert (status, outcome["decision"], outcome["score"]) == (1, "failed", None)
    assert outcome["failures"] == {"blank.png": "the descriptor 'lbp': the image is blank"}
    assert "This is not a non-match" in cli("verify", "model", blank(), face(1, 6))[1]
    status, outcome = command("identify", blank(), "--gallery", "data/orl")
    assert (status, outcome["decision"], outcome["candidates"]) == (1, "failed", [])
    assert outcome["unsearched"] == sorted(f"s{number}" for number in range(1, 41))


def test_an_image_turned_on_its_side_is_not_taken_for_the_same_pixels(train, command):
    train("eigenfaces")
    turned = toys.save_image(Path("turned.png"), toys.noise(0, (20, 24)))
    status, outcome = command("verify", turned, turned)
    assert status == 1 and "24 × 20 pixels" in outcome["failures"]["turned.png"]


def test_a_method_that_takes_any_size_is_given_any(lbp, command):
    large = toys.save_image(Path("large.png"), toys.noise(0, (50, 70)))
    assert command("verify", large, face(1, 1))[1]["score"] < 0


def test_an_unreadable_probe_is_wrong_input(lbp, cli):
    status, _, err = cli("verify", "model", face(1, 1), "absent.png")
    assert status == 2 and "cannot read the image absent.png" in err


def test_identify_ranks_folders_and_loose_images_beside_strays(train, command, cli):
    train("eigenfaces")
    enrol(
        {
            "[red]ann/1.pgm": face(1, 1),
            "[red]ann/2019/no suffix": face(1, 2),
            "bob.PGM": face(2, 1),
            "cy/odd size.png": toys.save_image(Path("odd.png"), toys.noise(0, (9, 9))),
            "cy/1.pgm": face(3, 1),
            "cy/._1.pgm": "model",
            "dee/broken.jpg": "model",
            "notes.txt": "model",
        }
    )
    status, outcome = command("identify", face(1, 2), "--gallery", "gallery")
    assert (status, outcome["decision"], outcome["subjects"]) == (0, "match", ["[red]ann"])
    assert outcome["candidates"][0]["sample"].endswith("no suffix")
    model = biofw.load_model("model")
    for rank, each in enumerate(outcome["candidates"], 1):
        score = model.verify(face(1, 2), each["sample"]).score
        assert (each["rank"], each["score"]) == (rank, pytest.approx(score, abs=1e-4))
    assert sorted(each["subject"] for each in outcome["candidates"]) == ["[red]ann", "bob", "cy"]
    assert list(outcome["failures"]) == ["gallery/cy/odd size.png", "gallery/dee/broken.jpg"]
    assert (outcome["unsearched"], outcome["ignored"]) == (["dee"], ["gallery/notes.txt"])

    assert "[red]ann" in cli("identify", "model", face(1, 6), "--gallery", "gallery")[1]
    _, out, _ = cli("identify", "model", face(4, 6), "--gallery", "gallery", "--top", 1)
    assert "No match among 3 subjects" in out and "could be made: dee" in out


def test_a_gallery_has_a_datasets_pictures_but_for_hidden_ones(tmp_path):
    content = toys.save_image(tmp_path / "a.png", toys.noise(0)).read_bytes()
    copies = ["ann/10.png", "ann/2", "ann/.3.png", "ann/@eaDir/2.png", "$RECYCLE.BIN/1.png"]
    others = ["ann/._2", "ann/notes.txt", "bob/1.nef"]
    for name in copies + others:
        (file := tmp_path / "g" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if name in copies else b"text")
    samples, strays = read_gallery(folder := tmp_path / "g")
    files = [sample.file for sample in samples]
    assert files == [folder / name for name in ("ann/10.png", "ann/2", "bob/1.nef")]
    assert strays == [folder / "ann/notes.txt"]
    listed = biofw.create("dataset", "folders", path=folder).read(None).samples
    assert {sample.file for sample in listed} == {*files, folder / "ann/.3.png"}


def test_a_tie_names_both_subjects(lbp, command):
    enrol({"a.pgm": face(1, 1), "b.pgm": face(1, 1), "c.pgm": face(2, 1)})
    outcome = command("identify", face(1, 1), "--gallery", "gallery", "--top", 1)[1]
    assert outcome["subjects"] == ["a", "b"]
    assert ([each["rank"] for each in outcome["candidates"]], outcome["searched"]) == ([1, 1], 3)


def test_a_gallery_without_images_is_refused(lbp, cli):
    enrol({"notes.txt": "lbp.yaml"})
    Path("gallery/loop").symlink_to(".")
    assert "no images in gallery" in cli("identify", "model", face(1, 1), "--gallery", "gallery")[2]
    assert "not a folder" in cli("identify", "model", face(1, 1), "--gallery", "absent")[2]


@pytest.fixture
def annotated():
    method = {"aligner": ["box-crop", "similarity"], "descriptor": "sift", "comparator": "cosine"}
    protocol = {"dataset": {"synthetic-faces": {"subjects": 6}}, "protocol": toys.VERIFICATION}
    model = biofw.train(protocol, {"sift": method}, "model", jobs=1)
    samples = biofw.create("dataset", "synthetic-faces", subjects=1, seed=1).read(None).samples[:2]
    for name, sample in zip("ab", samples, strict=True):
        toys.save_image(Path("photos", f"{name}.png"), sample.pixels)
    return model, samples


def test_annotations_are_asked_for_and_read_from_a_file(annotated, cli, command):
    model, samples = annotated
    status, _, err = cli("verify", "model", "photos/a.png", "photos/b.png")
    assert status == 2 and "needs the box and the landmarks" in err and "--annotations" in err
    entries = {
        f"{name}.png": {"box": sample.box.tolist(), "landmarks": sample.landmarks.tolist()}
        for name, sample in zip("ab", samples, strict=True)
    }
    Path("photos/points.json").write_text(json.dumps({"images": entries}))
    given = ["--annotations", "photos/points.json"]
    expected = pytest.approx(model.verify(*samples).score)
    assert command("verify", "photos/a.png", "./photos/b.png", *given)[1]["score"] == expected
    found = command("identify", "photos/a.png", "--gallery", "photos", *given)[1]
    assert found["candidates"][1]["score"] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("images:\n  absent.png: {}", "line 2: there is no file"),
        ("images:\n  blank.png: {box: [1, 2, 3]}", "line 2: 'box'"),
        ("images:\n  blank.png: {landmark: []}", "Did you mean 'landmarks'"),
        ("images:\n  blank.png: {}\n  ./blank.png: {}", "line 3: './blank.png' has another entry"),
        ("format: 2", "Upgrade"),
    ],
)
def test_a_wrong_annotation_file_gets_its_line(lbp, cli, content, message):
    Path("a.yaml").write_text(content)
    status, _, err = cli("verify", "model", blank(), blank(), "--annotations", "a.yaml")
    assert status == 2 and message in err


def test_images_and_features_are_not_mistaken_for_each_other(lbp):
    vector = Sample("v", "", features=np.ones(8))
    with pytest.raises(biofw.InputError, match="takes images"):
        biofw.load_model("model").verify(vector, vector)
    protocol = {"dataset": toys.Given(toys.clusters()), "protocol": toys.VERIFICATION}
    model = biofw.train(protocol, {"m": {"comparator": "cosine"}}, "other", jobs=1)
    with pytest.raises(biofw.InputError, match="features computed elsewhere"):
        model.verify(face(1, 1), face(1, 2))
