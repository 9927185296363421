"""`biofw fuse`, against scikit-learn and on files as labs have them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import biofw
from biofw.api import InputError
from biofw.cli import main
from biofw.scores.export import write_bob_csv
from biofw.scores.fusing.weights import held_out_scores, learned
from biofw.scores.reading import read_scores

SYSTEMS = [("face-dev", "face-eval"), ("voice-dev", "voice-eval")]
WORDS = ["fuse", "--system", *SYSTEMS[0], "--system", *SYSTEMS[1]]


def trials(prefix, seed, people=20):
    """Three probes of each person against everyone's reference."""
    rng = np.random.default_rng(seed)
    probe, reference = np.indices((3 * people, people)).reshape(2, -1)
    mated = probe // 3 == reference
    return pd.DataFrame(
        {
            "probe": [f"{prefix}{each // 3}/{each % 3}" for each in probe],
            "reference": [f"{prefix}{each}/enrolled" for each in reference],
            "probe_subject": [f"{prefix}{each // 3}" for each in probe],
            "reference_subject": [f"{prefix}{each}" for each in reference],
            "label": mated.astype(int),
            "face": 0.1 * (rng.normal(size=len(mated)) + 2 * mated),
            "voice": 500 + 30 * (rng.normal(size=len(mated)) + 1.5 * mated),
        }
    )


@pytest.fixture
def sets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {"dev": trials("d", 0), "eval": trials("e", 1)}


def save(sets, columns=("probe", "reference", "label"), shuffled=True, **how):
    for name, frame in sets.items():
        for system in ("face", "voice"):
            rows = frame.sample(frac=1, random_state=0) if shuffled and system == "voice" else frame
            rows = rows[[*columns, system]].rename(columns={system: "score"})
            rows.to_csv(f"{system}-{name}", index=False, na_rep="nan", **how)


def fused(systems=SYSTEMS, **options):
    return biofw.fuse(systems, "out", **options), pd.read_csv("out")["score"].to_numpy()


def test_the_weights_and_scores_are_scikit_learns(sets):
    save(sets)
    fusion, scores = fused()
    dev, test = (frame[["face", "voice"]].to_numpy() - [0, 500] for frame in sets.values())
    peer = LogisticRegression(C=1e12, class_weight="balanced", solver="newton-cg", tol=1e-12)
    peer.fit(dev, sets["dev"].label)
    assert fusion.weights == pytest.approx(peer.coef_[0], rel=0.01)
    assert scores == pytest.approx(peer.decision_function(test), abs=0.1)
    assert scores == pytest.approx((test + np.array([0, 500])) @ fusion.weights + fusion.offset)
    assert read_scores("out").mated.tolist() == (sets["eval"].label == 1).tolist()


@pytest.mark.parametrize("labels", [["label"], []])
def test_conditions_are_kept_for_both_sides(sets, labels):
    sides = {"probe_sex": "probe_subject", "reference_sex": "reference_subject"}
    for frame in sets.values():
        for name, subjects in sides.items():
            frame[name] = np.where(frame[subjects].str.len() == 2, "f", "m")
    save(sets, ["probe", "reference", "label", *sides])
    save({"eval": sets["eval"]}, ["probe", "reference", *labels, *sides])
    assert main([*WORDS, "--by", "sex", "--out", "out"]) == 0
    kept = pd.read_csv("out")[["sex_probe", "sex_reference"]]
    assert (kept.to_numpy() == sets["eval"][list(sides)].to_numpy()).all()

    pd.read_csv("face-eval").assign(probe_sex="f").to_csv("face-eval", index=False)
    with pytest.raises(InputError, match="voice-eval has other values of 'sex_probe'"):
        fused(by="sex")
    fused([SYSTEMS[0], (*SYSTEMS[1], {"by": "sex"})])
    assert pd.read_csv("out")["sex_probe"].equals(kept["sex_probe"])
    with pytest.raises(InputError, match="no column 'age'"):
        fused(by="age")


def test_nothing_of_the_evaluation_moves_the_weights(sets):
    save(sets)
    fusion, scores = fused()
    save({"eval": sets["eval"].assign(label=1 - sets["eval"].label)})
    assert fused()[0] == fusion and (fused()[1] == scores).all()
    save({"eval": sets["eval"]}, ["probe", "reference"])
    assert fused()[0] == fusion and (fused()[1] == scores).all()
    save({"eval": trials("e", 7)})
    assert fused()[0] == fusion


