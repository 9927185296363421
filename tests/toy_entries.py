"""What the tests of `biofw trials` and `biofw import` share."""

import csv
from dataclasses import replace

import numpy as np

import biofw
import toys

SPLITS = {"test_subjects": 12, "trials": 3}
KINDS = {
    "pairs": {"verification": {"folds": 3, "fmr": [0.1]}},
    "all pairs": {"all-pairs": {"fmr": [0.02]}},
    "all pairs in folds": {"all-pairs": {"fmr": [0.05], "folds": 2}},
    "closed set": {"identification": {"enrol": 2, "ranks": [1, 3]}},
    "closed set in splits": {"identification": {"enrol": 2, "fusion": "mean", **SPLITS}},
    "open set": {"open-set": {"enrol": 2, "unknown_subjects": 8, "fpir": [0.2]}},
    "open set in splits": {
        "open-set": {"enrol": 2, "unknown_subjects": 5, "fpir": [0.2], **SPLITS}
    },
    "cameras": {"reidentification": {"probes": {"image": [1, 2]}, "gallery": {"image": [1, 3, 4]}}},
    "cameras in splits": {"reidentification": {"probes": {"image": 1}, **SPLITS}},
    "modalities": {"cross-modal": {"folds": 2, "ranks": [1, 2]}},
}


def samples():
    plain = toys.clusters(20, noise=0.9)
    return [replace(each, modality="uvw"[int(each.id[-1]) % 3]) for each in plain]


def protocol(kind, listing=None, **settings):
    ((name, own),) = KINDS[kind].items()
    dataset = toys.Given(listing or samples())
    return {"name": "toy", "dataset": dataset, "protocol": {name: {**own, **settings}}}


def run(file, method=None, **options):
    result = biofw.run(file, {"run": method or {"comparator": "cosine"}}, jobs=1, **options)["run"]
    if "all-pairs" not in file["protocol"]:
        return result
    # Figures by condition read both halves of the matrix, whose last bits may differ.
    halves = [(each, np.triu(each.scores)) for each in result.outcomes]
    return replace(result, outcomes=[replace(each, scores=up + up.T) for each, up in halves])


def read(file):
    with open(file, newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def write(rows, file="scores.csv", **dialect):
    with open(file, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **dialect).writerows(rows)
    return file


def cosine(one, other):
    one, other = one.astype(float), other.astype(float)
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)))


def scored(file, features=None):
    """Return the rows of a protocol's plain list with their scores, and with no header."""
    features = features or {each.id: each.features for each in samples()}
    biofw.write_trials(file, "trials.csv", force=True)
    return [[*row, cosine(features[row[0]], features[row[1]])] for row in read("trials.csv")[1:]]


def imported(rows, file, header=("probe", "reference", "score"), **options):
    scores = write([header, *rows] if header else rows)
    return biofw.import_scores(scores, file, "entry", **{"pretrained": False, **options})


def figures(result):
    """Return each fold's figures, but those that depend on how a threshold was fixed."""
    return {
        name: summary.folds
        for name, summary in result.metrics.items()
        if name.partition("/")[0] not in ("accuracy", "hter")
    }
