"""Searches for many probes, and the templates that are kept between calls."""

import json
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.api import InputError, Sample
from biofw.models import kept_templates
from biofw.models.gallery import read_gallery
from biofw.storage import npz

LBP = {"descriptor": {"lbp": {"grid": [2, 2]}}}
PLAIN = {**LBP, "comparator": "cosine"}
PROBE = "probes/1.png"


def picture(subject, number):
    return toys.noise(subject) // 2 + toys.noise([subject, number]) // 4


def train(method=PLAIN, people=range(20, 28)):
    samples = [
        Sample(f"{subject}-{number}", f"s{subject}", pixels=picture(subject, number))
        for subject in people
        for number in range(3)
    ]
    file = {"name": "toy", "dataset": toys.Given(samples), "protocol": toys.VERIFICATION}
    options = {"fold": "all", "threshold": 0, "jobs": 1, "force": True, "cache": False}
    return biofw.train(file, {"m": method}, "model", **options)


def scores(found):
    return {each.subject: each.score for each in found.candidates}


def by_verifying(model):
    """Return each subject's best score, from one comparison at a time."""
    best = {}
    for sample in read_gallery(Path("gallery"))[0]:
        if (score := model.verify(PROBE, sample).score) is not None:
            best[sample.subject] = max(score, best.get(sample.subject, -np.inf))
    return pytest.approx(best, abs=1e-4)


def entries():
    return list(Path("cache").rglob("*.npz"))


@pytest.fixture(autouse=True)
def folders(monkeypatch):
    monkeypatch.setattr(kept_templates, "USUAL_PIECE", 3)
    for subject in range(1, 7):
        for number in (1, 2):
            toys.save_image(Path(f"gallery/s{subject}/{number}.pgm"), picture(subject, number))
    for subject in (1, 2):
        toys.save_image(Path(f"probes/{subject}.png"), picture(subject, 3))


@pytest.fixture
def described(monkeypatch):
    """Return a function that counts the pictures described since it was last called."""
    kind, counts = type(biofw.create("descriptor", "lbp")), []
    apply = kind.apply
    monkeypatch.setattr(kind, "apply", lambda *given: counts.append(len(given[1])) or apply(*given))

    def taken():
        total = sum(counts)
        counts.clear()
        return total

    return taken


@pytest.mark.parametrize(
    "method",
    [
        {**LBP, "transform": {"pca": {"dimension": 5}}, "comparator": "euclidean"},
        {**LBP, "comparator": {"kernel-distance": {"kernel": "chi2"}}},
        {"comparator": {"cohort": {"method": {"comparator": {"mirror": {"method": PLAIN}}}}}},
    ],
)
def test_a_second_search_describes_only_its_probe_and_has_the_same_bits(method, described):
    toys.save_image(Path("gallery/s1/blank.png"), np.zeros((24, 20), np.uint8))
    model = train(method)
    first = model.identify(PROBE, "gallery")
    assert scores(first) == by_verifying(model) and list(first.failures) == ["gallery/s1/blank.png"]
    model = biofw.load_model("model")
    described()
    assert model.identify(PROBE, "gallery") == first
    alone = described()
    assert model.identify(PROBE, "gallery", cache=False) == first
    assert described() > 6 * alone > 0


def edited():
    before = os.stat(file := Path("gallery/s3/1.pgm"))
    toys.save_image(file, picture(1, 4))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(file).st_size == before.st_size


@pytest.mark.parametrize(
    "change",
    [
        edited,
        lambda: toys.save_image(Path("gallery/new.png"), picture(1, 4)),
        lambda: shutil.rmtree("gallery/s1"),
        lambda: [shutil.rmtree(f"gallery/s{subject}") for subject in range(2, 7)],
        lambda: os.rename("gallery/s1", "gallery/s10"),
    ],
)
def test_a_changed_gallery_is_searched_as_it_is_now_and_replaces_its_entry(change, described):
    model = train()
    before = scores(model.identify(PROBE, "gallery"))
    whole = described()
    change()
    found = model.identify(PROBE, "gallery")
    assert described() < whole
    assert scores(found) == by_verifying(model) and scores(found) != before
    (entry,) = entries()
    kept = sum(len(templates["inner"]) for templates, _, _ in npz.read(entry)[0].values())
    assert kept == len(read_gallery(Path("gallery"))[0])


def test_another_model_of_the_same_name_has_its_own_templates():
    method = {**LBP, "transform": {"pca": {"dimension": 5}}, "comparator": "cosine"}
    before = scores(train(method).identify(PROBE, "gallery"))
    model = train(method, range(30, 38))
    assert scores(model.identify(PROBE, "gallery")) == by_verifying(model) != before


def test_other_annotations_give_other_templates():
    cropped = {"aligner": [{"default-box": {}}, {"box-crop": {"size": [16, 16]}}], **PLAIN}
    model, gallery = train(cropped), read_gallery(Path("gallery"))[0]
    boxed = [replace(sample, box=np.array([2.0, 2, 9, 9])) for sample in gallery]
    assert model.identify(PROBE, gallery) != model.identify(PROBE, boxed)
    assert model.identify(PROBE, boxed) == model.identify(PROBE, boxed, cache=False)


def test_failures_are_named_as_the_gallery_is_and_equal_pictures_tie(described):
    Path("gallery/s2/broken.jpg").write_text("text")
    for name in ("a", "z"):
        shutil.copy(PROBE, f"gallery/{name}.png")
        toys.save_image(Path(f"gallery/{name}-blank.png"), np.zeros((24, 20), np.uint8))
    model = train()
    model.identify(PROBE, "gallery")
    described()
    found = model.identify(PROBE, folder := Path("gallery").absolute())
    assert described() <= 2 and found.subjects == ["a", "z"]
    names = "a-blank.png", "s2/broken.jpg", "z-blank.png"
    assert list(found.failures) == [str(folder / name) for name in names]
    assert str(folder) in found.failures[str(folder / "s2/broken.jpg")]


