"""Each check catches a component that breaks it, and lets sound ones pass."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from unittest import SkipTest

import numpy as np
import pytest

import toys
from biofw import InputError, create, testing
from biofw.api import (
    Aligner,
    Block,
    Comparator,
    Dataset,
    Descriptor,
    Evaluation,
    Failure,
    Fold,
    Image,
    Kernel,
    Listing,
    Method,
    PairSplit,
    Protocol,
    Sample,
    Transform,
)
from biofw.engine.methods.chain import Chain
from biofw.metrics import Measure
from biofw.testing.stand_ins import stand_ins

MODULE_STATE = {}


def made(base, **members):
    return type("Careless", (base,), members)()


def unseeded(*shape):
    return np.random.default_rng().random(shape)


def forced(array):
    array.flags.writeable = True
    array[0] += 1
    return array


def cosine(self, probes, gallery):
    return probes @ gallery.T


def learns(**what):
    def fit(self, inputs, training):
        vars(self).update({name: make(inputs) for name, make in what.items()})

    return fit


class OnTheClass(Comparator):
    def fit(self, rows, training):
        type(self).mean = rows.features.mean(axis=0)

    def score_block(self, probes, gallery):
        return (probes - self.mean) @ (gallery - self.mean).T


class InTheModule(Transform):
    def fit(self, features, training):
        self.count_ = len(features)
        MODULE_STATE["mean"] = features.mean(axis=0)

    def apply(self, features):
        return features - MODULE_STATE["mean"]


class Counts(Transform):
    calls = 0

    def apply(self, features):
        self.calls += 1
        return features * self.calls


CARELESS = {
    "drops a sample": (made(Transform, apply=lambda _, x: x[1:]), "output", "one output for each"),
    "not finite": (
        made(Transform, apply=lambda _, x: np.where(x > 0, x, np.nan)),
        "output",
        "division by zero",
    ),
    "ragged": (
        made(Descriptor, apply=lambda _, images: [i.grey()[i.grey() > 99] for i in images]),
        "output",
        "one shape",
    ),
    "always fails": (
        made(Aligner, apply=lambda _, images: [Failure("no face")] * len(images)),
        "output",
        "--dataset",
    ),
    "promises landmarks": (
        made(Aligner, provides=("landmarks",), apply=lambda _, images: images),
        "output",
        "`provides`",
    ),
    "transposed gram": (made(Kernel, gram=lambda _, x, y: y @ x.T), "output", "must return"),
    "infinite gram": (
        made(Kernel, gram=lambda _, x, y: np.where(x @ y.T > 0, np.inf, 0)),
        "output",
        "not finite",
    ),
    "nan scores": (
        made(Comparator, score_block=lambda _, p, g: p @ g.T * np.nan),
        "output",
        "not finite",
    ),
    "transposed block": (
        made(Comparator, score_block=lambda _, p, g: g @ p.T),
        "pairs",
        "must return (5, 13)",
    ),
    "writes": (made(Transform, apply=lambda _, x: x.__imul__(2)), "inputs", "copy one"),
    "writes in fit": (
        made(Comparator, score_block=cosine, fit=lambda _, rows, __: rows.features.sort()),
        "inputs",
        "copy one",
    ),
    "forces a write": (
        made(Aligner, apply=lambda _, images: [Image(forced(i.pixels) * 0) for i in images]),
        "inputs",
        "`apply` changes",
    ),
    "unseeded fit": (
        made(Transform, fit=learns(w_=lambda _: unseeded(32, 4)), apply=lambda s, x: x @ s.w_),
        "seed",
        "training.seed",
    ),
    "state in the module": (InTheModule(), "seed", "in the module"),
    "counts its calls": (Counts(), "seed", "second call"),
    "centres its batch": (made(Transform, apply=lambda _, x: x - x.mean(0)), "batch", "alone"),
    "scales its gram": (
        made(Kernel, gram=lambda _, x, y: x @ y.T / (x @ y.T).mean()),
        "batch",
        "alone",
    ),
    "centres its test": (
        made(Comparator, score_block=cosine, embed=lambda _, r: r.features - r.features.mean(0)),
        "batch",
        "`observe`",
    ),
    "scores by position": (
        made(Comparator, score_block=lambda _, p, g: np.outer(range(len(p)), range(len(g)))),
        "batch",
        "alone",
    ),
    "lopsided": (made(Kernel, gram=lambda _, x, y: x @ np.sqrt(y).T), "symmetric", "k(y, x)"),
    "a distance": (
        made(Kernel, gram=lambda _, x, y: np.abs(x[:, None] - y).sum(2)),
        "definite",
        "eigenvalue",
    ),
    "two formulas": (
        made(Comparator, score_block=cosine, score_pairs=lambda _, p, r: -np.abs(p - r).sum(1)),
        "pairs",
        "one formula",
    ),
    "keeps an object": (
        made(Comparator, score_block=cosine, fit=learns(model_=lambda _: object())),
        "saves",
        "self.model_",
    ),
    "no underscore": (
        made(
            Comparator,
            fit=learns(scale=lambda rows: rows.features.std()),
            score_block=lambda self, p, g: p @ g.T / self.scale,
        ),
        "saves",
        "underscore",
    ),
}


@pytest.mark.parametrize("fault", CARELESS)
def test_a_careless_component_is_told_what_to_change(fault):
    component, check, advice = CARELESS[fault]
    assert advice in testing.examine(component).failed[check]


@pytest.mark.parametrize("fault", ["centres its batch", "a distance", "two formulas", "writes"])
def test_one_fault_fails_one_check(fault):
    component, check, _ = CARELESS[fault]
    assert list(testing.examine(component).failed) == [check]


def test_state_on_the_class_is_sent_to_the_instance_and_not_left_behind():
    *_, advice = testing.examine(OnTheClass()).failed.values()
    assert "self" in advice and not hasattr(OnTheClass, "mean")


def reads(samples, splits=()):
    return made(Dataset, read=lambda *_: Listing(samples(), splits))


def vector(name="a", subject="s", size=2, value=0.0):
    return Sample(name, subject, features=np.full(size, value))


class Halves(Protocol):
    metrics = ("mean",)

    def split(self, listing):
        return [Fold(np.arange(40), Block(np.arange(40, 50), np.arange(50, 60)))]

    def evaluate(self, samples, outcome):
        return Evaluation({"mean": Measure(float(np.nan_to_num(outcome.scores).mean()))})


def evaluates(figure):
    return made(Halves, evaluate=lambda _, __, outcome: Evaluation(figure(outcome.scores)))


def splits(fold):
    return made(Halves, split=lambda _, listing: [fold(listing)])


SOUND_FOLD = Halves().split(None)[0]
CARELESS_DATA = {
    "repeated ids": (reads(lambda: [vector(), vector()]), "listing", "have the id"),
    "numbered subjects": (reads(lambda: [vector(subject=3)]), "listing", "Make it text"),
    "ragged": (reads(lambda: [vector(), vector("b", size=3)]), "listing", "differ in shape"),
    "nan": (reads(lambda: [vector(value=np.nan)]), "listing", "not finite"),
    "wild pairs": (
        reads(lambda: [vector()], [PairSplit([], np.array([[0, 1]]))]),
        "listing",
        "pair list",
    ),
    "unseeded": (reads(lambda: [vector(value=unseeded())]), "repeatable", "fixed seed"),
    "trains on the test": (
        splits(lambda _: replace(SOUND_FOLD, train=np.arange(45))),
        "folds",
        "not subject-disjoint",
    ),
    "unseeded folds": (
        splits(lambda _: replace(SOUND_FOLD, train=np.argsort(unseeded(40))[:20])),
        "repeatable",
        "seed as a parameter",
    ),
    "changes the listing": (
        splits(lambda listing: listing.samples[0].conditions.update(seen="yes") or SOUND_FOLD),
        "inputs",
        "Copy them",
    ),
    "fills the scores": (
        evaluates(lambda scores: {"mean": Measure(np.nan_to_num(scores, copy=False).mean())}),
        "inputs",
        "Copy them",
    ),
    "another name": (evaluates(lambda _: {"avg": Measure(0)}), "metrics", "gives no 'mean'"),
    "a bare number": (evaluates(lambda _: {"mean": 0.5}), "metrics", "Measure(value)"),
    "forgets failures": (
        evaluates(lambda scores: {"mean": Measure(scores.mean())}),
        "metrics",
        "comparisons failed",
    ),
}


@pytest.mark.parametrize("fault", CARELESS_DATA)
def test_a_careless_dataset_or_protocol_is_told_what_to_change(fault):
    component, check, advice = CARELESS_DATA[fault]
    assert advice in testing.examine(component).failed[check]


class Graph(Comparator):
    """Transductive, and able to score only the pairs that it has observed."""

    def observe(self, rows, pairs):
        x = rows.features - rows.features.mean(axis=0)
        self.known_ = {(i, j): float(x[i] @ x[j]) for i, j in pairs.tolist()}

    def embed(self, rows):
        return np.arange(len(rows))

    def score_block(self, probes, gallery):
        raise InputError("it scores listed pairs only.")

    def score_pairs(self, probes, references):
        return np.array([self.known_[pair] for pair in zip(probes, references, strict=True)])


class PerCamera(Comparator):
    """Asymmetric, on grids, and learning from identities, cameras and modalities."""

    supervision = "identities"
    needs = ("camera", "modality")
    check_input = (3, 2, 4)

    def fit(self, rows, training):
        assert len(np.unique(training.subjects)) > 1 and len(set(rows.annotation("modality"))) > 1
        self.kept_ = rows[:20]

    def embed(self, rows):
        cameras, kept = self.kept_.annotation("camera"), self.kept_.features
        means = np.array([kept[cameras == each].mean(0) for each in rows.annotation("camera")])
        return rows.features - means

    def score_block(self, probes, gallery):
        return np.einsum("phwd,ghwd->pg", probes, np.abs(gallery))


@dataclass
class Cohort(Comparator):
    """Keeps a nested method's templates."""

    method: Method

    def fit(self, rows, training):
        self.method.fit(rows, training)
        self.cohort_, self.images_ = self.method.embed(rows[:10]), rows[:2]

    def embed(self, rows):
        return self.method.embed(rows)

    def score_block(self, probes, gallery):
        usual = self.method.score_block(probes, self.cohort_).mean(axis=1, keepdims=True)
        return self.method.score_block(probes, gallery) - usual


