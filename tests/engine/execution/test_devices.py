"""A component's batch size and device are honoured, with no library for either."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import toys
from biofw import InputError
from biofw.api import Aligner, Comparator, Descriptor, Failure, Image, Kernel, Sample, Transform
from biofw.engine.execution import devices
from biofw.engine.execution.devices import Seats, seats_for

CALLS = []
TWO_FOLDS = {"verification": {"folds": 2}}
SEARCH = {"identification": {"enrol": 1, "test_subjects": 10}}


@dataclass
class Flat(Descriptor):
    max_batch: int | None = None
    runs_on: str = "cpu"
    device_bytes: float | None = None

    def apply(self, images):
        CALLS.append(("describe", len(images)))
        with Path("workers.txt").open("a") as stream:
            stream.write(f"{os.getpid()} {os.environ.get(devices.VISIBLE)}\n")
        return [image.grey().ravel() for image in images]


@dataclass
class Picky(Aligner):
    """It fails on some images, moves others, and leaves the rest as they are."""

    max_batch: int | None = None

    def apply(self, images):
        CALLS.append(("align", len(images)))
        return [
            [Failure("no"), Image(image.pixels[::-1]), image, image][image.pixels[0, 0] % 4]
            for image in images
        ]


@pytest.fixture
def pictures():
    CALLS.clear()
    return [
        Sample(str(number), str(number // 4), pixels=toys.noise(number, (6, 5)))
        for number in range(200)
    ]


def sizes(name):
    return [size for each, size in CALLS if each == name]


@pytest.mark.parametrize("size", [5, 48, 256])
def test_a_stage_gets_batches_of_its_own_size_and_the_same_scores(pictures, size):
    plain = toys.run({"descriptor": Flat(), "comparator": "cosine"}, pictures, TWO_FOLDS)
    CALLS.clear()
    own = toys.run({"descriptor": Flat(size), "comparator": "cosine"}, pictures, TWO_FOLDS)
    assert np.array_equal(toys.scores(own), toys.scores(plain))
    assert max(sizes("describe")) == min(size, 200)
    assert sizes("describe").count(min(size, 200)) >= 200 // size


def test_samples_keep_their_places_through_stages_of_different_sizes(pictures):
    def scores(first, second, third):
        descriptors = [Flat(second), Flat(third)]
        method = {"aligner": Picky(first), "descriptor": descriptors, "comparator": "cosine"}
        return toys.scores(toys.run(method, pictures, TWO_FOLDS))

    plain = scores(None, None, None)
    CALLS.clear()
    assert np.array_equal(scores(96, 7, 50), plain, equal_nan=True)
    assert 0 < np.isnan(plain).sum() < len(plain)
    assert (max(sizes("align")), max(sizes("describe"))) == (96, 50)


@dataclass
class Doubles(Transform):
    max_batch: int | None

    def apply(self, features):
        CALLS.append(("transform", len(features)))
        return 2 * features


@dataclass
class Product(Kernel):
    max_batch: int | None

    def gram(self, x, y):
        CALLS.append(("kernel", max(len(x), len(y))))
        return x @ y.T


@dataclass
class Similarities(Comparator):
    kernel: Kernel
    max_batch: int | None

    def fit(self, rows, training):
        self.rows_ = rows

    def embed(self, rows):
        return rows.gram(self.kernel, self.rows_)

    def score_block(self, probes, gallery):
        CALLS.append(("score", max(len(probes), len(gallery))))
        return probes @ gallery.T

    def score_pairs(self, probes, references):
        CALLS.append(("score", len(probes)))
        return (probes * references).sum(axis=1)


@pytest.mark.parametrize("protocol", [TWO_FOLDS, SEARCH])
def test_transforms_kernels_and_comparators_get_no_more_than_they_take(protocol):
    def scores(*most):
        CALLS.clear()
        comparator = Similarities(Product(most[1]), most[2])
        method = {"transform": Doubles(most[0]), "comparator": comparator}
        return toys.scores(toys.run(method, toys.clusters(24), protocol))

    assert scores(None, None, None) == pytest.approx(scores(9, 20, 7), rel=1e-3, abs=0.1)
    assert [max(sizes(name)) for name in ("transform", "kernel", "score")] == [9, 20, 7]


def test_a_batch_of_no_samples_is_refused(pictures):
    with pytest.raises(InputError, match="'Flat': `max_batch` must be 1 or more, not 0"):
        toys.run({"descriptor": Flat(0), "comparator": "cosine"}, pictures, TWO_FOLDS)


@pytest.fixture
def gpus(monkeypatch):
    """Two GPUs with 10.5 GB and 7.3 GB free, and a third that another job has filled."""
    listed = "0, GPU-a, 7000, 12000\n1, GPU-b, 10000, 12000\n2, GPU-c, 300, 12000\n"
    monkeypatch.setattr(devices, "_nvidia_smi", lambda: listed)
    monkeypatch.delenv(devices.VISIBLE, raising=False)


@pytest.mark.parametrize(
    ("visible", "declared", "expected"),
    [
        (None, [("cpu", None)], Seats(8)),
        (None, [("cuda", None)], Seats(2, ["GPU-b", "GPU-a"])),
        (None, [("cuda", 2.4e9)], Seats(5, ["GPU-b", "GPU-a", "GPU-b", "GPU-a", "GPU-b"])),
        (None, [("cuda", 2.4e9)] * 2, Seats(5, ["GPU-b", "GPU-a", "GPU-b", "GPU-a", "GPU-b"])),
        (None, [("cuda", 2e9), ("cuda", 2.4e9)], Seats(3, ["GPU-b", "GPU-a", "GPU-b"])),
        (None, [("cuda", 99e9)], Seats(1, ["GPU-b"])),
        (None, [("cuda:1", 2.4e9)], Seats(3)),
        (None, [("cuda:1", 2.4e9), ("cuda", 2.4e9)], Seats(2)),
        (None, [("cuda:1", None)], Seats(1)),
        (None, [("mps", 1e9)], Seats(1)),
        ("0", [("cuda", 2.4e9)], Seats(2, ["0", "0"])),
        ("GPU-b,0", [("cuda:0", 2.4e9)], Seats(3)),
        ("MIG-x,MIG-y", [("cuda", 1e9)], Seats(2, ["MIG-x", "MIG-y"])),
        ("", [("cuda", 1e9)], Seats(1)),
    ],
)
def test_there_are_no_more_workers_than_the_devices_hold(
    gpus, monkeypatch, visible, declared, expected
):
    if visible is not None:
        monkeypatch.setenv(devices.VISIBLE, visible)
    assert seats_for([Flat(None, *each) for each in declared], 8) == expected


def test_without_nvidias_tool_a_gpu_has_one_worker(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv(devices.VISIBLE, raising=False)
    assert seats_for([Flat(None, "cuda", 1e9)], 8) == Seats(1)


def test_each_worker_of_a_run_is_shown_its_own_gpu(gpus):
    class Local(Flat):
        pass

    pictures = [Sample(str(n), str(n // 4), pixels=toys.noise(n, (3, 3))) for n in range(800)]
    method = {"descriptor": Local(runs_on="cuda"), "comparator": "cosine"}
    toys.run(method, pictures, TWO_FOLDS, jobs=4)
    workers = {tuple(line.split()) for line in Path("workers.txt").read_text().splitlines()}
    assert sorted(gpu for _, gpu in workers) == ["GPU-a", "GPU-b"]
