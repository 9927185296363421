"""The audit of labels, against loops over every trial and against planted errors."""

import csv
import io
import itertools
import json
import re
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.api import InputError, Outcome
from biofw.scores.export import write_bob_csv

METHODS = {"a": {"comparator": "cosine"}, "b": {"comparator": "euclidean"}}
SEARCH = {"identification": {"gallery": {"image": [1, 2]}}}
ALL = 10**6


def mislabelled(noise=0.7, subjects=12):
    """`0-0` is listed under the wrong subject, and `5-1` gives no template."""
    samples = toys.clusters(subjects, 4, noise, dimension=16)
    samples[0] = replace(samples[0], subject="s1")
    samples[21] = replace(samples[21], features=np.full(16, np.nan, np.float32))
    return samples


def rescored(result, change):
    outcomes = [
        Outcome(each.fold, change(each.scores.astype(float), fold))
        for fold, each in enumerate(result.outcomes)
    ]
    return replace(result, outcomes=outcomes)


def by_hand(results):
    """Return the least overlap of each suspect trial, by the manual's words."""
    verdicts = defaultdict(lambda: defaultdict(list))
    for result in results:
        samples = result.experiment.samples
        for outcome in result.outcomes:
            test = outcome.fold.test
            columns = np.broadcast_arrays(*test.sides, outcome.scores, test.counted(samples))
            rows = [
                (samples[i], samples[j], score)
                for i, j, score, counts in zip(*(c.ravel().tolist() for c in columns), strict=True)
                if counts and not np.isnan(score)
            ]
            classes = {
                mated: np.array([s for i, j, s in rows if (i.subject == j.subject) == mated])
                for mated in (True, False)
            }
            for one, other, score in rows:
                mated = one.subject == other.subject
                sign = 1 if mated else -1
                overlap = share_above(sign * classes[not mated], sign * score)
                worse = share_above(-sign * classes[mated], -sign * score)
                trial = frozenset([one.id, other.id]), mated
                verdicts[trial][result.method].append(overlap if overlap > worse else 0)
    least = {
        trial: min(map(min, own.values()))
        for trial, own in verdicts.items()
        if len(own) == len(results)
    }
    return {trial: float(overlap) for trial, overlap in least.items() if overlap}


def share_above(values, score):
    return Fraction(int(2 * (values > score).sum() + (values == score).sum()), 2 * len(values))


def listed(audit):
    found = {(frozenset([t.probe, t.reference]), t.mated): t.overlap for t in audit.trials}
    assert len(found) == len(audit.trials)
    return found


@pytest.mark.parametrize(
    "protocol",
    [toys.VERIFICATION, "all-pairs", SEARCH, "reidentification"],
    ids=["pairs", "all-pairs", "search", "cameras"],
)
def test_it_lists_what_the_rule_says_with_ties_and_failures(protocol):
    a, b = toys.run_all(METHODS, mislabelled(1.3), protocol).results
    rng = np.random.default_rng(0)
    b = rescored(b, lambda s, _: np.where(rng.random(s.shape) < 0.1, np.nan, s.round()))
    audit, expected = biofw.audit(a, b, top=ALL), by_hand([a, b])
    assert listed(audit) == expected
    assert audit.false_non_matches == sum(mated for _, mated in expected) > 0
    assert audit.false_matches == len(expected) - audit.false_non_matches > 0
    order = [(t.overlap, round(sum(t.overlaps.values()), 9)) for t in audit.trials]
    assert order == sorted(order, reverse=True)
    sums = defaultdict(float)
    for (pair, _), overlap in expected.items():
        for name in pair:
            sums[name] += overlap
    assert {each.id: each.overlap for each in audit.samples} == pytest.approx(sums)
    assert (
        f"b failed say nothing of a label, so none is listed: {b.counts['failed_comparisons']}"
        in str(audit)
    )
    kinds = [[t for t in audit.trials if t.mated == kind][:2] for kind in (True, False)]
    assert biofw.audit(b, a, top=2).trials == [t for t in audit.trials if t in kinds[0] + kinds[1]]


def test_a_trial_in_several_folds_comes_once_and_no_scale_matters():
    a, b = toys.run_all(METHODS, mislabelled(1.3), SEARCH).results
    rng = np.random.default_rng(0)

    def thrice(result):
        (own,) = result.outcomes
        experiment = replace(result.experiment, folds=[own.fold] * 3)
        result = replace(result, experiment=experiment, outcomes=[own] * 3)
        return rescored(result, lambda s, _: s + 0.3 * np.nanstd(s) * rng.normal(size=s.shape))

    a, b = thrice(a), thrice(b)
    expected = by_hand([a, b])
    assert len(expected) > 5
    warped = rescored(b, lambda scores, fold: np.exp(scores) * 1000**fold - fold)
    assert listed(biofw.audit(a, b, top=ALL)) == expected == listed(biofw.audit(a, warped, top=ALL))


