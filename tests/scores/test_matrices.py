"""Matrices of scores, and pyeer's histograms."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from sklearn.metrics import average_precision_score, roc_auc_score

from biofw import InputError
from biofw.scores.figures import Asked, evaluate
from biofw.scores.reading import read_score_matrix, read_score_pair, read_scores

RNG = np.random.default_rng(0)
PROBES = RNG.integers(0, 6, 12), RNG.integers(0, 3, 12)
GALLERY = RNG.integers(0, 6, 25), RNG.integers(0, 3, 25)
DISTANCES = RNG.random((12, 25)) - 0.3 * (PROBES[0][:, None] == GALLERY[0])


def manifest(file, **columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    Path(file).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return file


def labelled(file, scores, rows, columns):
    lines = [["", *columns], *([row, *values] for row, values in zip(rows, scores, strict=True))]
    Path(file).write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def means(table, **asked):
    return {name: each.mean for name, each in evaluate("", table, Asked(**asked)).metrics.items()}


def re_identified(distances, probes, gallery):
    """Return rank 1 and mAP, by a plain loop over the probes."""
    hits, precisions = [], []
    for row, subject, camera in zip(distances, *probes, strict=True):
        kept = (gallery[0] != subject) | (gallery[1] != camera)
        if (mates := gallery[0][kept] == subject).any():
            hits.append(mates[row[kept].argmin()])
            precisions.append(average_precision_score(mates, -row[kept]))
    return pytest.approx([np.mean(hits), np.mean(precisions)])


NAMES = [f"q{n}" for n in range(12)], [f"g{n}" for n in range(25)]
SAVERS = {
    "m.txt": lambda file: np.savetxt(file, DISTANCES),
    "m.csv.gz": lambda file: np.savetxt(file, DISTANCES, delimiter=",", newline=",\n"),
    "m.npy": lambda file: np.save(file, DISTANCES),
    "transposed.npy": lambda file: np.save(file, DISTANCES.T),
    "m.npz": lambda file: np.savez(file, distmat=DISTANCES, names=np.array(NAMES[0], object)),
    "m.mat": lambda file: scipy.io.savemat(file, {"d": DISTANCES, "n": 3}, do_compression=True),
    "pandas.csv": lambda file: labelled(file, DISTANCES, range(12), range(25)),
    "by-id.csv": lambda file: labelled(file, DISTANCES[::-1, ::-1], *(n[::-1] for n in NAMES)),
}


@pytest.mark.parametrize("file", SAVERS)
def test_a_matrix_with_cameras_follows_the_rules_of_re_identification(file):
    SAVERS[file](file)
    probes = manifest("q.csv", id=NAMES[0], subject=PROBES[0], camera=PROBES[1])
    gallery = manifest("g.csv", id=NAMES[1], subject=GALLERY[0], camera=GALLERY[1])
    table = read_score_matrix(file, probes=probes, gallery=gallery)
    found = means(table, distance=True)
    assert [found["rank1"], found["map"]] == re_identified(DISTANCES, PROBES, GALLERY)
    same = (PROBES[0][:, None] == GALLERY[0]) & (PROBES[1][:, None] == GALLERY[1])
    assert table.left_out == {"same_camera_mates": same.sum()}


def test_one_manifest_with_roles_serves_both_sides_and_strangers_must_be_declared():
    np.save("m.npy", DISTANCES)
    subjects = np.where(np.arange(25) < 5, -1, GALLERY[0])
    both = manifest(
        "all.csv",
        subject=[99, *PROBES[0], *subjects],
        camera=[0, *PROBES[1], *GALLERY[1]],
        role=["train", *["query"] * 12, *["gallery"] * 25],
    )
    with pytest.raises(InputError, match="--junk -1 .* --distractors -1"):
        read_score_matrix("m.npy", probes=both)
    for meaning, start in (("distractors", 0), ("junk", 5)):
        found = means(read_score_matrix("m.npy", probes=both, **{meaning: ["-1"]}), distance=True)
        gallery = subjects[start:], GALLERY[1][start:]
        assert [found["rank1"], found["map"]] == re_identified(
            DISTANCES[:, start:], PROBES, gallery
        )


@pytest.mark.parametrize("ids", [{}, {"path": [f"{n}.png" for n in range(25)]}])
def test_all_against_all_leaves_out_the_diagonal(ids):
    points = np.random.default_rng(1).normal(GALLERY[0][:, None], 1, (25, 3))
    np.save("m.npy", distances := np.linalg.norm(points[:, None] - points, axis=2))
    table = read_score_matrix("m.npy", probes=manifest("all.csv", subject=GALLERY[0], **ids))
    found, samples = means(table, distance=True), (GALLERY[0], np.arange(25))
    assert table.left_out == {"self_comparisons": 25}
    assert [found["rank1"], found["map"]] == re_identified(distances, samples, samples)


def test_a_diagonal_is_mated_only_when_the_user_says_so():
    scipy.io.savemat("m.mat", {"score": (scores := DISTANCES[:, :12])})
    with pytest.raises(InputError, match="--mated-diagonal"):
        read_scores("m.mat")
    found = means(read_score_matrix("m.mat", mated_diagonal=True))
    assert found["auc"] == pytest.approx(roc_auc_score(np.eye(12).ravel(), scores.ravel()))
    assert found["rank1"] == pytest.approx(np.mean(scores.argmax(axis=1) == np.arange(12)))


@pytest.mark.parametrize(
    "text", ["7 7 2 1\n3 9 4 1\n2 2 8 5\n1 3 2 9\n", ".5 .5 .1 .2\n.1 .9 .3 .2\n"]
)
def test_a_matrix_is_not_taken_for_rows(text):
    Path("m.txt").write_text(text)
    with pytest.raises(InputError, match="For a matrix of scores"):
        read_scores("m.txt")


def test_a_matrix_that_does_not_fit_is_refused():
    np.savez("m.npz", one=DISTANCES, other=DISTANCES[:, :12])
    Path("ragged.txt").write_text("1 2\n\n3\n")
    Path("word.txt").write_text("1 2\n3 x\n")
    labelled("ids.csv", np.eye(2), "ab", "ac")
    two, diagonal = manifest("two.csv", id="ab", subject="st"), {"mated_diagonal": True}
    for file, options, message in (
        ("m.npz", diagonal, "2 arrays .* 'one', 'other'. Choose with --score"),
        ("m.npz", {**diagonal, "score": "one"}, "12 rows and 25 columns"),
        ("m.npz", {"probes": two, "score": "other"}, "two.csv has 2 probes"),
        ("ragged.txt", diagonal, "line 3: this row has 1 fields"),
        ("word.txt", diagonal, "line 2: the score 'x'"),
        ("ids.csv", {"probes": two}, "such as 'c', are not one for one"),
    ):
        with pytest.raises(InputError, match=message):
            read_score_matrix(file, **options)


def test_every_cell_of_a_list_is_a_score_on_request():
    np.savetxt("genuine", [0.5, 0.6])
    np.savetxt("impostor", DISTANCES, delimiter=",")
    table = read_score_pair("genuine", "impostor", format="matrix")
    assert table.scores.tolist() == [0.5, 0.6, *DISTANCES.ravel()]


def test_a_histogram_counts_the_non_mated_scores_from_zero():
    Path("genuine").write_text("2\n5\n")
    Path("impostor").write_text("0\n3\n1\n2\n")
    table = read_score_pair("genuine", "impostor", format="pyeer-histogram")
    assert table.scores.tolist() == [2, 5, 1, 1, 1, 2, 3, 3]
    for counts, message in (("3\n1.5\n", "line 2: 1.5 is no count"), ("1e12\n", "the limit is")):
        Path("impostor").write_text(counts)
        with pytest.raises(InputError, match=message):
            read_score_pair("genuine", "impostor", format="pyeer-histogram")


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\nc,0,0,9\na,9,0,0\nb,0,9,0\n",
        "probe_id,10,20,30\n30,0,0,9\n10,9,0,0\n20,0,9,0\n",
        '"","V1","V2","V3"\n"1",9,0,0\n"2",0,9,0\n"3",0,0,9\n',
    ],
    ids=["subjects", "a pivot of numbers", "R"],
)
def test_a_table_is_joined_to_its_manifest_by_what_surrounds_it(text):
    Path("matrix").write_text(text)
    ids = {} if text.startswith(",") else {"id": [30, 10, 20]}
    table = read_score_matrix("matrix", probes=manifest("samples", subject="cab", **ids))
    assert table.scores[table.mated].tolist() == [9, 9, 9]


@pytest.mark.parametrize("columns", [{"subject": "201"}, {"subject": "abc", "id": "201"}])
def test_row_numbers_that_could_be_ids_in_another_order_are_refused(columns):
    labelled("matrix", np.eye(3), range(3), range(3))
    with pytest.raises(InputError, match="may be row numbers"):
        read_score_matrix("matrix", probes=manifest("samples", **columns))


def market_like(rows, columns):
    """Save a matrix whose gallery has junk (-1) and distractors (0), and return its arguments."""
    rng = np.random.default_rng(1)
    np.save("m.npy", rng.random((rows, columns)))
    probes = rng.integers(1, 100, rows), rng.integers(0, 3, rows)
    gallery = np.arange(columns) % 100 - 1, rng.integers(0, 3, columns)
    arguments = {
        "probes": manifest("p.csv", subject=probes[0], camera=probes[1]),
        "gallery": manifest("g.csv", subject=gallery[0], camera=gallery[1]),
        "junk": ["-1"],
        "distractors": ["0"],
    }
    return probes, gallery, arguments


@pytest.mark.parametrize("columns", [127, 128, 129, 256, 32_767, 32_769])
def test_narrow_codes_keep_every_sample_and_distractor_apart(columns):
    probes, gallery, arguments = market_like(3, columns)
    table = read_score_matrix("m.npy", with_ids=True, **arguments)
    mated, same_camera = (probes[label][:, None] == gallery[label] for label in (0, 1))
    kept = (gallery[0] != -1) & ~(mated & same_camera)
    assert np.array_equal(table.scores, np.load("m.npy")[kept])
    assert np.array_equal(table.mated, mated[kept])
    column = np.nonzero(kept)[1]
    ids = table.ids["reference"]
    assert [ids.names[code] for code in ids.codes] == [f"column {each}" for each in column]
    person = np.where(gallery[0] == 0, -np.arange(columns), gallery[0])[column]
    pairs = set(zip(person, table.reference_subjects, strict=True))
    assert len(pairs) == len(set(person)) == len(set(table.reference_subjects))
    assert table.references.dtype == table.reference_subjects.dtype == ids.codes.dtype == np.int32


def test_reading_a_matrix_takes_less_than_twice_the_table_that_it_gives():
    arguments = market_like(400, 2000)[2]
    read_score_matrix("m.npy", **arguments)  # Imports allocate too.
    tracemalloc.start()
    try:
        table = read_score_matrix("m.npy", **arguments)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * kept < 60 * len(table.scores)


def test_a_histogram_is_not_taken_for_scores():
    rng = np.random.default_rng(0)
    mated, non_mated = rng.poisson(40, 200), rng.poisson(20, 20_000)
    np.savetxt("genuine", mated, "%d")
    np.savetxt("impostor", np.bincount(non_mated)[5:], "%d")
    with pytest.raises(InputError, match="impostor looks like a histogram.*--columns score"):
        read_score_pair("genuine", "impostor")
    table = read_score_pair("genuine", "impostor", format="pyeer-histogram")
    assert table.scores[~table.mated].tolist() == sorted(non_mated[non_mated >= 5] - 5)
    as_scores = read_score_pair("genuine", "impostor", columns="score")
    assert as_scores.scores[~as_scores.mated].tolist() == np.bincount(non_mated)[5:].tolist()


@pytest.mark.parametrize(("count", "order"), [(100, list), (5000, sorted)])
def test_whole_distances_are_not_taken_for_a_histogram(count, order):
    rng = np.random.default_rng(0)
    distances = order(rng.poisson(128, count))
    np.savetxt("genuine", rng.poisson(20, 100), "%d")
    np.savetxt("impostor", distances, "%d")
    table = read_score_pair("genuine", "impostor")
    assert table.scores[~table.mated].tolist() == distances
