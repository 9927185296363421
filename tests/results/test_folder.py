import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.storage import npz

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def saved(tmp_path):
    return toys.run(toys.PIXELS, out=tmp_path / "out")


def edit(folder, **changes):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps({**manifest, **changes}))


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, toys.ONE_SHOT, "reidentification"])
def test_a_result_opens_whole_with_every_score_and_id(tmp_path, protocol):
    result = toys.run(toys.PIXELS, protocol=protocol, out=tmp_path)
    loaded = biofw.load(result.folder)
    assert loaded.to_json() == result.to_json()
    assert loaded.experiment.fingerprint == result.experiment.fingerprint
    assert np.array_equal(toys.scores(loaded), toys.scores(result))
    assert [s.id for s in loaded.experiment.samples] == [s.id for s in result.experiment.samples]


def test_the_manifest_says_what_was_run(saved, tmp_path):
    text = (saved.folder / "manifest.json").read_text()
    manifest = json.loads(text)
    assert (manifest["format"], manifest["protocol"], manifest["seed"]) == (3, "toy", 0)
    assert manifest["settings"]["descriptor"] == [{"pixels": {"colour": False}}]
    assert manifest["versions"]["numpy"] == np.__version__
    assert manifest["timings"]["total"] > 0
    assert manifest["template_bytes"] == 16 * 16 * 4
    assert str(tmp_path) not in text


def test_an_edited_manifest_changes_no_figure(saved):
    edit(saved.folder, metrics={"accuracy": {"mean": 1}}, fingerprint="0", uses={}, rules={})
    loaded = biofw.load(saved.folder)
    assert (loaded.metrics, loaded.uses) == (saved.metrics, saved.uses)
    assert loaded.experiment.fingerprint == saved.experiment.fingerprint


def test_a_new_run_never_destroys_a_result_and_a_repeat_adds_none(saved, tmp_path):
    assert toys.run(toys.PIXELS, out=tmp_path / "out", cache=False).folder == saved.folder
    other = toys.run({**toys.PIXELS, "comparator": "euclidean"}, out=tmp_path / "out")
    assert set(saved.folder.parent.iterdir()) == {saved.folder, other.folder}
    (saved.folder / "scores.npz").write_bytes(b"")
    assert biofw.load(toys.run(toys.PIXELS, out=tmp_path / "out").folder).metrics == saved.metrics


def test_a_methods_name_cannot_lead_outside_the_folder(tmp_path):
    run = toys.run_all({"../../x": toys.PIXELS}, out=tmp_path / "out")
    assert run["../../x"].folder.parent == tmp_path / "out" / "toy"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit(folder, format=4), "format 4.*Upgrade"),
        (lambda folder: edit(folder, timings="fast"), "'timings' is wrong"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "scores.npz").write_bytes(b"PK"), "damaged"),
        (lambda folder: (folder / "scores.npz").unlink(), "has no scores.npz"),
    ],
)
def test_a_damaged_or_newer_folder_is_named(saved, damage, message):
    damage(saved.folder)
    with pytest.raises(InputError, match=f"{saved.folder.name}.*{message}"):
        biofw.load(saved.folder)


def test_the_fingerprint_covers_data_folds_and_rules_but_no_method_or_id():
    def fingerprint(samples=None, comparator="cosine", **rules):
        protocol = {"identification": {"enrol": 1, **rules}}
        return toys.run_all(
            {"m": {"comparator": comparator}}, samples or toys.clusters(), protocol
        ).fingerprint

    renamed = [replace(sample, id=sample.id + "x") for sample in toys.clusters()]
    assert fingerprint() == fingerprint(comparator="euclidean") == fingerprint(renamed)
    others = [fingerprint(toys.clusters(seed=1)), fingerprint(seed=1), fingerprint(fusion="mean")]
    assert len({fingerprint(), *others}) == 4


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*/*")), ids=lambda each: each.name)
def test_a_result_that_a_release_wrote_still_opens_with_its_figures(folder):
    manifest, loaded = json.loads((folder / "manifest.json").read_text()), biofw.load(folder)
    for name, figure in manifest["metrics"].items():
        assert loaded.metrics[name].folds == pytest.approx(figure["folds"])


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*/*")), ids=lambda each: each.name)
def test_a_result_that_a_release_wrote_shares_a_board_with_a_new_one(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    method = {**toys.PIXELS, "comparator": "euclidean"}
    file = {name: manifest[name] for name in ("dataset", "rules")} | {"name": manifest["protocol"]}
    file["protocol"] = file.pop("rules")
    new = biofw.run(file, {"new": method}, jobs=1)["new"]
    (board,) = biofw.leaderboard(folder, new).boards
    assert len(board.results) == 2
    if manifest["format"] >= 3:  # Protocol files state fingerprints, so these may never change.
        assert biofw.load(folder).experiment.fingerprint == manifest["fingerprint"]
        assert new.experiment.fingerprints[-1] == manifest["fingerprints"][-1]


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored["experiment"]["folds"][0]["test"].update(probes=np.full(16, -1)),
        lambda stored: stored.update(scores=[np.tile(each, 2) for each in stored["scores"]]),
        lambda stored: stored["experiment"]["subject"].__setitem__(0, None),
    ],
)
def test_scores_that_do_not_fit_their_samples_give_no_figure(tmp_path, change):
    folder = toys.run({"comparator": "cosine"}, toys.clusters(8, 3), toys.ONE_SHOT, out="o").folder
    change(stored := npz.read(folder / "scores.npz"))
    with (folder / "scores.npz").open("wb") as stream:
        npz.write(stream, stored)
    with pytest.raises(InputError, match="is damaged: "):
        biofw.load(folder)