@pytest.mark.parametrize("protocol", ["all-pairs", SEARCH], ids=["all-pairs", "search"])
def test_a_mislabelled_sample_comes_first_with_errors_of_both_kinds(protocol):
    first = biofw.audit(*toys.run_all(METHODS, mislabelled(0.4), protocol).results).samples[0]
    assert (first.id, first.subject) == ("0-0", "s1")
    assert first.false_matches >= 2 and first.false_non_matches >= 2


def test_flipped_labels_of_a_list_come_first():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(200), 2)
    centres = rng.normal(size=(200, 32))[subjects]
    pairs = np.r_[np.arange(400).reshape(-1, 2), np.arange(1, 399).reshape(-1, 2)]
    mated = subjects[pairs[:, 0]] == subjects[pairs[:, 1]]
    mated[flipped := [3, 50, 120, 230, 300, 390]] ^= True
    results = [
        biofw.evaluate(centres + 0.4 * rng.normal(size=(400, 32)), pairs=pairs, mated=mated, name=n)
        for n in "ab"
    ]
    ids = results[0].experiment.samples.column("id")
    planted = {(frozenset(ids[pairs[row]]), bool(mated[row])) for row in flipped}
    assert set(list(listed(biofw.audit(*results)))[:6]) == planted


def test_a_tally_of_pairs_gives_the_same_list_and_one_of_searches_a_reason():
    samples = mislabelled(1.3)
    whole, tallied = (
        toys.run_all(METHODS, samples, "all-pairs", max_scores=most).results for most in (None, 1)
    )
    assert tallied[0].tallied
    expected = biofw.audit(*whole, top=ALL).to_json()
    assert biofw.audit(*tallied, top=ALL).to_json() == expected
    assert biofw.audit(whole[0], tallied[1], top=ALL).to_json() == expected
    (own,) = tallied[0].outcomes
    names = "tail_rows", "tail_columns", "tail_scores"
    cut = replace(own.scores, **{name: getattr(own.scores, name)[-30:] for name in names})
    cut = replace(cut, floor=float(own.scores.tail_scores[-31]))
    short = biofw.audit(replace(tallied[0], outcomes=[replace(own, scores=cut)]), top=ALL)
    assert listed(short).items() < by_hand(whole[:1]).items()
    assert short.false_matches == 30 and "keeps a tally" in short.notes[0]
    with pytest.raises(InputError, match="false matches of searches.*--max-scores"):
        biofw.audit(toys.run(METHODS["a"], samples, SEARCH, max_scores=1))


def test_templates_are_audited_as_samples(cli):
    samples = toys.clusters(8, 6, 0.4, dimension=16)
    rows = [(s.id, s.subject, f"t{at // 2}") for at, s in enumerate(samples)]
    rows[:2] = [(name, "s1", template) for name, _, template in rows[:2]]
    Path("m.csv").write_text("id,subject,template\n" + "".join(",".join(r) + "\n" for r in rows))
    np.save("f.npy", [sample.features for sample in samples])
    dataset = {"manifest": {"path": "m.csv", "features": "f.npy", "templates": True}}
    results = toys.run_all(METHODS, dataset, "all-pairs", out="results").results
    audit = biofw.audit("results", top=ALL)
    assert audit.samples[0].id == "t0" and listed(audit) == by_hand(results)
    status, _, error = cli("audit", "results", "--html", "a.html", "--pictures")
    assert status == 2 and "compares templates" in error


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, SEARCH], ids=["pairs", "search"])
def test_exported_files_give_the_list_of_their_results(protocol, cli):
    results = toys.run_all(METHODS, mislabelled(1.3), protocol).results
    write_bob_csv(results[0], "a.csv")
    write_bob_csv(rescored(results[1], lambda scores, _: -scores), "b.csv")
    status, out, _ = cli("audit", "a.csv", "b.csv", "--distance", "b.csv", "--json", "--top", ALL)
    trials = json.loads(out)["trials"]
    found = {(frozenset([t["probe"], t["reference"]]), t["mated"]): t["overlap"] for t in trials}
    assert status == 0 and found == by_hand(results)
    assert "b.csv has an AUC of 50% or less" in cli("audit", "a.csv", "b.csv")[1]
    Path("c.csv").write_text("".join(Path("a.csv").read_text().splitlines(True)[:-1]))
    assert "do not hold the same comparisons" in cli("audit", "a.csv", "c.csv")[2]


