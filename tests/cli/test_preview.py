from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import toys
from biofw.api import Aligner, Failure, Image
from biofw.engine.loading import load_experiment
from biofw.engine.preview import Step, chosen_samples, steps_of
from biofw.reports.plots.contact_sheet import contact_sheet
from biofw.reports.plots.style import rendered
from biofw.settings.protocol_file import read_protocol

FILE = """
dataset: {synthetic-faces: {subjects: 8, images: 3}}
protocol: {verification: {folds: 2}}
methods:
  face: {aligner: [mean-shape, similarity], descriptor: pixels, comparator: cosine}
  beyond: {aligner: [crop: {region: [0, 0, 500, 500]}, similarity]}
  plain: {descriptor: pixels, comparator: cosine}
  five: {aligner: {frontal: {mirror: [1, 0, 2, 4, 3]}}}
"""


@pytest.fixture
def preview(cli):
    Path("p.yaml").write_text(FILE)
    return lambda *arguments: cli("preview", "p.yaml", *arguments)


def previewed(methods):
    file = read_protocol({"dataset": toys.FACES, "protocol": toys.VERIFICATION, "methods": methods})
    experiment = load_experiment(file, None)
    samples = chosen_samples(experiment, 3, [])
    return experiment, samples, list(steps_of(file, experiment, file.methods(()), samples, 0, True))


def test_the_sheet_is_a_png_that_grows_with_the_samples(preview):
    assert preview("--method", "face", "--count", 4)[0] == 0
    status, out, _ = preview("--method", "face", "--out", "new/sheet.png")
    few, more = (
        PIL.Image.fromarray(np.array(PIL.Image.open(each))) for each in Path().rglob("*.png")
    )
    assert status == 0 and "new/sheet.png" in out
    assert few.height == more.height and few.width < 0.6 * more.width


def test_a_failure_is_named_once_with_its_sample_and_its_aligner(preview):
    status, _, err = preview("--method", "beyond", "--sample", "synthetic-2-1")
    assert status == 0 and err.count("'synthetic-2-1' failed in the aligner 'crop'") == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--method", "plain"], 2, "1 to 40 aligners, and this would have 0"),
        (["--count", 0], 2, "1 to 24 samples"),
        (["--count", 25], 2, "1 to 24 samples"),
        (["--sample", "synthetic-2-9"], 2, "no sample 'synthetic-2-9'"),
        (["--out", "p.yaml"], 2, "ends in .png"),
        (["--method", "five"], 1, "the aligner 'frontal': the images have 10 landmarks"),
    ],
)
def test_what_cannot_be_shown_is_refused_and_nothing_is_written(
    preview, arguments, status, message
):
    found, _, err = preview(*arguments)
    assert found == status and message in err
    assert not list(Path().glob("*.png")) and Path("p.yaml").read_text() == FILE


def test_an_image_of_the_dataset_is_never_overwritten(cli):
    for seed in range(12):
        file = toys.save_image(Path(f"faces/{seed // 2}/{seed}.png"), toys.noise(seed))
    Path("p.yaml").write_text(
        "dataset: {folders: {path: faces}}\nprotocol: {verification: {folds: 2}}\n"
        "methods: {m: {aligner: crop}}"
    )
    status, _, err = cli("preview", "p.yaml", "--out", file)
    assert status == 2 and "one of the dataset's images" in err
    np.testing.assert_array_equal(PIL.Image.open(file), toys.noise(11))


def test_an_aligner_is_fitted_on_the_rows_and_the_seed_of_a_runs_first_fold():
    fits = []

    @dataclass
    class Spy(Aligner):
        def fit(self, images, training):
            self.sum_ = sum(int(each.pixels.sum()) for each in images)
            fits.append((self.sum_, training.seed))

        def apply(self, images):
            return images

    method = {**toys.PIXELS, "aligner": [Spy(), {"crop": {"size": [8, 8]}}], "comparator": "pcca"}
    experiment, samples, _ = previewed({"m": method})
    toys.run(method)
    assert fits[0] == fits[1] != fits[2]
    assert not {each.id for each in samples} & {
        experiment.samples[at].id for at in experiment.folds[0].train
    }


def test_sweeps_and_searches_show_each_variant_and_shared_steps_once():
    noise = {"landmark-noise": {"distance": {"sweep": [0, 0.2]}}}
    crops = {"crop": {"size": {"search": [[8, 8], [4, 4]]}}}
    methods = {"a": {"aligner": ["crop", noise]}, "b": {**toys.PIXELS, "aligner": crops}}
    _, samples, steps = previewed(methods)
    assert [step.title for step in steps] == [
        "a[distance=0]: input with landmarks",
        "a[distance=0]: crop",
        "a[distance=0]: crop → landmark-noise",
        "a[distance=0.2]: crop → landmark-noise",
        "b: input",
        "b: crop",
        "b: crop",
    ]
    np.testing.assert_array_equal(steps[0].outputs[2].landmarks, samples[2].landmarks)
    assert steps[4].outputs[0].landmarks is None and steps[0].outputs[0].box is None
    assert [step.outputs[0].pixels.shape[0] for step in steps[4:]] == [96, 8, 4]


def test_a_landmark_is_drawn_on_its_pixel_and_any_text_stays_text():
    pixels = np.zeros((9, 12, 3), np.uint8)
    pixels[2, 7] = 255, 0, 0
    image = Image(pixels, np.array([-5.0, 0, 4, 4]), np.array([[7.0, 2], [np.nan, 0]]))
    outputs = [image, Failure("$\\x{ \x1b"), Image(np.full((1, 1), -3.0))]
    figure = contact_sheet(["$\\frac$", "名" * 500, ""], [Step("$^$", outputs)])
    Path("s.png").write_bytes(rendered(figure, "png"))
    sheet = np.array(PIL.Image.open("s.png").convert("RGB"))
    red, green = (np.argwhere((sheet == each).all(axis=2)) for each in ([255, 0, 0], [0, 255, 102]))
    np.testing.assert_allclose(red.mean(axis=0), green.mean(axis=0), atol=1.5)
    notes = [axes.texts[0].get_text() for axes in figure.axes]
    assert notes == ["12 × 9, 1 outside", "Failed in $\\x{ \\x1b", "1 × 1, values -3 to -3"]
