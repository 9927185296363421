"""Trials between templates, against loops over their members."""

import itertools
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from sklearn.metrics import roc_curve

import biofw
from biofw.api import Comparator, Failure, InputError, Transform
from biofw.engine.loading import cut_experiment, load_experiment
from biofw.results.folder import load
from biofw.settings.protocol_file import read_protocol
from biofw.testing.inputs import pictures as drawn

PEOPLE = 8
RNG = np.random.default_rng(0)
# A row is an id, its subject, its template, its medium and its quality.
ROWS = [
    (f"p{person}-{t}-{n}.png", f"p{person}", f"t{person}{t}", f"m{n // 3}", (1 + n % 4) / 4)
    for person in range(PEOPLE)
    for t in range(3)
    for n in range(1 + (2 * person + t) % 5)
]
CENTRES = RNG.uniform(60, 190, (PEOPLE, 12))
FEATURES = {row[0]: np.rint(CENTRES[int(row[1][1])] + RNG.uniform(-59, 59, 12)) for row in ROWS}
TEMPLATES = sorted({row[2] for row in ROWS})
PAIRS = list(itertools.combinations(TEMPLATES, 2))
FEW = list(itertools.pairwise(TEMPLATES))
NET = {"features": "net.npz", "comparator": "cosine"}