def test_samples_of_a_file_that_share_a_name_stay_apart(cli):
    lines = ["probe_subject,probe,reference_subject,reference,score"]
    for one, other in itertools.combinations(itertools.product("abc", "123"), 2):
        score = -5 if (one, other) == (("b", "1"), ("b", "2")) else int(one[0] == other[0])
        lines.append(",".join([*one, *other, str(score)]))
    Path("owned.csv").write_text("\n".join(lines))
    (trial,) = json.loads(cli("audit", "owned.csv", "--json")[1])["trials"]
    assert (trial["probe"], trial["reference"], trial["overlap"]) == ("b/1", "b/2", 1)
    cells = itertools.product(range(5), repeat=2)
    rows = (f"{i},{j},{int(i == j)},{9 if (i, j) == (1, 2) else int(i == j)}\n" for i, j in cells)
    Path("apart.csv").write_text("probe,reference,label,score\n" + "".join(rows))
    (trial,) = json.loads(cli("audit", "apart.csv", "--json")[1])["trials"]
    assert (trial["probe"], trial["reference"], trial["mated"]) == ("1", "2", False)


def test_users_text_stays_text_in_every_format(cli):
    samples, name = mislabelled(0.4), "=1+1 <b>[red]\x1b"
    samples[0] = replace(samples[0], id=name)
    toys.run_all({"@a": METHODS["a"]}, samples, "all-pairs", out="results")
    assert json.loads(cli("audit", "results", "--json")[1])["samples"][0]["id"] == name
    table = cli("audit", "results", "--html", "a.html")[1]
    assert r"=1+1 <b>[red]\x1b" in table and "\x1b" not in table
    assert "=1+1 &lt;b&gt;" in (page := Path("a.html").read_text()) and "<img" not in page
    for more, column in (((), "probe"), (("--samples",), "id")):
        rows = csv.DictReader(io.StringIO(cli("audit", "results", "--format", "csv", *more)[1]))
        assert r"'=1+1 <b>[red]\x1b" in [row[column] for row in rows]


def test_the_page_shows_the_pictures_of_each_trial(cli):
    tiny = {**toys.PIXELS, "aligner": {"crop": {"size": [4, 4]}}}
    audit = biofw.audit(toys.run(tiny, out="results"), top=2)
    assert cli("audit", "results", "--top", 2, "--html", "a.html", "--pictures")[0] == 0
    shown = re.findall(r'<img alt="(.*?)" src="data:image/jpeg', Path("a.html").read_text())
    names = [name for trial in audit.trials for name in (trial.probe, trial.reference)]
    assert len(names) == 8 and shown == [*names, *(sample.id for sample in audit.samples)]


def test_no_error_gives_an_empty_list_and_bad_input_a_reason(cli):
    clean = toys.clusters(8, 4, 0.01)
    result = toys.run(METHODS["a"], clean, "all-pairs", out="results")
    assert "No trial is wrong" in cli("audit", "results", "--html", "a.html")[1]
    assert cli("audit", "results", "--format", "csv")[1].count("\n") == 1
    with pytest.raises(InputError, match="no fold with both mated and non-mated"):
        biofw.audit(rescored(result, lambda scores, _: scores * np.nan))
    toys.run(METHODS["a"], clean, SEARCH, out="others")
    Path("bare.csv").write_text("label,score\n1,0.9\n0,0.1\n")
    for arguments, reason in [
        (["results", "others"], "2 boards"),
        (["results", "--top", 0], "from 1 up"),
        (["results", "--pictures"], "give --html"),
        (["results", "--html", "bare.csv"], "not a page of biofw's"),
        (["results", "bare.csv"], "folders or score files"),
        (["bare.csv"], "do not each name a probe and a reference"),
        (["bare.csv", "--distance", "A"], "none of the files"),
    ]:
        status, _, error = cli("audit", *arguments)
        assert status == 2 and reason in error


def test_two_networks_find_five_of_the_seven_errata_of_lfw(data):
    files = [data / "lfw-embeddings" / f"{name}.npz" for name in ("ms1m", "casia")]
    run = biofw.run("lfw", features=files, data=data, jobs=1)
    people = "Janica_Kostelic Nora_Bendijo Martha_Bowen Elisabeth_Schumacher Debra_Messing"
    errata = [*((name, 2) for name in people.split()), ("Jim_OBrien", 2), ("Jim_OBrien", 3)]
    known = {(f"{name}/{name}_0001.jpg", f"{name}/{name}_000{n}.jpg") for name, n in errata}
    first = {(trial.probe, trial.reference) for trial in biofw.audit(*run.results).trials[:20]}
    assert len(known & first) >= 5