class Chooses(Transform):
    """Holds a fitted component that is none of its parameters."""

    def fit(self, features, training):
        self.best_ = create("transform", "pca", dimension=3)
        self.best_.fit(features, training)

    def apply(self, features):
        return self.best_.apply(features)


class Weighted(Kernel):
    supervision = "pairs"

    def fit(self, features, training):
        self.weights_ = features[training.pairs[training.mated, 0]].std(axis=0)

    def gram(self, x, y):
        return x * self.weights_ @ y.T


class MeanShape(Aligner):
    check_input = (40, 30)
    needs, provides = ("training-landmarks",), ("landmarks",)

    def fit(self, images, training):
        assert images[0].pixels.shape == (40, 30, 3)
        self.shape_ = training.landmarks.mean(axis=0)

    def apply(self, images):
        return [Image(image.pixels, landmarks=self.shape_) for image in images]


@pytest.mark.parametrize(
    "component",
    [
        PerCamera(),
        Cohort(toys.PIXELS),
        Chooses(),
        Weighted(),
        MeanShape(),
        Halves(),
        create("comparator", "pcca", kernel=Weighted(), steps=2),
    ],
    ids=lambda component: type(component).__name__,
)
def test_a_sound_component_passes_every_check(component):
    assert {each.status for each in testing.check(component).findings} == {"passed"}


