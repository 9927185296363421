"""The dataset and the protocol 'pair-list', from `biofw init` to the figures."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import biofw
import toys
from biofw.api import InputError
from biofw.data.pair_lists import read_pair_list
from biofw.engine.loading import cut_experiment
from biofw.results.folder import load
from biofw.settings.protocol_file import read_protocol

PEOPLE = 40
IDS = [f"p{person}/{number}.jpg" for person in range(PEOPLE) for number in range(3)]
MATED = [
    (IDS[3 * person], IDS[3 * person + other], 1) for person in range(PEOPLE) for other in (1, 2)
]
OTHERS = [(IDS[sample], IDS[sample + 7], 0) for sample in range(len(MATED))]


def write(rows, header=""):
    Path("list.txt").write_text(header + "".join(" ".join(map(str, row)) + "\n" for row in rows))


def embed(ids=IDS, person=lambda name: name.split("/")[0], file="net.npz", noise=1.2):
    """Save generated embeddings, and return the cosine of two ids."""
    rng = np.random.default_rng(0)
    people = np.unique(list(map(person, ids)), return_inverse=True)[1]
    features = rng.normal(size=(people.max() + 1, 16))[people]
    features += noise * rng.normal(size=features.shape)
    np.savez(file, ids=np.array(ids, str), features=features)
    unit = dict(zip(ids, features / np.linalg.norm(features, axis=1, keepdims=True), strict=True))
    return lambda first, second: unit[first] @ unit[second]


def auc_of(rows, cosine):
    return pytest.approx(
        roc_auc_score([row[2] for row in rows], [cosine(*row[:2]) for row in rows])
    )


def manifest(header="id,subject,side", row=lambda name: f"{name},{name.split('/')[0]},s{name[-5]}"):
    Path("faces.csv").write_text("\n".join([header, *map(row, IDS)]))


@pytest.fixture
def init(cli):
    def run(*arguments, status=0):
        ended, out, errors = cli(
            "init", *arguments, "--task", "verification", "--out", "my.yaml", "--force"
        )
        assert ended == status, errors
        return " ".join((errors if status else out).split())

    return run


def result(method="net", **options):
    return biofw.run("my.yaml", jobs=1, **options)[method]


def folds_of_ids():
    experiment = cut_experiment(read_protocol("my.yaml"), None)
    ids = experiment.samples.column("id")
    return [sorted(map(tuple, ids[fold.test.listed_pairs])) for fold in experiment.folds]


def test_one_fold_by_default_with_intervals_over_the_connected_groups(init):
    write(MATED + OTHERS)
    cosine = embed()
    assert "over the 40 groups" in init("list.txt", "--features", "net.npz")
    figures = result().metrics
    assert figures["auc"].mean == auc_of(MATED + OTHERS, cosine)
    assert next(iter(figures)) == "eer" and "accuracy" not in figures
    manifest()
    init("faces.csv", "--trials", "list.txt", "--features", "net.npz")
    with_subjects = result(by=["side"]).metrics
    assert with_subjects["auc"].interval == pytest.approx(figures["auc"].interval)
    assert "auc/s0" in with_subjects


def test_each_fold_is_decided_at_a_best_threshold_of_the_others(init):
    write(MATED + OTHERS)
    cosine = embed()
    init("list.txt", "--features", "net.npz", "--folds", "4")
    parts = [MATED[start : start + 20] + OTHERS[start : start + 20] for start in range(0, 80, 20)]
    assert folds_of_ids() == [sorted(row[:2] for row in part) for part in parts]

    def accuracy(rows, threshold):
        return np.mean([(cosine(a, b) >= threshold - 1e-6) == mated for a, b, mated in rows])

    stored = load(result(out="out").folder)
    for part, outcome, figure in zip(
        parts, stored.outcomes, stored.metrics["accuracy"].folds, strict=True
    ):
        rest = [row for row in MATED + OTHERS if row not in part]
        best = max(accuracy(rest, cosine(*row[:2])) for row in rest)
        assert accuracy(rest, outcome.threshold) == best
        assert accuracy(part, outcome.threshold) == pytest.approx(figure)


def test_a_lists_own_folds_are_kept_in_their_order_unless_pooled(init):
    rows = [(*row, (10, 2)[index % 2]) for index, row in enumerate(MATED + OTHERS)]
    write(rows, "first second label fold\n")
    init("list.txt")
    assert folds_of_ids() == [sorted(row[:2] for row in rows if row[3] == n) for n in (2, 10)]
    init("list.txt", "--folds", "1")
    assert list(map(len, folds_of_ids())) == [160]


def test_a_pair_with_itself_is_left_out_moves_no_fold_and_lets_accuracy_rank(init):
    write([(IDS[0], IDS[0], 1), *MATED[1:], *OTHERS])
    embed()
    assert "p0/0.jpg (list.txt, line 1)" in init(
        "list.txt", "--features", "net.npz", "--folds", "10"
    )
    assert list(map(len, folds_of_ids())) == [15] + [16] * 9
    found = result()
    finding = found.experiment.findings["pairs_of_a_sample_with_itself_left_out"]
    assert (finding.count, finding.example) == (1, "p0/0.jpg")
    assert found.metrics["accuracy"].cannot_rank is None
    write(MATED[4:] + OTHERS)
    assert result().metrics["accuracy"].cannot_rank


def test_labels_count_as_given_where_a_wrong_one_joins_two_people(init, cli):
    rows = [*MATED, *OTHERS, ("p0/1.jpg", "p2/0.jpg", 1)]
    write(rows)
    cosine = embed()
    said = cli("init", "list.txt", "--features=net.npz", "--task=verification", "--out=my.yaml")[2]
    assert "list.txt, line 81: 'p0/0.jpg' and 'p2/1.jpg' are non-mated" in " ".join(said.split())
    stored = load(result(out="out").folder)
    assert stored.metrics["auc"].mean == auc_of(rows, cosine)
    assert stored.counts["non_mated_pairs_that_mated_ones_connect"] == 2
    assert cli("export", stored.folder, "--out", "scores.csv")[0] == 0
    exported = json.loads(cli("metrics", "scores.csv", "--json")[1])["results"][0]["metrics"]
    assert exported["auc"]["mean"] == auc_of(rows, cosine)
    # The same pairs and the same groups, with another link, are another benchmark.
    write([*MATED, (*OTHERS[0][:2], 1), *OTHERS[1:], ("p0/1.jpg", "p2/0.jpg", 0)])
    assert result().experiment.fingerprint != stored.experiment.fingerprint


def test_pictures_are_found_beside_the_list_or_under_another_extension(init):
    toys.orl_folder(Path(), 4, 2)
    rows = [(f"s{n}/1", f"s{m}/2", int(n == m)) for n in range(1, 5) for m in range(1, 5)]
    write([(f"orl/{a}.pgm", f"orl/{b}.pgm", mated) for a, b, mated in rows])
    init("list.txt")
    figure = biofw.run("my.yaml", "pixels", jobs=1)["pixels"].metrics["auc"].mean
    write(rows)
    init("list.txt", "--samples", "orl")
    assert biofw.run("my.yaml", "pixels", jobs=1)["pixels"].metrics["auc"].mean == figure
    Path("orl/s3/2.pgm").unlink()
    assert "list.txt, line 3: the sample 's3/2'" in init("list.txt", "--images", "orl", status=2)


def test_nothing_may_learn_or_pair_the_samples_otherwise(init):
    write(MATED + OTHERS)
    embed()
    init("list.txt", "--folds", "2")
    learner = {"pca": {"features": "net.npz", "transform": "pca", "comparator": "cosine"}}
    assert "no training samples. Name a" in biofw.run("my.yaml", learner, jobs=1).failed[0].error
    plain = {"net": {"features": "net.npz", "comparator": "cosine"}}
    with pytest.raises(InputError, match="must know their subjects"):
        biofw.train("my.yaml", plain, out="net.model", fold="all", jobs=1)
    content = {"dataset": {"pair-list": {"path": "list.txt"}}, "protocol": "all-pairs"}
    with pytest.raises(InputError, match="must know each sample's subject"):
        cut_experiment(read_protocol(content), None)


def test_a_manifests_subjects_label_a_list_of_two_ids(init):
    write(row[:2] for row in MATED + OTHERS)
    cosine = embed()
    manifest()
    init("faces.csv", "--trials", "list.txt", "--features", "net.npz")
    assert result().metrics["auc"].mean == auc_of(MATED + OTHERS, cosine)


@pytest.mark.parametrize(
    ("rows", "arguments", "error"),
    [
        (MATED, [], "line 1: this pair and all the others are mated"),
        (MATED[:2] + OTHERS, ["--folds", "3"], "fold 3 has no mated pair"),
        ([*OTHERS, ("p1/0.jpg", "p1/9.jpg", 1)], ["--features", "net.npz"], "list.txt, line 81"),
        (
            MATED + OTHERS,
            ["--features", "net.npz", "--features", "b/net.npz"],
            "both be the method",
        ),
        ([*OTHERS, ("p1/0.jpg", "p1/9.jpg", 1)], ["faces.csv"], "line 81: no sample has the id"),
        (
            [*OTHERS, ("p1/0.jpg", "p9/0.jpg", 1)],
            ["faces.csv"],
            "line 81: 'p1/0.jpg' and 'p9/0.jpg'",
        ),
    ],
)
def test_bad_input_is_an_error_and_nothing_is_written(init, rows, arguments, error):
    write(rows)
    embed()
    Path("b").mkdir()
    embed(file="b/net.npz")
    manifest()
    trials = ["--trials"] * ("faces.csv" in arguments)
    assert error in init(*arguments, *trials, "list.txt", status=2)
    assert not Path("my.yaml").exists()


def test_a_list_of_templates_is_not_taken_for_samples_with_the_same_numbers(init):
    manifest("id,subject,template", lambda name: f"{IDS.index(name)},s,{IDS.index(name) // 3}")
    write([(0, 2, 1), (2, 3, 0)])
    content = {"path": "list.txt", "samples": {"manifest": {"path": "faces.csv"}}}
    with pytest.raises(InputError, match="column 'template'. Set 'templates: true'"):
        cut_experiment(
            read_protocol({"dataset": {"pair-list": content}, "protocol": "pair-list"}), None
        )


@pytest.fixture
def lists(data):
    if not (folder := data.parent / "lists").is_dir():
        pytest.skip("there is no folder 'lists' beside BIOFW_DATA")
    return folder


def test_lfws_two_lists_give_the_same_figures_and_the_published_accuracy(init, data, lists):
    models = [f"--features={data}/lfw-embeddings/{name}.npz" for name in ("ms1m", "casia")]
    eers, folds = [], []
    for file, options in (
        (lists / "lfw_test_pair.txt", ["--folds=10"]),
        (data / "lfw/pairs.txt", []),
    ):
        init(file, models[0], "--folds=1")
        eers.append(result("ms1m").metrics["eer"].mean)
        init(file, *models, *options)
        folds.append(folds_of_ids())
    assert eers[0] == eers[1] < 0.02 and folds[0] == folds[1]
    accuracies = [found.metrics["accuracy"].mean for found in biofw.run("my.yaml", jobs=1).results]
    # The published figures take the lowest of equally good thresholds, which moves a pair or two.
    assert accuracies == pytest.approx([0.9938, 0.9858], abs=4e-4)


@pytest.mark.parametrize("name", ["pairs_CPLFW.txt", "voxceleb1_veri_test_fixed.txt"])
def test_published_lists_run_on_generated_embeddings(init, lists, name):
    cells = [line.split() for line in (lists / name).read_text().splitlines()]
    if "CPLFW" in name:
        rows = [(a[0], b[0], int(a[1])) for a, b in zip(cells[1::2], cells[2::2], strict=True)]
    else:
        rows = [(a, b, int(label)) for label, a, b in cells]
    ids = read_pair_list(lists / name).ids
    cosine = embed(ids, lambda name: name.split("/")[0].rsplit("_", 1)[0])
    init(lists / name, "--features", "net.npz")
    found = result()
    assert found.counts["comparisons"] == len(rows)
    assert found.metrics["auc"].mean == auc_of(rows, cosine)
