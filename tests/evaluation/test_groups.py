"""A group of people has the pairs within it, and a condition of capture those of its probes."""

import csv
import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

import toys
from biofw.evaluation.groups import LabelledPairs, is_a_group
from biofw_verification.protocol import Verification

EUCLIDEAN = {"comparator": "euclidean"}
FNMR = "fnmr@fmr=0.05"
BY = ["sex", "pose"]


def people():
    """The sexes lie apart. Four in five poses are frontal, and the first image is the gallery's."""
    rng, samples = np.random.default_rng(0), []
    for index, sample in enumerate(toys.clusters(36, noise=0.9)):
        is_female = index // 4 % 3 == 0
        labels = {
            "sex": "female" if is_female != (index == 5) else "male",  # One is wrong.
            "pose": "frontal" if rng.random() < 0.8 else "profile",
        }
        features = sample.features + np.float32(2 * is_female)
        samples.append(replace(sample, features=features, conditions=sample.conditions | labels))
    return samples


SAMPLES = people()
WITH_ROLES = [
    replace(sample, role="probe" if index % 4 else "gallery")
    for index, sample in enumerate(SAMPLES)
]


def comparisons(result, fold=0):
    """Return each comparison that counts as its two samples and its score."""
    outcome, samples = result.outcomes[fold], result.experiment.samples
    counted = outcome.fold.test.counted(samples)
    first, second = (np.broadcast_to(side, counted.shape) for side in outcome.fold.test.sides)
    rows = zip(first[counted], second[counted], outcome.scores[counted].tolist(), strict=True)
    return [(samples[probe], samples[reference], score) for probe, reference, score in rows]


def check(figures, rows, label, belongs, fold=0):
    """Hold figures, as JSON has them, against a count over the rows."""
    threshold = figures[FNMR]["threshold"][fold]
    for value in {probe.conditions[label] for probe, *_ in rows}:
        own = [
            (probe.subject == reference.subject, score)
            for probe, reference, score in rows
            if belongs([sample.conditions[label] == value for sample in (probe, reference)])
        ]
        found = figures[f"{FNMR}/{value}"]
        fmr = np.mean([score >= threshold for mated, score in own if not mated])
        fnmr = np.mean([score < threshold for mated, score in own if mated])
        assert (found["fmr"][fold], found["folds"][fold]) == pytest.approx((fmr, fnmr))
        auc = roc_auc_score(*zip(*own, strict=True))
        assert figures[f"auc/{value}"]["folds"][fold] == pytest.approx(auc)


def the_probe(sides):
    return sides[0]


def figures_of(cli, *arguments, by=BY):
    options = [word for label in by for word in ("--by", label)]
    status, out, err = cli("metrics", *arguments, *options, "--fmr", "0.05", "--json")
    assert status == 0, err
    return json.loads(out)["results"][0]["metrics"]


def write(file, header, rows):
    with open(file, "w", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])


@dataclass
class OwnCode(Verification):
    def evaluate(self, samples, outcome):
        return super().evaluate(samples, outcome)


DRAWN = {"fmr": (0.05,), "non_mated_per_mated": 4}


@pytest.mark.parametrize(
    ("samples", "protocol", "of_a_pose"),
    [
        (SAMPLES, {"verification": {**DRAWN, "folds": 2}}, the_probe),
        (SAMPLES, OwnCode(**DRAWN, folds=2), the_probe),
        (WITH_ROLES, {"verification": DRAWN}, the_probe),
        (WITH_ROLES, {"all-pairs": {"fmr": [0.05]}}, the_probe),
        (SAMPLES, {"all-pairs": {"fmr": [0.05]}}, any),
    ],
)
def test_a_run_and_its_export_give_the_figures_of_brute_force(cli, samples, protocol, of_a_pose):
    result = toys.run(EUCLIDEAN, samples, protocol, by=BY, out="out")
    figures = [result.to_json()["metrics"]]
    if isinstance(protocol, dict):
        assert cli("export", result.folder, "--out", "scores.csv")[0] == 0
        figures.append(figures_of(cli, "scores.csv"))
        for name in (f"{FNMR}/female", "eer/female", "eer/profile"):
            assert figures[1][name]["interval"] == pytest.approx(figures[0][name]["interval"], 0.1)
    for found in figures:
        for fold in range(len(result.outcomes)):
            check(found, comparisons(result, fold), "sex", all, fold)
            check(found, comparisons(result, fold), "pose", of_a_pose, fold)


@pytest.fixture(scope="module")
def search():
    result = toys.run(EUCLIDEAN, SAMPLES, toys.ONE_SHOT, by=BY)
    return result.with_metrics([FNMR, "auc"])


