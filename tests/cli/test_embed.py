"""`biofw embed`: the file gives the method's own scores, and cannot carry a leak into a run."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import biofw
from biofw.api import InputError
from tests import toys

PCA = {**toys.PIXELS, "transform": {"pca": {"dimension": 8, "whiten": True}}}
METHODS = {
    "fixed": toys.PIXELS,
    "pca": PCA,
    "distance": {**PCA, "comparator": "euclidean"},
    "fused": {"comparator": {"fusion": {"methods": {"a": toys.PIXELS, "b": PCA}}}},
}
ONE_FOLD = {"identification": {"test_subjects": 10, "enrol": 1}}


@pytest.fixture
def embed(cli):
    def run(protocol, method, *more, dataset=toys.FACES):
        content = {"dataset": dataset, "protocol": protocol, "methods": METHODS}
        Path("p.yaml").write_text(yaml.safe_dump(content))
        return cli("embed", "p.yaml", "--method", method, "--out", "f.npz", "--jobs", 1, *more)

    return run


@pytest.mark.parametrize(("protocol", "method"), [(toys.VERIFICATION, "fixed"), (ONE_FOLD, "pca")])
def test_running_the_file_gives_the_methods_scores(embed, protocol, method):
    status, out, _ = embed(protocol, method)
    assert status == 0 and "Wrote 80 samples" in out and "cosine" not in out
    run = biofw.run("p.yaml", method, features="f.npz", jobs=1)
    assert toys.scores(run["f"]) == pytest.approx(toys.scores(run[method]), abs=1e-6)
    assert "--force" in embed(protocol, method)[2]


def test_another_comparator_comes_with_its_method_file(embed):
    Path("m.yaml").write_text(embed(ONE_FOLD, "distance")[1].splitlines()[-1])
    run = biofw.run("p.yaml", ["m.yaml", "distance"], jobs=1)
    assert toys.scores(run["m"]) == pytest.approx(toys.scores(run["distance"]), abs=1e-5)


def test_learned_features_are_one_folds_and_no_run_tests_what_they_learned_from(embed):
    status, _, error = embed(toys.VERIFICATION, "pca")
    assert status == 2 and "--fold" in error and not Path("f.npz").exists()
    assert "numbered from 1 to 2" in embed(toys.VERIFICATION, "pca", "--fold", 0)[2]
    assert embed(toys.VERIFICATION, "pca", "--fold", 2)[0] == 0
    result = biofw.run("p.yaml", "pca", jobs=1)["pca"]
    with np.load("f.npz") as file:
        assert file["ids"].tolist() == result.experiment.samples.column("id").tolist()
        units = file["features"] / np.linalg.norm(file["features"], axis=1, keepdims=True)
    first, second = units[result.experiment.folds[1].test.listed_pairs.T]
    assert (first * second).sum(axis=1) == pytest.approx(result.outcomes[1].scores, abs=1e-6)
    with pytest.raises(InputError, match="were learned from 40 of the samples"):
        biofw.run("p.yaml", features="f.npz", jobs=1)


def test_learned_features_pass_as_no_dataset_and_as_no_disjoint_gallery():
    ids = [f"i{n}" for n in range(12)]
    rows = np.random.default_rng(0).standard_normal((12, 5))
    np.savez("f.npz", ids=ids, features=rows, trained=np.arange(12) % 3 == 1)
    lines = (f"i{n},s{n // 3},{n % 3},{'gallery' if n % 3 else 'probe'}\n" for n in range(12))
    Path("m.csv").write_text("id,subject,camera,role\n" + "".join(lines))
    file = {"dataset": {"manifest": {"path": "m.csv"}}, "protocol": "reidentification"}
    with pytest.raises(InputError, match="learned from 4 of the samples"):
        biofw.run(file, features="f.npz", jobs=1)
    file["dataset"]["manifest"]["features"] = "f.npz"
    with pytest.raises(InputError, match="learned from 4 of these samples"):
        biofw.run(file, {"bare": {"comparator": "cosine"}}, jobs=1)


def test_the_method_file_pools_templates_as_the_method_does(embed):
    rng = np.random.default_rng(0)
    np.save("rows.npy", rng.standard_normal((24, 5)) * rng.uniform(1, 9, (24, 1)))
    lines = (f"i{n},s{n // 6},t{n // 3}\n" for n in range(24))
    Path("m.csv").write_text("id,subject,template\n" + "".join(lines))
    Path("own.yaml").write_text("{comparator: cosine, pooling: {unit_length: true}}")
    dataset = {"manifest": {"path": "m.csv", "features": "rows.npy", "templates": True}}
    Path("m.yaml").write_text(embed("all-pairs", "own.yaml", dataset=dataset)[1].splitlines()[-1])
    run = biofw.run("p.yaml", ["m.yaml", "own.yaml"], jobs=1)
    assert toys.scores(run["m"]) == pytest.approx(toys.scores(run["own"]), abs=1e-6)


def test_a_failure_is_a_row_of_nan(embed):
    rows = np.random.default_rng(0).integers(1, 9, (12, 5), dtype=np.uint8)
    rows[7] = 0
    np.save("rows.npy", rows)
    Path("m.csv").write_text("id,subject\n" + "".join(f"i{n},s{n // 3}\n" for n in range(12)))
    Path("bare.yaml").write_text("comparator: cosine")
    dataset = {"manifest": {"path": "m.csv", "features": "rows.npy"}}
    assert "1 sample failed" in embed("all-pairs", "bare.yaml", dataset=dataset)[2]
    with np.load("f.npz") as file:
        written = file["features"][np.argsort([int(name[1:]) for name in file["ids"]])]
    np.testing.assert_array_equal(written, np.where(rows, rows, np.nan))


def test_a_method_of_several_methods_is_refused(embed):
    status, _, error = embed(ONE_FOLD, "fused")
    assert status == 2 and "Embed each of those" in error
