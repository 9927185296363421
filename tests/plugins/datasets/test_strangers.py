"""Labels that name nobody, and the counts of what a reader leaves out."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.data.strangers import names_nobody
from biofw.engine.loading import load_experiment
from biofw.settings.protocol_file import read_protocol

PEOPLE, STRANGERS = 20, 60


def write_list(label="-1", roles=("probe", "gallery", "gallery")):
    """Write two embeddings of each person and some of strangers. Return the three arrays."""
    rng = np.random.default_rng(0)
    probes, mates = rng.standard_normal((PEOPLE, 6)) + 0.7 * rng.standard_normal((2, PEOPLE, 6))
    strangers = rng.standard_normal((STRANGERS, 6))
    np.save("v.npy", np.vstack([probes, mates, strangers]))
    rows = [f"p{at},s{at},{roles[0]},a,a" for at in range(PEOPLE)]
    rows += [f"m{at},s{at},{roles[1]},b,b" for at in range(PEOPLE)]
    rows += [f"x{at},{label},{roles[2]},b,b" for at in range(STRANGERS)]
    Path("list.csv").write_text("\n".join(["id,subject,role,camera,modality", *rows]))
    return probes, mates, strangers


def file(protocol="identification", **settings):
    return {
        "dataset": {"manifest": {"path": "list.csv", "features": "v.npy", **settings}},
        "protocol": protocol,
        "methods": {"m": {"comparator": "euclidean"}},
    }


def loaded(content):
    return load_experiment(read_protocol(content), None)


def rank_rate(probes, gallery, rank):
    distances = np.linalg.norm(probes[:, None] - gallery, axis=2)
    return np.mean((distances < distances.diagonal()[:, None]).sum(axis=1) < rank)


def test_the_labels_that_name_nobody():
    strangers = (
        "-1 -1.0 -001 -999 Unknown UNK distractors Impostor _junk_ <unk> others unknown_faces"
    )
    assert all(map(names_nobody, [*strangers.split(), "", "NaN", "no id"]))
    assert not any(
        map(names_nobody, ["0", "0000", "1", "-12", "Nan", "unknown_7", "Junko", "Noid2"])
    )


@pytest.mark.parametrize("label", ["-1", "unknown", "Distractor", ""])
@pytest.mark.parametrize("protocol", ["identification", "reidentification", "verification"])
def test_such_a_label_is_an_error_until_the_file_says_what_it_is(label, protocol):
    write_list(label)
    with pytest.raises(
        InputError, match=f"line 42: '{label}' names no subject.* 60 of the samples"
    ):
        loaded(file(protocol))
    assert loaded(file(protocol, junk=[label])).findings["left_out_as_junk"].count == 60
    assert loaded(file(protocol, distractors=[label])).findings["distractors"].count > 0


@pytest.mark.parametrize("reader", [{}, {"pattern": "{subject}/{image}"}])
def test_a_folder_of_strangers_is_an_error_too(reader):
    faces = toys.orl_folder(Path()) / "orl"
    (faces / "s4").rename(faces / "unknown")

    def content(**settings):
        dataset = {"pattern" if reader else "folders": {"path": "orl", **reader, **settings}}
        return {"dataset": dataset, "protocol": toys.ONE_SHOT}

    with pytest.raises(InputError, match="unknown/1.pgm: 'unknown' names no subject"):
        loaded(content())
    assert len(loaded(content(distractors="unknown")).folds[0].test.gallery) == 3 + 3
    assert len(loaded(content(rename={"subject": {"unknown": "ann"}})).folds[0].test.gallery) == 4


@pytest.mark.parametrize("task", ["identification", "reidentification", "cross-modal"])
@pytest.mark.parametrize("meaning", ["junk", "distractors"])
def test_through_init_each_distractor_is_a_rival_and_junk_is_none(cli, task, meaning):
    probes, mates, strangers = write_list()
    command = "init", "list.csv", "--features", "v.npy", "--task", task, "--out", "p.yaml"
    status, _, errors = cli(*command)
    assert status == 2 and not Path("p.yaml").exists()
    (option,) = shlex.split(re.search(f"--{meaning}='-1'", errors)[0])
    assert cli(*command, option)[0] == 0
    run = biofw.run("p.yaml", "cosine", jobs=1)
    gallery = mates if meaning == "junk" else np.vstack([mates, strangers])
    probes, gallery = (each / np.linalg.norm(each, axis=1)[:, None] for each in (probes, gallery))
    for rank in (1, 5):
        expected = rank_rate(probes, gallery, rank)
        assert run["cosine"].metrics[f"rank{rank}"].mean == pytest.approx(expected)
    assert f"{meaning[1:]}: 60, such as x0." in repr(run)


@pytest.mark.parametrize(
    "protocol",
    [
        {"identification": {"test_subjects": 5, "trials": 3, "enrol": 1}},
        {"identification": {"enrol_each": "camera"}},
        {"open-set": {"test_subjects": 5, "enrol": 1, "unknown_subjects": 2}},
        {"reidentification": {"test_subjects": 5, "trials": 3}},
        {"cross-modal": {"test_subjects": 5, "trials": 3}},
    ],
)
def test_distractors_join_every_gallery_and_change_no_draw(protocol):
    write_list(roles=("", "", ""))

    def parts(experiment):
        ids = experiment.samples.column("id")
        folds = experiment.folds
        return [
            [set(ids[each]) for each in (f.train, f.test.probes, f.test.gallery)] for f in folds
        ]

    strangers = {f"x{at}" for at in range(STRANGERS)}
    without = parts(loaded(file(protocol, junk="-1")))
    expected = [[train, probes, gallery | strangers] for train, probes, gallery in without]
    assert parts(loaded(file(protocol, distractors="-1"))) == expected


def test_distractors_that_are_probes_are_an_open_sets_strangers():
    write_list(roles=("probe", "gallery", "probe"))
    (fold,) = loaded(file("open-set", distractors="-1")).folds
    assert (len(fold.test.probes), len(fold.test.gallery)) == (PEOPLE + STRANGERS, PEOPLE)


def test_no_two_distractors_are_a_mated_pair():
    write_list(roles=("", "", ""))
    experiment = loaded(file(toys.VERIFICATION, distractors="-1"))
    subjects = experiment.samples.codes("subject")
    tests = [fold.test for fold in experiment.folds]
    assert sum((subjects[t.probes] == subjects[t.references]).sum() for t in tests) == PEOPLE


def test_junk_on_the_protocol_as_the_first_release_wrote_it_is_the_same_experiment():
    write_list()
    old = loaded(file({"reidentification": {"junk": ["-1"]}}))
    new = loaded(file("reidentification", junk=["-1"]))
    assert (old.fingerprint, old.findings) == (new.fingerprint, new.findings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"distractors": "crowds"}, "'distractors' names the subject 'crowds', which no sample"),
        ({"junk": "crowd", "distractors": "crowd"}, "under both"),
        ({"exclude": "X3"}, "'X3', which is no sample's id, so 'x3' would stay in"),
    ],
)
def test_a_slip_that_would_leave_samples_in_is_refused(settings, message):
    write_list("crowd")
    with pytest.raises(InputError, match=message):
        loaded(file(**settings))


@pytest.mark.parametrize("typed", ["s1", "s1/", "s1/2", "2.pgm", "orl/s1/2.pgm", "S1/2.PGM"])
def test_an_exclusion_that_is_not_a_whole_id_is_refused(typed):
    toys.orl_folder(Path())
    with pytest.raises(InputError, match="would stay in"):
        biofw.create("dataset", "folders", path="orl", exclude=[typed]).read(Path())


def test_all_that_a_reader_leaves_out_is_counted():
    faces = toys.orl_folder(Path()) / "orl"
    toys.save_image(faces / "group.png", toys.noise(99))
    settings = {"exclude": ["s1/2.pgm", "s1/2.bmp"], "only": {"image": [1, 2]}, "junk": "s4"}
    content = {"dataset": {"folders": {"path": "orl", **settings}}, "protocol": toys.ONE_SHOT}
    assert {name: (f.count, f.example) for name, f in loaded(content).findings.items()} == {
        "left_out_with_no_subject": (1, "group.png"),
        "left_out_by_exclude": (1, "s1/2.pgm"),
        "left_out_as_junk": (3, "s4/1.pgm"),
        "left_out_by_only": (3, "s1/3.pgm"),
    }


@pytest.mark.parametrize(
    "choice",
    [
        file({"identification": {"gallery": {"light": "dim"}}}),
        file(only={"light": "dim"}),
        {**file(), "conditions": {"hard": {"very": {"light": "dim"}}}},
    ],
)
def test_a_selection_that_would_miss_another_spelling_is_refused(choice):
    np.save("v.npy", np.eye(3))
    Path("list.csv").write_text("id,subject,light\na,ann,dim\nb,ann,bright\nc,bob,Dim\n")
    with pytest.raises(InputError, match="'dim' is selected, and 'Dim' may or may not be the same"):
        loaded(choice)


def test_a_spreadsheets_error_is_nobody():
    assert all(map(names_nobody, ["#REF!", "#VALUE!", "#DIV/0!"])) and not names_nobody("#12")