def test_a_groups_probes_still_search_the_whole_gallery(cli, search):
    rows = comparisons(search)
    tops = {probe.id: (probe, top) for probe, top, _ in sorted(rows, key=lambda row: row[2])}
    hits = [p.subject == top.subject for p, top in tops.values() if p.conditions["sex"] == "male"]
    for name, samples in (("probes.csv", SAMPLES), ("gallery.csv", SAMPLES)):
        chosen = [s for s in samples if (s.conditions["image"] == "1") == (name == "gallery.csv")]
        write(name, ["subject", *BY], ([s.subject, *map(s.conditions.get, BY)] for s in chosen))
    np.save("matrix.npy", search.outcomes[0].scores)
    matrix = figures_of(cli, "matrix.npy", "--probes", "probes.csv", "--gallery", "gallery.csv")
    for figures in (search.to_json()["metrics"], matrix):
        assert figures["rank1/male"]["mean"] == pytest.approx(np.mean(hits))
        check(figures, rows, "sex", all)
        check(figures, rows, "pose", the_probe)


@pytest.mark.parametrize(
    "sides", [("probe_{}", "bio_ref_{}"), ("{}", "Gallery {}"), ("{}1", "{}2"), ("{}", "other{}")]
)
@pytest.mark.parametrize("ids", [("probe", "reference", "label"), ("real_id", "claimed_id", "x")])
def test_a_score_file_gives_the_references_group_or_shows_it_by_its_subjects(
    cli, search, sides, ids
):
    rows = [row for row in comparisons(search) if row[0].subject != "s1"]  # The wrong label.
    rows = [row for row in rows if row[1].subject != "s1"]
    name = (lambda sample: sample.id) if "label" in ids else (lambda sample: sample.subject)
    lines = (
        [*map(name, both), int(both[0].subject == both[1].subject), score]
        + [sample.conditions[label] for label in BY for sample in both]
        for *both, score in rows
    )
    write("s.csv", [*ids, "score", *(side.format(label) for label in BY for side in sides)], lines)
    figures = figures_of(cli, "s.csv")
    check(figures, rows, "sex", all)
    check(figures, rows, "pose", the_probe)


@pytest.mark.parametrize(
    "sides", [("{}", "ref_{}"), ("test_{}", "enrollment_{}"), ("{}_probe", "{}_reference")]
)
def test_the_references_group_is_found_in_a_file_without_ids(cli, search, sides):
    rows = comparisons(search)
    lines = (
        [int(both[0].subject == both[1].subject), score]
        + [sample.conditions[label] for label in BY for sample in both]
        for *both, score in rows
    )
    write("s.csv", ["label", "score", *(side.format(by) for by in BY for side in sides)], lines)
    check(figures_of(cli, "s.csv"), rows, "sex", all)


def test_a_column_that_describes_the_pair_keeps_its_rows(cli, search):
    rows = [(p, r, s, p.conditions["sex"] + r.conditions["sex"]) for p, r, s in comparisons(search)]
    lines = ([p.id, p.subject, r.subject, score, kind] for p, r, score, kind in rows)
    write("s.csv", ["probe", "probe_subject", "reference_subject", "score", "kind"], lines)
    figures = figures_of(cli, "s.csv", by=["kind"])
    across = [s for p, r, s, kind in rows if kind == "femalemale" and p.subject != r.subject]
    fmr = np.mean(np.array(across) >= figures[FNMR]["threshold"][0])
    assert figures[f"{FNMR}/femalemale"]["fmr"] == [pytest.approx(fmr)]


@pytest.mark.parametrize("protocol", ["verification", "all-pairs"])
def test_a_group_of_one_person_has_no_false_match_rate(protocol):
    alone = {0: "solo", 1: "solo", 2: "solo", 3: "solo", 4: "once"}
    samples = [
        replace(sample, conditions={"sex": alone.get(index, sample.conditions["sex"])})
        for index, sample in enumerate(SAMPLES)
    ]
    settings = {"fmr": [0.05], "folds": 2}
    metrics = toys.run(EUCLIDEAN, samples, {protocol: settings}, by=["sex"]).metrics
    (solo,) = metrics[f"{FNMR}/solo"].measures
    assert solo.value is not None and "fmr" not in solo.details
    assert "eer/once" not in metrics


def test_the_rule_is_agreement_beyond_chance():
    rng, mated = np.random.default_rng(0), np.arange(400) < 200
    found = set()
    for share in np.linspace(0.1, 0.9, 30):
        first, drawn = rng.choice(3, (2, 400), p=[0.7, 0.2, 0.1])
        second = np.where(mated & (rng.random(400) < share), first, drawn)
        one, other = first[mated], second[mated]
        kappa = cohen_kappa_score(np.r_[one, other], np.r_[other, one])
        answer = is_a_group("abc", [LabelledPairs(first, second, mated, ~mated)])
        assert answer == (kappa >= 0.5)
        found.add(answer)
    assert found == {True, False}
