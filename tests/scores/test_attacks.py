"""Presentation attacks, from the file to the figures."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest

from biofw import InputError, fuse
from biofw.reports.plots.curves import Curves
from biofw.reports.plots.histograms import histograms
from biofw.scores.comparison import compare_tables
from biofw.scores.figures import Asked, development_threshold, evaluate
from biofw.scores.reading import read_scores


def write(name, *rows):
    Path(name).write_text("".join(f"{row}\n" for row in rows))
    return name


def figures(file, *metrics, key=None, **asked):
    return evaluate("a", read_scores(file, key=key), Asked(metrics=metrics, **asked)).metrics


def tied(rng, mean, count):
    return np.where(rng.random(count) < 0.04, np.nan, np.round(rng.normal(mean, 2, count)))


def accepted(scores, threshold):
    return np.mean([np.isnan(score) or score >= threshold for score in scores])


def rejected(scores, threshold):
    return np.mean([np.isnan(score) or score < threshold for score in scores])


def test_asvspoof_2019s_figures(data):
    if not (folder := data.parent / "scores" / "asvspoof2019").is_dir():
        pytest.skip("there is no folder of score files beside the data")
    detector = figures(folder / "cm-ocsoftmax.txt", distance=True)
    assert detector["eer"].mean == pytest.approx(0.0218, abs=5e-5)
    assert detector["bpcer@apcer=0.05"].mean == pytest.approx(0.169409, abs=5e-7)
    verifier = figures(folder / "ASVspoof2019.LA.asv.eval.gi.trl.scores.txt")
    assert verifier["eer"].mean == pytest.approx(0.024581, abs=5e-7)
    assert verifier["iapar@fmr=0.01"].mean == pytest.approx(0.723, abs=5e-4)
    assert verifier["min-a-dcf"].mean == pytest.approx(0.850025, abs=5e-7)


@pytest.mark.parametrize("seed", range(6))
def test_a_detectors_figures_by_brute_force(seed):
    rng, sign = np.random.default_rng(seed), (-1) ** seed
    real = tied(rng, 3, 40)
    attacks = {"mask": tied(rng, 0, 30), "print": tied(rng, -1, 50), "wax": tied(rng, -1, 1)}
    rows = [f"bonafide,,{sign * score}" for score in real]
    rows += [f"attack,{name},{sign * score}" for name, own in attacks.items() for score in own]
    file = write("s.csv", "label,attack,score", *rng.permutation(rows))
    found = figures(file, "bpcer@apcer=0.2", threshold=sign, distance=sign < 0)
    assert found["apcer"].mean == pytest.approx(max(accepted(own, 1) for own in attacks.values()))
    assert found["apcer/species=print"].mean == pytest.approx(accepted(attacks["print"], 1))
    assert found["bpcer"].mean == pytest.approx(rejected(real, 1))
    for target in (0.05, 0.2):
        held = [
            t for t in range(-15, 15) if all(accepted(a, t) <= target for a in attacks.values())
        ]
        least = min((rejected(real, t) for t in held), default=1)
        assert found[f"bpcer@apcer={target}"].mean == pytest.approx(least)
        if held:
            fixed = development_threshold(
                "a", read_scores(file), f"apcer={target}", Asked(sign < 0)
            )
            assert all(accepted(own, sign * fixed) <= target for own in attacks.values())


@pytest.mark.parametrize("seed", range(6))
def test_a_verifiers_figures_by_brute_force(seed):
    rng, sign = np.random.default_rng(seed), (-1) ** seed
    mated, others, attacks = tied(rng, 4, 40), tied(rng, -2, 50), tied(rng, 1, 30)
    classes = {"bonafide target": mated, "bonafide nontarget": others, "A07 spoof": attacks}
    rows = [f"{name} {sign * score}" for name, own in classes.items() for score in own]
    own_costs = "min-a-dcf@p_attack=0.2,c_attack=1"
    file = write("s.txt", *rng.permutation(rows))
    found = figures(file, own_costs, fmr=[0.1], threshold=sign, distance=sign < 0)
    threshold = min(t for t in np.r_[mated, others] if t == t and np.mean(others >= t) <= 0.1)
    assert found["iapar@fmr=0.1"].mean == pytest.approx(accepted(attacks, threshold))
    assert found["iapar"].mean == pytest.approx(accepted(attacks, 1))
    rates = [
        (rejected(mated, t), accepted(others, t), accepted(attacks, t)) for t in range(-15, 15)
    ]
    for name, weights, scale in (
        ("min-a-dcf", (0.9, 0.5, 1), 0.9),
        (own_costs, (0.75, 0.5, 0.2), 0.7),
    ):
        assert found[name].mean == pytest.approx(np.dot([*rates, (1, 0, 0)], weights).min() / scale)


def test_failing_on_attacks_does_not_lower_a_detectors_eer():
    rows = ["bonafide 2", "bonafide 3", "spoof 0"]
    assert figures(write("s.txt", *rows, "spoof nan"))["eer"].mean == 0.5
    assert figures("s.txt", drop_failures=True)["eer"].mean == 0


def test_a_species_of_one_attack_has_the_exact_bound_and_so_has_the_worst():
    rows = [f"bonafide,,{n}" for n in range(1, 41)] + [f"spoof,print,{-n}" for n in range(1, 301)]
    found = figures(write("s.csv", "label,attack,score", *rows, "spoof,wax,-1"), threshold=0)
    exact = tuple(binomtest(0, 1).proportion_ci())
    assert found["apcer/species=wax"].interval == found["apcer"].interval == pytest.approx(exact)
    assert (found["bpcer@apcer=0.05"].mean, found["bpcer@apcer=0.05"].interval) == (0, None)
    assert "200 attacks of a species, for wax" in found["bpcer@apcer=0.05"].evidence().doubt


TRIALS = [
    ("s1", "u1", "-", 3),
    ("s2", "u2", "-", 0),
    ("s1", "u3", "A07", 2),
    ("s2", "u4", "A08", -1),
]
BOB_PAD = "claimed_id,test_label,is_bonafide,attack_type,score"
SCORES = "", "{u} {score}"
DETECTORS = {
    "bob.pad": [(BOB_PAD, "{s},{u},{real},{pai},{score}")],
    "one file": [("", "{u} {a} {label} {score}")],
    "own header": [("Speaker;File;Label;Attack;Score", "{s};{u};{label};{a};{score}")],
    "2019": [SCORES, ("", "{s} {u} - {a} {label}")],
    "2019, labelled twice": [("", "{u} {a} {label} {score}"), ("", "{s} {u} - {a} {label}")],
    "2021 LA": [SCORES, ("", "{s} {u} alaw ita_tx {a} {label} notrim eval")],
    "2021 DF": [SCORES, ("", "{s} {u} mp3 vcc2020 {a} {label} notrim eval other - - - -")],
    "5": [("filename\tcm-score", "{u}\t{score}"), ("", "{s} {u} F - - - AC1 {a} {label} -")],
}  # fmt: skip


def written(name, header, row, trials=TRIALS):
    rows = [
        row.format(s=s, u=u, a=a, pai=a.strip("-"), real=a == "-", score=score, label=label)
        for s, u, a, score in trials
        for label in ["bonafide" if a == "-" else "spoof"]
    ]
    return write(name, *[header] * bool(header), *rows)


@pytest.mark.parametrize("layout", DETECTORS)
def test_a_detectors_layouts(layout):
    scores, *key = DETECTORS[layout]
    key = written("key", *key[0], TRIALS[::-1]) if key else None
    table = read_scores(written("scores", *scores), key=key)
    rows = [(table.species.text(row), table.scores[row], table.mated[row]) for row in range(4)]
    assert sorted(rows) == [("", 0, True), ("", 3, True), ("A07", 2, False), ("A08", -1, False)]
    scorecard = evaluate("a", table, Asked(threshold=1))
    assert scorecard.file.resampled == ("probes" if layout == "one file" else "subjects")
    assert [row["apcer"] for row in scorecard.tables["species"].records] == [1, 0]
    assert "rank1" not in scorecard.metrics


def test_files_that_name_no_species():
    key = written("key", "filename\tcm-label", "{u}\t{label}")
    scores = written("scores", "filename\tcm-score", "{u}\t{score}")
    assert figures(scores, key=key, threshold=1)["apcer"].mean == 0.5
    for row in ("{s} {u} {label} {score}", "{s} {u} {score} {label}"):
        assert figures(written("scores", "", row), threshold=1)["apcer"].mean == 0.5
    with pytest.raises(InputError, match=r"3 trials with no score .* 'u2'"):
        read_scores(write("scores", "u1 0.5"), key=key)


def test_a_verifiers_keys_and_its_attacks_subjects():
    trials = [("s2", "u1", "bonafide", "target", 3), ("s1", "u2", "bonafide", "target", 2)]
    trials += [("s1", "u1", "bonafide", "nontarget", 0), ("s2", "u3", "A07", "spoof", 4)]
    write("key", *(" ".join(trial[:4]) for trial in trials))
    write("scores", *(f"{s} {u} {score}" for s, u, _, _, score in trials[::-1]))
    assert figures("scores", key="key", threshold=1)["iapar/species=A07"].mean == 1
    table = read_scores("scores", key="key")
    assert table.attacks.references.tolist() == [table.references[0]]
    rows = (f"{s}\t{u}\t{label.replace('non', '')}\t{label}" for s, u, _, label, _ in trials)
    write("key", "spk\tfilename\tcm-label\tasv-label", *rows)
    rows = (f"{s}\t{u}\t-\t-\t{score}" for s, u, _, _, score in trials)
    write("scores", "spk\tfilename\tcm-score\tasv-score\tsasv-score", *rows)
    assert figures("scores", key="key", threshold=5)["iapar"].mean == 0


def test_ids_before_a_verifiers_labels_are_no_species():
    table = read_scores(write("s", "u1 target 2.5", "u2 nontarget 0.5", "u3 spoof 1.5"))
    assert (table.attacks.scores.tolist(), table.attacks.species.names) == ([1.5], [""])


def test_attacks_keep_to_their_folds():
    rows = [f"{fold},{row}" for fold in (9, 10) for row in ("target,2", "nontarget,0")]
    rows = ["fold,label,score", *rows, "10,spoof,3", "9,spoof,0", "9,spoof,3"]
    assert figures(write("s.csv", *rows), threshold=1)["iapar"].folds == [0.5, 1]
    with pytest.raises(InputError, match="attacks in no fold, or in one without"):
        read_scores(write("s.csv", *rows, "11,spoof,1"))


def verifier(name, shift, rng):
    rows = []
    for person in range(40):
        rows += [f"p{person},p{person},m{person},,{rng.normal(4)}"]
        rows += [f"p{person},p{(person + 1) % 40},m{(person + 1) % 40},,{rng.normal(0)}"]
        rows += [f"p{person},,a{person}-{n},mask,{rng.normal(shift)}" for n in range(3)]
    header = "bio_ref_subject_id,probe_subject_id,probe_key,probe_attack_type,score"
    return write(name, header, *rng.permutation(rows))


def test_two_verifiers_attacks_are_paired_by_id_and_follow_a_calibration(cli):
    rng, metric = np.random.default_rng(0), "iapar@threshold=2"
    names = verifier("a.csv", 0, rng), verifier("b.csv", 3, rng)
    write("c.csv", *(lines := Path("a.csv").read_text().splitlines())[:1], *lines[:0:-1])
    write("d.csv", *(line for line in lines if "a7-1" not in line))
    a, b, c, d = (read_scores(f"{name}.csv", with_ids=True) for name in "abcd")
    assert compare_tables(names, (a, b), (False, False), metric).winner == "a.csv"
    assert compare_tables(names, (a, c), (False, False), metric).differences[metric].p == 1
    assert "attacks are left out" in compare_tables(names, (a, d), (False, False), None).notes[0]
    dev = ("metrics", "b.csv", "--dev", "a.csv", "--json")
    plain, calibrated = (
        json.loads(cli(*dev, *more)[1])["results"][0]["metrics"]["iapar"]["mean"]
        for more in ((), ("--calibrate", "logistic"))
    )
    assert 0.5 < plain == calibrated < 1


def test_a_reversed_detector_is_told_and_fixes_no_threshold(cli):
    write(
        "s.txt",
        *(
            f"{label} {sign * n}.5"
            for label, sign in (("bonafide", -1), ("spoof", 1))
            for n in range(1, 30)
        ),
    )
    assert "higher for attacks, give --distance" in " ".join(cli("metrics", "s.txt")[2].split())
    assert "attacks look more bona fide" in figures("s.txt", threshold=0)["apcer"].remark
    with pytest.raises(InputError, match="higher for attacks, give --distance"):
        development_threshold("dev", read_scores("s.txt"), "eer", Asked())


def test_the_plot_has_the_worst_species_and_all_attacks():
    scorecard = evaluate("a", read_scores(written("s", *DETECTORS["one file"][0])), Asked())
    lines = scorecard.exhibits.plots.found["attacks"].lines
    assert [(line.x.tolist(), line.y.tolist()) for line in lines] == [
        ([0, 0, 0.5], [1, 0.5, 0]),
        ([0, 0, 1], [1, 0.5, 0]),
    ]


def test_a_detectors_curves_are_in_its_own_words():
    scorecard = evaluate("a", read_scores(written("s", *DETECTORS["one file"][0])), Asked())
    axes = scorecard.plot("det", Figure().add_subplot())
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("APCER of all attacks", "BPCER (%)")
    legend = histograms([Curves.of("a", scorecard)]).legends[0]
    assert [text.get_text() for text in legend.texts] == ["bona fide", "attacks"]


def two_systems(header, rows):
    """Write each one's two sets, in an order of their own. Return the evaluation's scores too."""
    rng, scores = np.random.default_rng(0), []
    for part, system in itertools.product("de", "ab"):
        scores.append(rng.normal([mean for _, mean in rows]))
        lines = [
            row.format(p=part, score=score)
            for (row, _), score in zip(rows, scores[-1], strict=True)
        ]
        write(part + system, *[header] * bool(header), *rng.permutation(lines))
    return [("da", "ea"), ("db", "eb")], np.array(scores[2:])


@pytest.mark.parametrize(
    ("header", "real", "other", "attack"),
    [
        ("", "{{p}}u{n} - bonafide {{score}}", None, "{{p}}u{n} {a} spoof {{score}}"),
        (
            BOB_PAD,
            "{{p}}{s},{{p}}u{n},True,,{{score}}",
            None,
            "{{p}}{s},{{p}}u{n},False,{a},{{score}}",
        ),
        (
            "bio_ref_subject_id,probe_subject_id,probe_key,probe_attack_type,score",
            "{{p}}{s},{{p}}{s},{{p}}u{n},,{{score}}",
            "{{p}}{s},{{p}}x{s},{{p}}u{n},,{{score}}",
            "{{p}}{s},{{p}}{s},{{p}}u{n},{a},{{score}}",
        ),
    ],
)
def test_fusion_keeps_attacks_and_their_species(header, real, other, attack):
    kinds = [(real, "", 2), (attack, "A07", 1), (attack, "A08", 0), (other or real, "", 0)]
    rows = [
        (row.format(n=n, s=n % 7, a=a), mean) for n in range(80) for row, a, mean in [kinds[n % 4]]
    ]
    systems, scores = two_systems(header, rows)
    fusion = fuse(systems, "fused.csv", dev_out="fused-dev.csv")
    by_hand = fusion.weights @ scores + fusion.offset
    found, name = figures("fused.csv", threshold=0), "iapar" if other else "apcer"
    assert found[f"{name}/species=A07"].mean == accepted(by_hand[1::4], 0)
    assert found[f"{name}/species=A08"].mean == accepted(by_hand[2::4], 0)
    assert figures("fused-dev.csv", threshold=0).keys() == found.keys()
    assert fusion.counts["evaluation"] == {"trials": 80, "failed": 0}
    assert "''" not in Path("fused.csv").read_text()
    lines = Path("eb").read_text().splitlines()
    write("eb", *(line.replace("A07", "A09") for line in lines))
    with pytest.raises(InputError, match="eb has other species"):
        fuse(systems, "fused.csv")
    if other:
        write("eb", *(line for line in lines if "A0" not in line))
        with pytest.raises(InputError, match="ea has presentation attacks, and eb marks none"):
            fuse(systems, "fused.csv")


def test_the_page_has_a_files_tables_plots_and_warnings_as_text(cli, monkeypatch):
    monkeypatch.setattr("biofw.reports.page.rendered", lambda *_: b"")  # Drawing is slow.
    rows = ["bonafide,,0", "bonafide,,1", "attack,<i>,2", "attack,<i>,0.5", "attack,wax,3"]
    write("s.csv", "label,attack,score", *rows)
    status, printed, _ = cli("metrics", "s.csv", "--threshold", 1, "--html", "page.html", "--json")
    page = Path("page.html").read_text()
    assert status == 0 and json.loads(printed)["results"][0]["metrics"]["bpcer"]["mean"] == 0.5
    assert '>bpcer</td>\n<td class="" data-value="0.5">50' in page
    assert '<td class="words">&lt;i&gt;</td>' in page and "<i>" not in page
    assert '<p class="warning">s.csv has an AUC of 0.167.' in page and "2 bona fide" in page
    assert all(f'<img alt="{start}' in page for start in ("Detection error", "Scores of all"))
    assert "is not a page of biofw's" in cli("metrics", "s.csv", "--html", "s.csv")[2]


@pytest.mark.parametrize("more", [(), ("--calibrate", "logistic")])
def test_development_scores_are_of_the_same_kind_of_system(cli, more):
    write("d.csv", "label,score", "bonafide,3", "bonafide,1", "attack,2", "attack,0")
    write("v.csv", "label,score", "target,9", "target,7", "nontarget,8", "nontarget,6", "spoof,7")
    for test, dev, kind in (("d.csv", "v.csv", "verifier"), ("v.csv", "d.csv", "detector")):
        status, _, error = cli("metrics", test, "--dev", dev, *more)
        assert status and f"but {dev} has a {kind}'s" in " ".join(error.split())
    lists = "--dev-genuine", write("real", 5, 7), "--dev-impostor", write("fake", 4, 6)
    assert cli("metrics", "d.csv", *lists, *more)[0] == 0


def test_a_speaker_of_2021_is_one_subject_under_every_codec():
    rng, codecs = np.random.default_rng(0), [("alaw", "ita_tx"), ("gsm", "loc_tx"), ("none", "-")]
    kinds = [("bonafide", "target", 2), ("bonafide", "nontarget", 0), ("A07", "spoof", 1)]
    files = {name: [] for name in ("scores", "key", "plain")}
    for speaker, (species, label, mean), n in itertools.product(range(30), kinds, range(4)):
        score = rng.normal(mean)
        for codec, channel in codecs:
            name, end = f"LA_{speaker:04}", f"-{codec}-{channel}"
            trial = f"{name}{end} {(probe := f'LA_E_{speaker}{label}{n}{end}')}"
            files["scores"].append(f"{trial} {score}")
            files["key"].append(f"{trial} {codec} {channel} {species} {label} notrim eval")
            files["plain"].append(f"{name},{probe},{label},{score}")
    write("plain.csv", "reference,probe,label,score", *files["plain"])
    table = read_scores(write("s", *files["scores"]), key=write("k", *files["key"]), with_ids=True)
    found = evaluate("a", table, Asked(threshold=1)).metrics
    plain = figures("plain.csv", threshold=1)
    for name in ("eer", "fnmr", "iapar"):
        assert found[name].interval == pytest.approx(plain[name].interval)
    assert table.ids["reference"].text(0) == "LA_0000-alaw-ita_tx"


def test_a_failed_attack_is_named_as_the_reason_for_no_cllr():
    rows = "label,score", "bonafide,0", "bonafide,0", "attack,0"
    assert "attack that failed" in figures(write("s", *rows, "attack,nan"), "cllr")["cllr"].reason
    assert figures("s", "cllr", drop_failures=True)["cllr"].mean == pytest.approx(1)
    assert "is infinite" in figures(write("s", *rows, "attack,inf"), "cllr")["cllr"].reason
