import json
import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.engine.loading import load_experiment
from biofw.settings.protocol_file import read_protocol
from biofw.starter import tasks

ONE_MODALITY = [task for task in tasks() if task not in ("cross-modal", "landmarks")]


def people(subjects=12, images=3, folder="faces"):
    return (toys.orl_folder(Path(), subjects, images) / "orl").rename(folder)


def manifest(rows, header="path,subject,role,camera"):
    Path("list.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return "list.csv"


@pytest.fixture
def init(cli):
    def run(source, task, *options):
        status, out, errors = cli("init", source, "--task", task, "--out", "my.yaml", *options)
        assert status == 0, errors
        return out

    return run


def ran(file="my.yaml"):
    run = biofw.run(file, jobs=1)
    assert not run.failed, run.failed[0].error
    return run


def ids(experiment, positions):
    return {experiment.samples[at].id for at in positions}


@pytest.mark.parametrize("task", ONE_MODALITY)
def test_a_messy_folder_gives_a_file_that_runs_from_anywhere(init, tmp_path, monkeypatch, task):
    faces = people()
    toys.save_image(faces / "s1/large", toys.noise(50, (50, 30, 3)), format="JPEG")
    toys.save_image(faces / "s2/4.png", toys.noise(51))
    toys.save_image(faces / "s2/5.bmp", toys.noise(51))
    shutil.copy(faces / "s3/3.pgm", faces / "s4/4.pgm")
    (faces / "s5/4.jpg").write_bytes(b"\xff\xd8\xff")
    (faces / "s5/5.heic").write_bytes(b"\0\0\0\x18ftypheic")
    (faces / "s5/notes.txt").write_text("taken on Monday")
    out = init(faces, task)
    assert "Found 42 images of 12 subjects, with 3 duplicates and 2 unreadable files." in out
    assert "s5/notes.txt" in out and "Left out s5/5.heic" in out
    assert '- "s2/5.bmp"  # the same as s2/4.png' in Path("my.yaml").read_text()
    excluded = {"s2/5.bmp", "s3/3.pgm", "s4/4.pgm", "s5/4.jpg", "s5/5.heic"}
    assert set(read_protocol("my.yaml").dataset.parameters["exclude"]) == excluded
    (moved := tmp_path / "moved").mkdir()
    for name in ("faces", "my.yaml"):
        shutil.move(name, moved)
    monkeypatch.chdir(moved / "faces")
    run = ran(moved / "my.yaml")
    samples = run.experiment.samples
    assert not excluded & {sample.id for sample in samples}
    for fold in run.experiment.folds:
        train, test = (
            {samples[at].subject for at in part} for part in (fold.train, fold.test.samples)
        )
        assert train and not train & test


@pytest.mark.parametrize(
    ("task", "subjects"), [("verification", 4), ("identification", 2), ("reidentification", 2)]
)
def test_the_least_data_runs_and_less_is_refused(cli, init, task, subjects):
    init(people(subjects, 2), task)
    assert ran().results
    shutil.rmtree("faces/s1")
    status, _, errors = cli("init", "faces", "--task", task, "--out", "less.yaml")
    assert status == 2 and "needs" in errors and "Nothing was written" in errors
    assert sorted(os.listdir()) == ["cache", "faces", "my.yaml"]


def test_the_seed_alone_decides_the_splits(init):
    faces, fingerprints = people(), []
    for seed in (0, 0, 1):
        init(faces, "identification", "--seed", seed, "--force")
        fingerprints.append(
            ids(e := load_experiment(read_protocol("my.yaml"), None), e.folds[0].train)
        )
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_a_file_is_replaced_only_when_asked(cli, init):
    Path("my.yaml").write_text("mine")
    status, _, errors = cli("init", people(), "--task", "verification", "--out", "my.yaml")
    assert (status, Path("my.yaml").read_text()) == (2, "mine") and "--force" in errors
    assert cli("init", "my.yaml", "--task", "verification", "--out", "my.yaml", "--force")[0] == 2
    init("faces", "verification", "--force")
    assert read_protocol("my.yaml").name == "my"


def test_users_text_stays_text(init):
    faces = people(folder="~a: {{ b }} #c")
    names = [
        "x\nmethods: {}",
        "x\u2028y\x85: 1",
        '"\\x\t',
        "\x1b[31m😀\ufffe",
        os.fsdecode(b"\xe9"),
    ]
    for name in names:
        shutil.copy(faces / "s1/1.pgm", faces / "s1" / f"z{name}.pgm")
        (faces / "s1" / f"{name}.txt").touch()
    shutil.copy(faces / "s2/1.pgm", faces / "s2" / f"0{names[1]}.pgm")
    out = init(f"./{faces}", "verification")
    assert "6 duplicates" in out and "\x1b" not in out
    file = read_protocol("my.yaml")
    assert len(load_experiment(file, None).samples) == 36 and "pixels" in file.listed


def test_a_manifests_roles_are_kept(init):
    people()
    role = {1: "gallery", 2: "probe", 3: "probe"}
    rows = [
        (f"faces/s{s}/{n}.pgm", s, "train" if s > 4 else role[n], n)
        for s in range(1, 13)
        for n in role
    ]
    by_role = {
        name: {row[0] for row in rows if row[2] == name} for name in ("train", *role.values())
    }
    source = manifest([*rows, ("faces/gone.pgm", 1, "probe", 2)])
    for task in ("identification", "reidentification"):
        assert "1 unreadable file." in init(source, task, "--force")
        experiment = ran().experiment
        (fold,) = experiment.folds
        parts = {"train": fold.train, "gallery": fold.test.gallery, "probe": fold.test.probes}
        assert {name: ids(experiment, part) for name, part in parts.items()} == by_role
    init(source, "verification", "--force")
    assert {sample.id for sample in ran().experiment.samples} == by_role["gallery"] | by_role[
        "probe"
    ]


@pytest.mark.parametrize(
    ("task", "role", "camera", "stays"),
    [
        ("reidentification", "probe", 1, True),
        ("reidentification", "probe", 2, False),
        ("identification", "probe", 1, False),
        ("identification", "train", 1, True),
    ],
)
def test_a_copy_of_a_gallery_image_stays_only_where_it_is_harmless(init, task, role, camera, stays):
    shutil.copy(people(3, 2) / "s1/1.pgm", "copy.pgm")
    roles = {1: "gallery", 2: "probe"}
    rows = [(f"faces/s{s}/{n}.pgm", s, roles[n], n) for s in (1, 2, 3) for n in roles]
    init(manifest([("copy.pgm", 1, role, camera), *rows]), task)
    assert ("copy.pgm" in {sample.id for sample in ran().experiment.samples}) == stays


def test_verification_trains_and_tests_as_the_roles_say(init):
    people(16, 2)
    role = {1: "gallery", 2: "probe"}
    rows = [
        (f"faces/s{s}/{n}.pgm", s, "train" if s > 4 else role[n], n)
        for s in range(1, 17)
        for n in role
    ]
    init(manifest(rows), "verification")
    run = ran()
    (fold,) = run.experiment.folds
    parts = {"train": fold.train, "gallery": fold.test.references, "probe": fold.test.probes}
    for name, part in parts.items():
        assert ids(run.experiment, part) == {row[0] for row in rows if row[2] == name}
    assert "accuracy" in run.results[0].metrics


@pytest.mark.parametrize("task", ONE_MODALITY)
def test_folders_for_training_and_test_stay_apart(init, task):
    people(8, 2, "test")
    for part, subject in (("train", "s1"), ("train", "s2"), ("val", "s3")):
        shutil.move(f"test/{subject}", f"{part}/{subject}")
    init(".", task, "--pattern", "{role}/{subject}/{camera}", "--rename", "role", "val", "train")
    experiment = load_experiment(read_protocol("my.yaml"), None)
    names = {name for fold in experiment.folds for name in ids(experiment, fold.test.samples)}
    assert names == {f"test/s{s}/{n}.pgm" for s in range(4, 9) for n in (1, 2)}


def test_a_pattern_gives_cameras(init):
    init(people(), "reidentification", "--pattern", "s{subject}/{camera}")
    experiment = load_experiment(read_protocol("my.yaml"), None)
    assert {experiment.samples[at].camera for at in experiment.folds[0].test.probes} == {"1"}
    assert experiment.protocol["reidentification"]["exclude_same_camera"]


def test_boxes_are_used_and_a_wrong_root_is_explained(cli, init):
    people(4, 2)
    rows = [(f"s{s}/{n}.pgm", s, 2, 2, 10, 20) for s in range(1, 5) for n in (1, 2)]
    source = manifest(rows, "path,subject,box_x,box_y,box_width,box_height")
    assert "--samples" in cli("init", source, "--task", "identification", "--out", "my.yaml")[2]
    init(source, "identification", "--images", "faces")
    assert ran()["pixels"].uses.annotations == ("box",)


@pytest.mark.parametrize("task", ONE_MODALITY)
def test_embeddings_get_cosine_and_their_failures_stay_in_the_test(init, task):
    samples = toys.clusters(12, noise=0.01)
    features = np.array([sample.features for sample in samples])
    features[1::4] = np.array([0, np.nan] * 6)[:, None]
    np.savez("e.npz", ids=[sample.id for sample in samples][::-1], features=features[::-1])
    source = manifest([(s.id, s.subject, s.camera) for s in samples], "id,subject,camera")
    found = json.loads(init(source, task, "--features", "e.npz", "--json"))
    assert (found["samples"], len(found["failed_embeddings"]), found["duplicates"]) == (48, 12, {})
    result = ran().results[0]
    assert (result.method, result.permits) == ("e", ("outside-data",))
    assert result.counts["failed_comparisons"] > 0
    assert result.uses.outside_data and result.failed_samples
    learned = {"pca": {"features": "e.npz", "transform": "pca", "comparator": "cosine"}}
    assert not biofw.run("my.yaml", learned, jobs=1).failed


def test_each_file_is_a_method_and_only_what_all_repeat_is_left_out(init):
    samples = toys.clusters(12)
    features, names = np.array([sample.features for sample in samples]), [s.id for s in samples]
    features[1] = features[0]
    np.savez("old.npz", ids=names, features=features)
    features[5] = features[4]
    np.savez("new.npz", ids=names, features=features)
    source = manifest([(s.id, s.subject) for s in samples], "id,subject")
    options = "--features", "new.npz", "--features", "old.npz", "--json"
    assert list(json.loads(init(source, "verification", *options))["duplicates"]) == [names[1]]
    assert [result.method for result in ran().results] == ["new", "old"]


@pytest.mark.parametrize(("task", "metric"), [("identification", "rank1"), ("verification", "auc")])
def test_orl_from_its_folder_is_far_above_chance(init, data, task, metric):
    assert "400 images of 40 subjects" in init(data / "orl", task)
    assert biofw.run("my.yaml", "pixels", jobs=1)["pixels"].metrics[metric].mean > 0.7


def sketches(subjects=12, role=lambda subject: ""):
    people(subjects, 2)
    return [
        (f"faces/s{s}/{n}.pgm", s, modality, role(s))
        for s in range(1, subjects + 1)
        for n, modality in ((1, "photo"), (2, "sketch: 2"))
    ]


def test_a_column_of_modalities_gives_a_cross_modal_test(init):
    init(manifest(sketches(), "path,subject,modality,role"), "cross-modal")
    run = ran()
    assert {each.method for each in run.results} >= {"centred-cosine", "cmml", "cca", "pls", "cdfe"}
    assert run["centred-cosine"].metrics["rank1/probe=sketch: 2,gallery=photo"].mean > 0.5


@pytest.mark.parametrize(("role", "tested"), [("", 4), ("test", 4), ("train", 3)])
def test_cross_modal_roles_are_kept(init, role, tested):
    rows = sketches(6, lambda subject: "train" if subject < 3 else role)
    init(manifest(rows, "path,subject,modality,role"), "cross-modal")
    experiment = ran().experiment
    assert len(experiment.folds[0].test.probes) == 2 * tested


def test_cross_modal_data_that_cannot_be_matched_is_refused(cli):
    rows = sketches()
    for some, message in ((rows[1:], "'1' is in only one modality"), (rows[::2], "two modalities")):
        source = manifest(some, "path,subject,modality,role")
        status, _, errors = cli("init", source, "--task", "cross-modal", "--out", "my.yaml")
        assert status == 2 and message in errors and not Path("my.yaml").exists()


def parts_of(names, subjects, images):
    """Lay out a split's folders. Each part takes the subjects and the images that it is given."""
    faces = people(6, 3)
    for name, theirs, numbers in zip(names, subjects, images, strict=True):
        for subject in theirs:
            (folder := Path("parts", name, f"s{subject}")).mkdir(parents=True)
            for number in numbers:
                shutil.copy(faces / f"s{subject}/{number}.pgm", folder)
    return "parts"


def remedy(cli, source, task, *options):
    status, _, errors = cli("init", source, "--task", task, "--out", "my.yaml", *options)
    assert status == 2
    return shlex.split(" ".join(re.findall(r"--pattern '\S+'|--rename \w+ \w+ \w+", errors)))


@pytest.mark.parametrize("task", ONE_MODALITY)
def test_the_remedy_for_two_folders_of_the_same_people_enrols_one(cli, init, task):
    source = parts_of(["Training", "Testing"], [range(1, 7)] * 2, [(1, 2), (3,)])
    pattern = "--pattern", "{role}/{subject}/*"
    attempts = [remedy(cli, source, task)]
    attempts += [
        pattern if task == "identification" else [*pattern, *remedy(cli, source, task, *pattern)]
    ]
    for options in attempts:
        init(source, task, "--force", *options)
        experiment = ran().experiment
        probes, enrolled = (
            ids(experiment, each) for each in experiment.folds[0].test.positions.values()
        )
        assert probes == {f"Testing/s{subject}/3.pgm" for subject in range(1, 7)}
        assert len(enrolled) == 12 and all(name.startswith("Training/") for name in enrolled)


@pytest.mark.parametrize(
    "names", [("train", "test"), ("train", "val"), ("Train_set", "testimages")]
)
def test_the_remedy_for_two_folders_of_other_people_trains_on_one(cli, init, names):
    source = parts_of(names, [(1, 2, 3), (4, 5, 6)], [(1, 2, 3)] * 2)
    init(source, "identification", *remedy(cli, source, "identification"))
    experiment = ran().experiment
    assert {each.subject for each in experiment.samples[experiment.folds[0].train]} == {
        "s1",
        "s2",
        "s3",
    }


def test_a_refusal_names_the_copies_that_did_not_count(cli):
    for file in people(4, 2, "sharp").glob("*/*.pgm"):
        for modality in ("near", "far"):
            (folder := Path("both", modality, file.parent.name)).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
    options = "--task", "cross-modal", "--pattern", "{modality}/{subject}/*", "--out", "my.yaml"
    status, _, errors = cli("init", "both", *options)
    assert status == 2 and "such as near/s1/1.pgm, which is the same as far/s1/1.pgm" in errors