def write(rows=ROWS, pairs=PAIRS, features=FEATURES, **labels):
    lines = [["path", "subject", "template", "media", "quality", *labels]]
    lines += [[*row, *(label(row) for label in labels.values())] for row in rows]
    Path("faces.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    Path("list.txt").write_text("".join(f"{a} {b} {int(a[1] == b[1])}\n" for a, b in pairs))
    np.savez("net.npz", ids=np.array(list(features)), features=np.array(list(features.values())))


def draw():
    for name, values in FEATURES.items():
        PIL.Image.fromarray(values.reshape(3, 4).astype(np.uint8)).save(name)


def content(protocol="pair-list", **more):
    dataset = {"manifest": {"path": "faces.csv", "templates": True}}
    if protocol == "pair-list":
        dataset = {"pair-list": {"path": "list.txt", "samples": dataset}}
    return {"name": "sets", "dataset": dataset, "protocol": protocol, **more}


def run(methods, protocol="pair-list", **more):
    return biofw.run(content(protocol, **more), methods, jobs=1, out="results")


def scores_of(result):
    ids, (outcome,) = result.experiment.samples.column("id"), result.outcomes
    sides = (ids[side].ravel() for side in np.broadcast_arrays(*outcome.fold.test.sides))
    return dict(zip(zip(*sides, strict=True), outcome.scores.ravel().tolist(), strict=True))


def media_of(template, features=FEATURES, rows=ROWS):
    own = [row for row in rows if row[2] == template and np.isfinite(features[row[0]]).all()]
    return [[row for row in own if row[3] == medium] for medium in {row[3] for row in own}]


def summed(template, of=lambda row: FEATURES[row[0]], **more):
    return sum(np.mean(list(map(of, medium)), axis=0) for medium in media_of(template, **more))


def cosine(x, y):
    return x @ y / np.linalg.norm(x) / np.linalg.norm(y)


def agrees(result, score):
    found = scores_of(result)
    return found == pytest.approx({pair: score(*pair) for pair in found}, nan_ok=True, abs=1e-6)


@dataclass
class BestMember(Comparator):
    def embed(self, rows):
        members = rows.members
        order = np.lexsort((-members.items.features[:, 0], -members.quality, members.templates))
        return members.items.features[order[members.starts]]

    def score_block(self, probes, gallery):
        return probes @ gallery.T


@pytest.mark.parametrize("pairs", [PAIRS, FEW], ids=["as a block", "pair by pair"])
def test_each_way_to_pool_gives_what_loops_do(pairs):
    write(pairs=pairs)
    inner = {"comparator": "cosine"}
    found = run(
        {
            "plain": NET,
            "unit": NET | {"pooling": {"unit_length": True}},
            "both": NET | {"pooling": {"unit_length": True, "quality": True}},
            "distance": NET | {"comparator": "euclidean"},
            "max": NET | {"comparator": {"member-scores": {"method": inner, "pool": "max"}}},
            "mean": NET | {"comparator": {"member-scores": {"method": inner}}},
            "own": NET | {"comparator": BestMember()},
        }
    )
    assert list(scores_of(found["plain"])) == pairs

    def unit(row):
        return FEATURES[row[0]] / np.linalg.norm(FEATURES[row[0]])

    for name, of in (
        ("plain", lambda row: FEATURES[row[0]]),
        ("unit", unit),
        ("both", lambda row: row[4] * unit(row)),
    ):
        assert agrees(found[name], lambda a, b, of=of: cosine(summed(a, of), summed(b, of)))

    def mean(template):
        return summed(template) / len(media_of(template))

    def cells(a, b):
        media = itertools.product(media_of(a), media_of(b))
        return [[unit(x) @ unit(y) for x in one for y in other] for one, other in media]

    def best(template):
        own = [row for row in ROWS if row[2] == template]
        return FEATURES[max(own, key=lambda row: (row[4], FEATURES[row[0]][0]))[0]]

    assert agrees(found["distance"], lambda a, b: -np.linalg.norm(mean(a) - mean(b)))
    assert agrees(found["max"], lambda a, b: max(map(max, cells(a, b))))
    assert agrees(found["mean"], lambda a, b: np.mean(list(map(np.mean, cells(a, b)))))
    assert agrees(found["own"], lambda a, b: best(a) @ best(b))
    assert not any(result.uses.transduction for result in found.results)


def test_a_pooling_that_member_scores_would_pass_over_is_refused():
    write()
    cosine, pooling = {"comparator": "cosine"}, {"pooling": {"quality": True}}
    for outer, inner in (NET | pooling, cosine), (NET, cosine | pooling):
        with pytest.raises(InputError, match="'pooling' would change nothing"):
            run({"net": outer | {"comparator": {"member-scores": {"method": inner}}}})


def test_init_without_a_list_says_that_it_compares_single_samples(cli):
    write()
    arguments = "--task", "identification", "--features", "net.npz", "--out", "my.yaml"
    assert "This compares single samples" in cli("init", "faces.csv", *arguments, "--jobs", 1)[1]


def members_read():
    return cut_experiment(read_protocol(content()), None).members


@pytest.mark.parametrize("missing", ["", "NA", "nan", "NULL"])
def test_photos_without_a_medium_are_not_taken_for_one_video(missing):
    write([(*row[:3], missing, row[4]) for row in ROWS])
    members = members_read()
    assert len(set(members.groups)) == len(ROWS)


def test_media_under_a_like_name_are_not_passed_over():
    write()
    Path("faces.csv").write_text(Path("faces.csv").read_text().replace("media", "MEDIA_ID"))
    with pytest.raises(InputError, match="the label 'media_id' may say which"):
        members_read()


def test_a_template_fails_only_if_all_its_members_do():
    lost = [row[0] for row in ROWS if row[2] == "t01"] + ["p1-2-0.png", "p1-2-3.png"]
    features = FEATURES | dict.fromkeys(lost, np.full(12, np.nan))
    write(features=features)
    result = run({"net": NET})["net"]

    def score(a, b):
        sides = (summed(side, features=features) for side in (a, b))
        return np.nan if "t01" in (a, b) else cosine(*sides)

    assert agrees(result, score) and sorted(result.failed_samples) == sorted(lost)
    assert result.counts["failed_comparisons"] == len(TEMPLATES) - 1


@dataclass
class FailsOnOdd(Transform):
    def apply(self, features):
        return [Failure("odd") if row[0] % 2 else row for row in features]


def test_member_scores_leaves_out_a_member_that_fails_within_its_method():
    write()
    inner = {"transform": FailsOnOdd(), "comparator": "cosine"}
    result = run({"mean": NET | {"comparator": {"member-scores": {"method": inner}}}})["mean"]
    even = {name: row * (np.nan if row[0] % 2 else 1) for name, row in FEATURES.items()}

    def score(a, b):
        media = itertools.product(media_of(a, even), media_of(b, even))
        cells = [[cosine(even[x[0]], even[y[0]]) for x in one for y in two] for one, two in media]
        means = [np.mean(cell) for cell in cells if cell]
        return np.mean(means) if means else np.nan

    assert agrees(result, score)


def test_init_a_run_from_pictures_an_export_and_an_import_share_one_board(cli):
    write(), draw()
    arguments = "faces.csv", "--trials", "list.txt", "--task", "verification", "--out", "my.yaml"
    status, said, errors = cli("init", *arguments, "--features", "net.npz", "--jobs", 1)
    assert status == 0, errors
    assert f"of 24 templates of {len(ROWS)} samples" in " ".join(said.split())
    pixels = {"pixels": {"descriptor": "pixels", "comparator": "cosine"}}
    found = biofw.run("my.yaml", ["net", pixels], jobs=1, out="results")
    assert agrees(found["pixels"], lambda a, b: cosine(summed(a), summed(b)))
    assert load(found["pixels"].folder).experiment.fingerprints == found.experiment.fingerprints
    assert cli("trials", "my.yaml", "--out", "trials.csv")[0] == 0
    assert Path("trials.csv").read_text().split()[1:] == list(map(",".join, PAIRS))
    lines = (f"{a},{b},{score}\n" for (a, b), score in scores_of(found["net"]).items())
    Path("scores.csv").write_text("probe,reference,score\n" + "".join(lines))
    assert cli("import", "scores.csv", "--protocol", "my.yaml", "--name", "theirs")[0] == 0
    (board,) = biofw.leaderboard("results").boards
    eers = {each.method: each.metrics["eer"].mean for each in board.results}
    assert eers == dict.fromkeys(["net", "pixels", "theirs"], pytest.approx(eers["net"]))
    assert cli("export", found["net"].folder, "--out", "bob.csv")[0] == 0
    assert len(Path("bob.csv").read_text().splitlines()) == 1 + len(PAIRS)
    status, _, errors = cli("train", "my.yaml", "--method", "net", "--out", "model.npz")
    assert status == 2 and "compares templates" in errors
    status, _, errors = cli("trials", "my.yaml", "--out", "blind.csv", "--blind")
    assert status == 2 and "compares templates" in errors
    assert "24 templates, 1 fold" in str(found)


def role(row):
    return "train" if row[1] > "p4" else "gallery" if row[2].endswith("0") else "probe"


def test_a_search_pools_what_a_transform_learned_from_the_members_gives():
    write(role=role)
    method = NET | {"transform": {"pca": {"dimension": 4}}}
    training = np.array([FEATURES[row[0]] for row in ROWS if role(row) == "train"])
    axes = np.linalg.svd(training - training.mean(axis=0))[2][:4]
    whole = run({"pca": method}, "identification")["pca"]

    def projected(template):
        return summed(template, lambda row: axes @ (FEATURES[row[0]] - training.mean(axis=0)))

    assert len(scores_of(whole)) == 10 * 5
    assert agrees(whole, lambda a, b: cosine(projected(a), projected(b)))
    tally = biofw.run(content("identification"), {"pca": method}, jobs=1, max_scores=1)["pca"]
    assert tally.tallied and tally.metrics["rank1"].mean == whole.metrics["rank1"].mean


def camera(row):
    return "ab"[int(row[2][2]) % 2]


def test_tracklets_are_searched_across_cameras_whole_or_tallied_and_by_a_label():
    write(camera=camera, light=lambda row: "dark" if row[1] < "p3" else "day")
    protocol = {"reidentification": {"probes": {"camera": "a"}, "gallery": {"camera": ["a", "b"]}}}

    def hits(people):
        for probe in (name for name in TEMPLATES if name[2] != "1" and name[1] in people):
            others = [name for name in TEMPLATES if name[1] != probe[1] or name[2] == "1"]
            yield max(others, key=lambda name: cosine(summed(probe), summed(name)))[1] == probe[1]

    for most in None, 1:
        result = biofw.run(content(protocol), {"net": NET}, jobs=1, by=["light"], max_scores=most)
        figures = result["net"].metrics
        assert figures["rank1"].mean == pytest.approx(np.mean(list(hits("01234567"))))
        assert figures["rank1/dark"].mean == pytest.approx(np.mean(list(hits("012"))))
    write(camera=lambda row: "ab"[row[3] == "m0"])
    with pytest.raises(InputError, match="no camera, or its members have several"):
        run({"net": NET}, protocol)


def test_other_comparators_score_a_template_as_they_would_the_mean_of_its_media():
    write(role=role)
    tested = {row[2]: row for row in ROWS if role(row) != "train"}
    alone = tested | {row[0]: row for row in ROWS if role(row) == "train"}
    means = FEATURES | {name: summed(name) / len(media_of(name)) for name in tested}
    np.savez("pooled.npz", ids=list(means), features=list(means.values()))
    lines = (f"{name},{row[1]},{role(row)}\n" for name, row in alone.items())
    Path("pooled.csv").write_text("id,subject,role\n" + "".join(lines))
    parts = {"cosine": {"comparator": "cosine"}, "l2": {"comparator": "euclidean"}}
    comparators = {
        "reranked": {"k-reciprocal": {"k1": 4, "k2": 2}},
        "fused": {"fusion": {"methods": parts, "inner_folds": 0, "weights": "equal"}},
        "kernel": {"kernel-distance": {"kernel": "linear"}},
        "learned": "kissme",
    }

    def methods(file):
        return {name: {"features": file, "comparator": each} for name, each in comparators.items()}

    found = run(methods("net.npz"), "identification")
    singles = {"dataset": {"manifest": {"path": "pooled.csv"}}, "protocol": "identification"}
    expected = biofw.run(singles, methods("pooled.npz"), jobs=1)
    for name in comparators:
        assert scores_of(found[name]) == pytest.approx(scores_of(expected[name]), rel=1e-5)


@pytest.mark.parametrize("pool", ["max", "mean"])
def test_member_scores_pools_what_reranking_gives_the_members_as_single_samples(pool, monkeypatch):
    monkeypatch.setattr("biofw_fusion.member_scores.TILE", 7)
    write(role=role)
    reranking = {"comparator": {"k-reciprocal": {"k1": 6, "k2": 2}}}
    singles = {"dataset": {"manifest": {"path": "faces.csv"}}, "protocol": "identification"}
    alone = scores_of(biofw.run(singles, {"net": NET | reranking}, jobs=1)["net"])
    method = NET | {"comparator": {"member-scores": {"method": reranking, "pool": pool}}}
    result = run({"net": method}, "identification")["net"]
    reduce = getattr(np, pool)

    def score(a, b):
        media = itertools.product(media_of(a), media_of(b))
        return reduce([reduce([alone[x[0], y[0]] for x in one for y in two]) for one, two in media])

    assert agrees(result, score) and result.uses.transduction


@dataclass
class Observer(Comparator):
    """Scores 1 where it was told that the two would be compared, and 0 elsewhere."""

    def observe(self, rows, pairs):
        names = list(map(bytes, rows.features))
        pairs = np.argwhere(np.outer(*rows.sides)) if pairs is None else pairs
        self.told = {(names[first], names[second]) for first, second in pairs}

    def score_block(self, probes, gallery):
        # The last term is 0 unless every pair is told both ways round.
        told = self.told
        both = all((second, first) in told for first, second in told)
        return np.array([[((bytes(x), bytes(y)) in told) - both for y in gallery] for x in probes])


@pytest.mark.parametrize("protocol", ["identification", "pair-list"])
def test_an_observer_is_told_the_sides_or_the_pairs_of_templates_and_of_their_members(protocol):
    write(pairs=FEW, role=lambda row: "gallery" if row[2].endswith("0") else "probe")
    nested = {"member-scores": {"method": {"comparator": Observer()}}}
    methods = {"own": NET | {"comparator": Observer()}, "nested": NET | {"comparator": nested}}
    for result in run(methods, protocol).results:
        assert set(scores_of(result).values()) == {1}


def test_a_template_may_repeat_a_frame_where_all_are_compared_with_all():
    rows = [*ROWS, ("again.png", "p0", "t00", "m0", 1)]
    write(rows, features=FEATURES | {"again.png": FEATURES["p0-0-0.png"] + 0.0})
    whole = run({"net": NET}, "all-pairs")["net"]
    tally = biofw.run(content("all-pairs"), {"net": NET}, jobs=1, max_scores=1)["net"]
    assert agrees(whole, lambda a, b: cosine(summed(a), summed(b)))
    assert tally.tallied and tally.metrics["auc"].mean == pytest.approx(whole.metrics["auc"].mean)


def test_features_that_were_learned_from_a_member_of_a_reference_are_refused():
    write()
    trained = [name == "p7-2-0.png" for name in FEATURES]  # Its template is never a probe.
    np.savez("net.npz", ids=list(FEATURES), features=list(FEATURES.values()), trained=trained)
    with pytest.raises(InputError, match="learned from 1 of the samples"):
        run({"net": NET})


def test_a_list_of_numbered_samples_is_not_taken_for_one_of_numbered_templates():
    rows = "".join(f"{n}.png,p{n // 2},{n // 2}\n" for n in range(6))
    Path("faces.csv").write_text("id,subject,template\n" + rows)
    Path("list.txt").write_text("0 1 1\n2 5 0\n3 4 0\n")
    dataset = {"pair-list": {"path": "list.txt", "samples": {"manifest": {"path": "faces.csv"}}}}
    file = read_protocol({"dataset": dataset, "protocol": "pair-list"})
    assert len(cut_experiment(file, None).samples) == 6


def test_another_dataset_can_be_trained_on():
    write([row for row in ROWS if row[1] <= "p4"], [pair for pair in PAIRS if pair[1] < "t5"])
    others = "".join(f"{row[0]},{row[1]}\n" for row in ROWS if row[1] > "p4")
    Path("others.csv").write_text("id,subject\n" + others)
    method = NET | {"comparator": {"cohort": {"method": {"comparator": "cosine"}, "norm": "t"}}}
    result = run({"t": method}, train_on={"manifest": {"path": "others.csv"}})["t"]

    def normalised(a, b):
        cohort = [cosine(summed(a), FEATURES[row[0]]) for row in ROWS if row[1] > "p4"]
        return (cosine(summed(a), summed(b)) - np.mean(cohort)) / np.std(cohort)

    assert agrees(result, normalised)


SHARED = ("p0-0-0.png", "p0", "t01", "m9", 1)


def test_a_mated_pair_that_shares_a_sample_is_left_out_by_its_id_or_its_content():
    write([*ROWS, SHARED])
    result = run({"net": NET})["net"]
    assert set(PAIRS) - set(scores_of(result)) == {("t00", "t01")}
    assert result.counts["mated_pairs_that_share_a_sample_left_out"] == 1
    rows = [*ROWS, SHARED]
    assert agrees(result, lambda a, b: cosine(summed(a, rows=rows), summed(b, rows=rows)))
    write([*ROWS, ("copy.png", *SHARED[1:])]), draw()
    Path("copy.png").write_bytes(Path(SHARED[0]).read_bytes())
    read = load_experiment(read_protocol(content()), None).compared
    assert len(read.folds[0].test.probes) + 1 == len(read.as_cut[0].test.probes) == len(PAIRS)
    kept = (f"{a},{b},{score}\n" for (a, b), score in scores_of(result).items())
    Path("scores.csv").write_text("probe,reference,score\n" + "".join(kept))
    assert scores_of(biofw.import_scores("scores.csv", content(), "again")) == scores_of(result)


def test_mated_templates_with_copies_of_one_picture_are_counted():
    rows = [(f"{n}.png", f"p{n // 4}", f"t{n // 4}{n // 2 % 2}", "", 1) for n in range(8)]
    write(rows, [("t00", "t01"), ("t10", "t11"), ("t00", "t10")])
    pictures = [PIL.Image.fromarray(each.pixels.astype(np.uint8)) for each in drawn(8)[::4]]
    pictures[0].save("copy.jpg", quality=90)
    pictures[2] = PIL.Image.open("copy.jpg").copy()
    for row, picture in zip(rows, pictures, strict=False):
        picture.save(row[0])
    counts = run({"pixels": {"descriptor": "pixels", "comparator": "cosine"}})["pixels"].counts
    assert counts["mated_templates_with_copies"] == 1


@pytest.mark.parametrize(
    ("protocol", "row", "message"),
    [
        ("identification", SHARED, "'t01' and 't00' are compared, and have a sample in common"),
        ("all-pairs", SHARED, "are compared, and have a sample in common"),
        ({"identification": {"subject_disjoint": False}}, None, "p0-1-0.png is both in training"),
        ("all-pairs", ("x", "p1", "t00", "", 1), "line 72: the template 't00' has another subject"),
        ("all-pairs", ("p0-0-0.png", "p1", "t10", "", 1), "has another subject here than in"),
        ("all-pairs", ("p0-0-0.png", "p0", "t00", "m5", 1), "is in this template already"),
        ("all-pairs", ("x", "p0", "", "", 1), "line 72: the template is empty"),
        ("all-pairs", ("x", "p0", "NA", "", 1), "line 72: the template is empty"),
        ("all-pairs", ("x", "p0", "t00", "", -1), "line 72: the quality '-1' is not a number"),
    ],
)
def test_a_leak_or_a_contradiction_is_refused(protocol, row, message):
    if row is None:
        row = ("p0-1-0.png", "p0", "tx", "", 1)
    rows = [*ROWS, row]
    labels = {"role": lambda row: "train" if row[2] == "tx" else role(row)}
    write(rows, **labels)
    with pytest.raises(InputError, match=message.replace("72", str(len(ROWS) + 2))):
        cut_experiment(read_protocol(content(protocol)), None)


def test_the_fingerprint_sees_the_members_and_their_media_and_not_the_order_or_the_names():
    draw()

    def fingerprints(rows):
        write(rows)
        return load_experiment(read_protocol(content()), None).fingerprints

    def changed(**values):
        fields = dict(zip(("id", "subject", "template", "medium", "quality"), ROWS[2], strict=True))
        return fingerprints([*ROWS[:2], tuple((fields | values).values()), *ROWS[3:]])

    renamed = [(*row[:3], f"video{9 - int(row[3][1])}", row[4]) for row in ROWS]
    by_bytes, by_ids = fingerprints(random.Random(0).sample(renamed, len(ROWS)))
    assert fingerprints(ROWS) == [by_bytes, by_ids]
    for other in changed(template="t02"), changed(medium="m7"), fingerprints(ROWS[:-1]):
        assert not {by_bytes, by_ids} & set(other)
    assert changed(quality=0.1)[0] != by_bytes
    write()
    other_figures = content() | {"protocol": {"pair-list": {"far": [0.1]}}}
    assert load_experiment(read_protocol(other_figures), None).fingerprints == [by_bytes, by_ids]


@pytest.mark.parametrize("edition", "bc")
def test_insightfaces_lists_give_the_figures_of_its_script(edition):
    (meta := Path(f"IJB{edition.upper()}", "meta")).mkdir(parents=True)
    numbers = {name: number for number, name in enumerate(TEMPLATES, 2)}
    lists = {
        "face_tid_mid": [(row[0], numbers[row[2]], row[3][1]) for row in ROWS],
        "name_5pts_score": [(row[0], *range(10), row[4]) for row in ROWS],
        "template_pair_label": [(numbers[a], numbers[b], int(a[1] == b[1])) for a, b in PAIRS],
    }
    for name, rows in lists.items():
        lines = (" ".join(map(str, row)) + "\n" for row in rows)
        (meta / f"ijb{edition}_{name}.txt").write_text("".join(lines))
    write()
    method = {"net": NET | {"pooling": {"quality": True}}}
    result = biofw.run(f"ijb-{edition}", method, data=".", jobs=1)["net"]
    pooled = {name: summed(name, lambda row: row[4] * FEATURES[row[0]]) for name in TEMPLATES}
    scores = [cosine(pooled[a], pooled[b]) for a, b in PAIRS]
    assert list(scores_of(result).values()) == pytest.approx(scores)
    far, tar, _ = roc_curve([a[1] == b[1] for a, b in PAIRS], scores)
    figures = result.with_metrics(["tar@far=0.01"]).metrics
    assert next(iter(figures)) == "tar@far=0.0001"
    assert figures["tar@far=0.01"].mean == pytest.approx(tar[far <= 0.01].max())
    (meta / f"ijb{edition}_template_pair_label.txt").write_text("2 3 1\n2 99 0\n")
    with pytest.raises(InputError, match="line 2: the template '99' has no picture"):
        biofw.run(f"ijb-{edition}", method, data=".", jobs=1)