@pytest.mark.parametrize("layout", ["bob-4col", "key", "distance", "order", "swapped", "matrix"])
def test_every_layout_gives_the_same_fusion(sets, layout):
    save(sets)
    expected, systems, options = fused()[1], SYSTEMS, {}
    if layout == "bob-4col":
        save(sets, ["reference_subject", "probe_subject", "probe"], header=False, sep=" ")
    elif layout == "order":
        save(sets, ["label"], shuffled=False)
        with pytest.raises(InputError, match="--same-order"):
            fused()
        options = {"same_order": True}
    elif layout == "key":
        save(sets, ["probe", "reference"], header=False, sep=" ")
        options = {"key": "eval-key", "dev_key": "dev-key"}
    elif layout == "distance":
        systems = [SYSTEMS[0], (*SYSTEMS[1], {"distance": True, "score": "cost"})]
    elif layout == "matrix":
        options = {"probes": "eval-probe", "gallery": "eval-reference"}
        options |= {"dev_probes": "dev-probe", "dev_gallery": "dev-reference"}
    for name, frame in sets.items():
        frame[["label", "probe", "reference"]].to_csv(f"{name}-key", header=False, index=False)
        if layout == "distance":
            frame.assign(cost=7 - frame.voice).to_csv(f"voice-{name}")
        if layout == "swapped":
            frame[["reference", "probe", "voice"]].to_csv(
                f"voice-{name}", header=False, index=False
            )
        for side, system in (("probe", "face"), ("reference", "voice")) * (layout == "matrix"):
            samples = frame[[side, f"{side}_subject"]].drop_duplicates()
            samples.to_csv(f"{name}-{side}", header=["id", "subject"], index=False)
            np.savetxt(f"{system}-{name}", frame[system].to_numpy().reshape(60, 20))
    assert fused(systems, **options)[1] == pytest.approx(expected, abs=1e-4)
    assert read_scores("out").mated.tolist() == (sets["eval"].label == 1).tolist()


def test_order_never_overrules_ids(sets):
    save(sets)
    expected = fused()[1]
    assert (fused(same_order=True)[1] == expected).all()
    save(sets, ["probe_subject", "reference_subject"])
    with pytest.raises(InputError, match="repeated with another score"):
        fused(same_order=True)
    save(sets, ["probe_subject", "reference_subject"], shuffled=False)
    assert (fused(same_order=True)[1] == expected).all()


def test_a_trial_that_failed_in_one_system_fails_and_teaches_nothing(sets):
    save({"dev": sets["dev"].drop(0), "eval": sets["eval"]})
    expected = fused()[0]
    sets["dev"].loc[0, "face"] = sets["eval"].loc[5, "voice"] = np.nan
    save(sets)
    fusion, scores = fused(dev_out="dev-out")
    assert fusion.weights == expected.weights
    assert np.flatnonzero(np.isnan(scores)).tolist() == [5]
    assert np.flatnonzero(np.isnan(read_scores("dev-out").scores)).tolist() == [0]
    assert fusion.counts["evaluation"] == {"trials": 1200, "failed": 1}


def changed(column, value):
    return lambda frame: frame.assign(**{column: [value, *frame[column][1:]]})


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("voice-eval", lambda frame: frame[1:], "1 trial with no score in voice-eval"),
        ("face-dev", lambda frame: frame[1:], "1 trial that face-dev does not list"),
        ("voice-dev", lambda f: pd.concat([f, f[:1].assign(score=1)]), "another score"),
        ("face-eval", changed("label", 0), "disagree on whether 1 trial .* 'e0/0 e0/enrolled'"),
        ("face-eval", changed("label", 7), "label"),
        ("face-eval", changed("score", np.inf), "1 infinite score"),
        ("voice-dev", changed("score", -np.inf), "1 infinite score"),
        ("face-eval", lambda frame: frame.assign(score=np.nan), "every comparison of face-eval"),
        ("face-dev", changed("score", -1e30), "code for a failure"),
        ("face-dev", lambda frame: frame.assign(score=1.5), "the same score"),
        ("face-dev", lambda frame: frame.assign(score=-frame.score), "worse than chance"),
        ("face-dev", lambda f: f.assign(score=f.score.where(f.label == 0)), "no mated scores"),
    ],
)
def test_what_cannot_be_fused_is_refused(sets, file, change, message):
    save(sets)
    change(pd.read_csv(file)).to_csv(file, index=False)
    with pytest.raises(InputError, match=message):
        fused(dev_out="dev-out")
    assert not Path("out").exists() and not Path("dev-out").exists()


