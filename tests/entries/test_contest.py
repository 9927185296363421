"""A small contest, from a protocol file in an installed plugin to one board."""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from sklearn.metrics import roc_auc_score

import biofw
import toy_entries
import toys
from biofw.registry import registry

PEOPLE = 60
PAIRS = [
    (f"s{person}/1", f"s{(person + step) % PEOPLE}/{number}", int(not step))
    for step in (0, 1)
    for person in range(PEOPLE)
    for number in (2, 3)
]
PLUGIN = """
from biofw.api import Plugin, hookimpl

@hookimpl
def biofw_plugins():
    return [Plugin("protocol-file", "ears", "ears_contest:ears.yaml", "A contest.")]
"""
PROTOCOL = """
name: ears
version: 2
dataset: {pair-list: {path: pairs.txt, samples: {folders: {subfolder: ears}}}}
protocol: {pair-list: {folds: 2, fmr: [0.1]}}
methods:
  cosine: {descriptor: pixels, comparator: cosine}
  euclidean: {descriptor: pixels, comparator: euclidean}
"""
SCORES = {
    "Team Ann": lambda one, other: -np.abs(one - other)[:40].sum(),
    "cosine": toy_entries.cosine,
    "euclidean": lambda one, other: -np.linalg.norm(one - other),
}


def pixels(file):
    with PIL.Image.open(file) as image:
        return np.asarray(image, float).ravel()


def save_ears(data, extension):
    for person, number in itertools.product(range(PEOPLE), (1, 2, 3)):
        ear = toys.noise(person) // 5 + toys.noise([person, number]) // 2
        toys.save_image(Path(data, f"ears/s{person}/{number}{extension}"), ear)


def auc_by_fold(score):
    """Work a method's figure out from the organiser's files, with no biofw."""
    values = [score(*(pixels(f"data/ears/{name}.bmp") for name in pair[:2])) for pair in PAIRS]
    labels = [pair[2] for pair in PAIRS]
    folds = np.arange(len(PAIRS)).reshape(2, 2, -1).swapaxes(0, 1).reshape(2, -1)
    return [roc_auc_score(np.take(labels, fold), np.take(values, fold)) for fold in folds]


@pytest.fixture
def package(site, monkeypatch):
    """The folder of a plugin that this process sees as installed."""
    site.install("ears_contest", PLUGIN)
    (folder := site.folder / "ears_contest").mkdir()
    (site.folder / "ears_contest.py").rename(folder / "__init__.py")
    monkeypatch.syspath_prepend(site.folder)
    registry.cache_clear()
    yield folder
    registry.cache_clear()
    sys.modules.pop("ears_contest", None)


def test_entries_however_they_were_computed_share_one_board(package, cli):
    def command(*arguments):
        status, out, errors = cli(*arguments)
        assert status == 0, errors
        return out

    # The organiser publishes the protocol, with its fingerprints, and a blind list.
    save_ears("data", ".bmp")
    for folder in (package, Path()):
        toy_entries.write(PAIRS, folder / "pairs.txt", delimiter=" ")
    Path("unchecked.yaml").write_text(PROTOCOL)
    stated = biofw.run("unchecked.yaml", "cosine", data="data", jobs=1).experiment.fingerprints
    published = PROTOCOL + f"fingerprint: {json.dumps(stated)}\n"
    (package / "ears.yaml").write_text(published)
    command("trials", "ears", "--data=data", "--blind", "--out=trials.csv", "--samples=samples")

    # One entrant sends scores, having seen only what was published.
    header, *trials = toy_entries.read("trials.csv")
    rows = [
        [*trial, SCORES["Team Ann"](*(pixels(f"samples/{name}") for name in trial))]
        for trial in trials
    ]
    toy_entries.write([[*header, "score"], *rows], "ann.csv")
    command("import", "ann.csv", "--protocol=ears", "--name=Team Ann", "--data=data")

    # One has a lossless copy, and one wants another operating point.
    save_ears("copy", ".png")
    command("run", "ears", "--method=cosine", "--data=copy", "--jobs=1")
    Path("mine.yaml").write_text(published.replace("[0.1]", "[0.1, 0.05]"))
    command("run", "mine.yaml", "--method=euclidean", "--data=data", "--jobs=1")

    # One has altered a picture. That is refused, and left out if the check is taken away.
    toys.save_image(Path("copy/ears/s7/2.png"), toys.noise(7) // 5)
    status, _, errors = cli("run", "ears", "--data=copy", "--jobs=1")
    assert status == 2 and f"not {stated[0][:16]}" in " ".join(errors.split())
    altered = {"altered": {"descriptor": "pixels", "comparator": "cosine"}}
    biofw.run("unchecked.yaml", altered, data="copy", out="results", jobs=1)

    found = json.loads(command("leaderboard", "results", "--protocol=ears", "--json"))
    (board,), (left_out,) = found["boards"], found["left_out"]
    assert left_out.startswith("'altered'") and "content (1 sample, such as 's7/2.png')" in left_out
    assert (board["fingerprint"], board["metric"]) == (stated[0], "accuracy")
    entries = {entry["method"]: entry["metrics"] for entry in board["results"]}
    assert set(entries) == set(SCORES) and not board["apart"]
    for name, figures in entries.items():
        assert figures["auc"]["folds"] == pytest.approx(auc_by_fold(SCORES[name]))
        assert figures["fnmr@fmr=0.05"]["mean"] >= figures["fnmr@fmr=0.1"]["mean"] > 0
    tests = {(test["first"], test["second"]): test for test in board["tests"]}
    assert list(tests) == list(itertools.combinations(entries, 2))
    for (first, second), test in tests.items():
        gain = entries[first]["accuracy"]["mean"] - entries[second]["accuracy"]["mean"]
        assert test["only_first_right"] - test["only_second_right"] == round(gain * len(PAIRS))
        assert test["significant"] == (second == "Team Ann")