def test_a_damaged_entry_is_made_again():
    model = train()
    first, (entry,) = model.identify(PROBE, "gallery"), entries()
    content = entry.read_bytes()
    middle = len(content) // 2
    for damaged in (content[:middle], content[:middle] + b"\xff" * 99 + content[middle + 99 :]):
        entry.write_bytes(damaged)
        assert model.identify(PROBE, "gallery") == first


def test_templates_are_written_only_to_the_cache_for_its_owner_and_only_of_files():
    model, listed = train(), sorted(Path("gallery").rglob("*"))
    model.identify(PROBE, "gallery", cache=False)
    model.identify(PROBE, [Sample("a", "a", pixels=picture(1, 1))])
    assert not Path("cache").exists()
    model.identify(PROBE, "gallery")
    (entry,) = entries()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (Path("cache"), entry)] == [0o700, 0o600]
    assert b"gallery" not in entry.read_bytes() and sorted(Path("gallery").rglob("*")) == listed


def test_a_cache_that_cannot_be_written_stops_no_search(caplog):
    model = train()
    Path("cache").touch()
    assert scores(model.identify(PROBE, "gallery")) == by_verifying(model)
    assert "templates are not kept" in caplog.text


@pytest.mark.parametrize("comparator", ["cosine", {"k-reciprocal": {"k1": 3, "k2": 2}}])
def test_each_of_many_probes_gets_its_own_search_and_a_bad_one_fails_alone(comparator, described):
    model = train({**LBP, "comparator": comparator})
    Path("probes/0.jpg").write_text("text")
    for folder in ("probes", "gallery/s1"):
        toys.save_image(Path(folder, "blank.png"), np.zeros((24, 20), np.uint8))
    described()
    found = model.identify([PROBE, "probes", Sample("v", "", features=np.ones(3))], "gallery")
    assert described() < 2 * 13
    failed = ["probes/0.jpg", "probes/blank.png", "v"]
    assert list(found) == [PROBE, failed[0], "probes/2.png", *failed[1:]]
    for name in failed:
        assert found[name].decision == "failed"
        assert list(found[name].failures) == [name, "gallery/s1/blank.png"]
    for name in (PROBE, "probes/2.png"):
        assert found[name] == model.identify(name, "gallery")
    with pytest.raises(InputError, match="cannot read the image"):
        model.identify(failed[0], "gallery")


def test_a_failed_probe_stops_no_reranking_in_the_smallest_gallery():
    gallery = read_gallery(Path("gallery"))[0][1:3]
    toys.save_image(Path("blank.png"), np.zeros((24, 20), np.uint8))
    found = train({**LBP, "comparator": "k-reciprocal"}).identify(["blank.png", PROBE], gallery)
    assert list(found["blank.png"].failures) == ["blank.png"]
    assert scores(found[PROBE]).keys() == {"s1", "s2"}


def test_one_path_is_not_a_list_of_its_letters_and_paths_alone_are_no_gallery():
    model = train()
    for folder in ("probes", Path("probes")):
        assert list(dict(model.identify_each(folder, "gallery"))) == [PROBE, "probes/2.png"]
    with pytest.raises(InputError, match="a gallery is a folder, or a list of Sample"):
        model.identify(PROBE, ["gallery/s1/1.pgm"])


def test_features_of_another_shape_fail_alone():
    samples = toys.clusters(8)
    file = {"name": "toy", "dataset": toys.Given(samples), "protocol": toys.VERIFICATION}
    model = biofw.train(file, {"m": {"comparator": "cosine"}}, "model", jobs=1, threshold=0.5)
    short = Sample("short", "", features=np.ones(3))
    found = model.identify([short, samples[0]], samples)
    assert "the shape (3,)" in found["short"].failures["short"]
    assert found["0-0"].subjects == ["s0"]


@pytest.mark.parametrize(
    ("probes", "message"),
    [
        ([PROBE, "absent.png"], "no file or folder absent.png"),
        (["empty"], "no images in empty"),
        ([Sample("a", "", pixels=picture(1, n)) for n in (1, 2)], "two probes have the id 'a'"),
        ("probes", "put it in a list"),
        (picture(1, 3), "not ndarray. Give an array as Sample"),
    ],
)
def test_a_wrong_list_of_probes_is_refused(probes, message):
    os.mkdir("empty")
    with pytest.raises(InputError, match=message):
        train().identify(probes, "gallery")


def test_the_command_keeps_one_probes_json_and_lists_many(cli):
    train()
    options = "--gallery", "gallery", "--top", 2
    status, out, _ = cli("identify", "model", *options, PROBE, "--json", "--no-cache")
    one = json.loads(out)
    released = {"probe", "decision", "subjects", "candidates", "threshold", "failures"}
    assert status == 0 and one.keys() > released | {"unsearched", "searched", "ignored"}
    assert (len(one["candidates"]), one["searched"], entries()) == (2, 6, [])
    Path("probes/3.jpg").write_text("text")
    Path("probes/notes.txt").write_text("text")
    status, out, _ = cli("identify", "model", "probes", *options, "--json")
    many = json.loads(out)
    assert (status, many["searches"][0], many["ignored"]) == (1, one, ["probes/notes.txt"])
    assert [each["decision"] for each in many["searches"]] == ["match", "match", "failed"]
    assert "3 probes: 2 match, 1 failed." in cli("identify", "model", "probes", *options)[1]