def test_development_trials_and_people_must_be_others(sets):
    dev, test = sets.values()
    with_subjects = ["probe", "reference", "probe_subject", "reference_subject"]
    turned = test[:1].rename(columns={"probe": "reference", "reference": "probe"})
    save({"dev": pd.concat([dev, turned]), "eval": test})
    with pytest.raises(InputError, match="share 1 trial"):
        fused(overlap="subjects")
    save({"dev": dev.replace("d3/1", "e3/1")})
    with pytest.raises(InputError, match="share 1 sample, such as 'e3/1'"):
        fused()
    save({"dev": dev.replace("d3", "e3"), "eval": test}, with_subjects)
    with pytest.raises(InputError, match="share 1 subject, such as 'e3'"):
        fused()
    weights = fused(overlap="subjects")[0].weights
    save({"dev": trials("e", 0)}, with_subjects)
    assert fused(overlap="names")[0].weights == weights
    save({"dev": test}, with_subjects)
    with pytest.raises(InputError, match="the same scores"):
        fused(overlap="names")


def test_separable_scores_give_finite_weights_and_a_warning(sets, caplog):
    save({name: frame.assign(face=frame.face + 3 * frame.label) for name, frame in sets.items()})
    fusion, scores = fused()
    assert "no error on the development trials" in caplog.text and fusion.shares[0] > 0.9
    assert ((scores > 0) == sets["eval"].label).all() and np.abs(scores).max() < 30


def test_exchanged_evaluation_files_are_noticed(sets, caplog):
    save(sets)
    fused()
    assert not caplog.text
    fused([("face-dev", "voice-eval"), ("voice-dev", "face-eval")])
    assert "most scores of voice-eval are outside the range" in caplog.text


def test_held_out_scores_have_no_optimism():
    """Eighty systems of noise seem to work on the trials that they were fitted to."""
    scores, mated = np.random.default_rng(0).normal(size=(200, 80)), np.arange(200) < 100
    seen = scores @ learned(["noise"] * 80, scores, mated)[0]
    held_out = held_out_scores(scores, mated, np.arange(200) // 2)
    aucs = [biofw.metrics.roc(each[mated], each[~mated]).auc for each in (seen, held_out)]
    assert aucs[0] > 0.65 and abs(aucs[1] - 0.5) < 0.1


def test_the_command_writes_what_metrics_reads(sets, capsys):
    save(sets)
    assert main([*WORDS, "--out", "out", "--dev-out", "dev-out"]) == 0
    assert "Evaluation: 1,200 trials, 0 failed." in capsys.readouterr().out
    assert main(["metrics", "out", "--dev", "dev-out", "--json"]) == 0
    (result,) = json.loads(capsys.readouterr().out)["results"]
    # Two independent Gaussian systems with d' of 2 and 1.5 have 2.5 together, and Φ(-1.25) is this.
    assert result["metrics"]["hter"]["mean"] == pytest.approx(0.106, abs=0.04)
    for words, message in [
        (["--out", "out"], "give --force"),
        (["--out", "face-dev", "--force"], "another of this fusion's files"),
        (["distances", "--out", "new"], "takes 'distance'"),
        (["--system", *SYSTEMS[0], "--out", "new"], "given twice"),
    ]:
        assert main([*WORDS, *words]) == 2
        assert message in capsys.readouterr().err


def test_exports_keep_their_rules_and_are_imported_again(sets):
    save(sets)
    result = biofw.run("demo", ["hellinger"], jobs=1, cache=False)["hellinger"]
    write_bob_csv(result, "face-eval")
    write_bob_csv(result, "voice-eval")
    fused()
    again = biofw.import_scores("out", "demo", "twice")
    assert again.metrics["eer"].mean == pytest.approx(result.metrics["eer"].mean)
    assert read_scores("out").rules == read_scores("face-eval").rules
    assert read_scores("out").thresholds is None