def test_a_transductive_comparator_is_excused_two_checks():
    findings = testing.check(Graph()).findings
    assert [each.check for each in findings if each.status == "skipped"] == ["batch", "pairs"]


def test_required_components_get_stand_ins():
    @dataclass
    class Nests(Cohort):
        kernels: Sequence[Kernel]
        sides: Mapping[str, Method]
        weight: float

    given = stand_ins(Nests)
    assert list(given) == ["method", "kernels", "sides"]
    assert isinstance(given["method"], Chain)
    assert [each.kind for each in given["kernels"]] == ["kernel"] * 2
    assert list(given["sides"]) == ["a", "b"]


def test_pytest_sees_a_failure_or_a_skip(tmp_path):
    with pytest.raises(AssertionError, match="failed +the kernel is symmetric"):
        testing.check(CARELESS["lopsided"][0])
    with pytest.raises(SkipTest, match="there is no folder"):
        testing.check("orl", data=tmp_path)


def test_the_command_checks_a_dataset_only_where_it_is(cli, tmp_path):
    status, out, _ = cli("plugin", "check", "orl", "--data", tmp_path)
    assert status == 0 and "was not checked" in out and "there is no folder" in out
    assert "'orl' passes" in cli("plugin", "check", "orl", "--data", toys.orl_folder(tmp_path))[1]


def test_the_command_takes_parameters_and_a_dataset(cli, tmp_path):
    settings = ["--set", "region=[0, 0, 30, 30]", "--json"]
    assert json.loads(cli("plugin", "check", "crop", *settings)[1])[0]["status"] == "passed"
    small = ["--dataset", "orl", "--data", toys.orl_folder(tmp_path, subjects=12)]
    status, out, _ = cli("plugin", "check", "crop", *settings, *small)
    assert status == 1 and "20 × 24" in json.loads(out)[0]["checks"][0]["message"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pcaa"], "Did you mean 'pca'"),
        (["onnx"], "--set model=VALUE"),
        (["pca", "--set", "dimension"], "KEY=VALUE"),
        (["pca", "--set", "dimension=[1"], "not a value"),
        (["pca", "--set", "dimensions=3"], "Did you mean 'dimension'"),
        (["pca", "--dataset", "{synthetic-faces: {subjects: 6}}"], "takes features"),
    ],
)
def test_wrong_arguments_get_the_fix(cli, arguments, message):
    status, _, err = cli("plugin", "check", *arguments)
    assert status == 2 and message in err


def test_a_component_suggests_its_own_parameters(site):
    source = """
from dataclasses import dataclass
from biofw.api import Transform
@dataclass
class It(Transform):
    check_parameters = {"power": 2}
    power: int
    def apply(self, features):
        print("noise")
        return features ** self.power
"""
    site.install("powers", source, "transform", "power")
    assert json.loads(site.biofw("plugin", "check", "power", "--json").stdout)[0]["name"] == "power"
