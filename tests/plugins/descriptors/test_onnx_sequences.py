import numpy as np
import pytest

import biofw
from biofw import InputError
from biofw.api import Audio
from tiny_onnx import save_pooling

RNG = np.random.default_rng(0)
WAVES = [RNG.normal(0.1, 0.2, size).astype(np.float32) for size in (50, 7, 900)]
FRAMES = [RNG.normal(size=(count, 4)).astype(np.float32) for count in (9, 4, 2)]


def pooled(values, picked=0):
    return np.stack([values.mean(axis=0), (values**2).mean(axis=0), values[picked]])


def of_waves(model, waves=WAVES, its_rate=16000, **settings):
    settings = {"model": model, "rate": 16000, "scale": "unit", **settings}
    clips = [Audio(each, its_rate) for each in waves]
    return biofw.create("descriptor", "onnx", **settings).apply(clips)


def of_frames(model, **settings):
    return biofw.create("transform", "onnx-frames", model=model, **settings).apply(FRAMES)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "m.onnx"


@pytest.mark.parametrize(
    "shape", [("n", "t"), (1, "t"), (3, "t"), ("t",), ("n", 1, "t"), ("n", "t", 1)], ids=str
)
def test_each_waveform_goes_in_whole_and_unpadded(file, shape):
    found = of_waves(save_pooling(file, shape, shape.index("t")))
    assert np.reshape(found, (3, 3)) == pytest.approx(np.array(list(map(pooled, WAVES))), abs=1e-5)


def test_the_scales(file):
    wave, model = WAVES[0], save_pooling(file, ("n", "t"))
    assert of_waves(model, scale="int16")[0] == pytest.approx(pooled(wave * 32768), rel=1e-5)
    standard = pooled((wave - wave.mean()) / wave.std())
    assert of_waves(model, scale="standardised")[0] == pytest.approx(standard, abs=1e-5)


def test_a_clip_is_brought_to_the_models_rate(file):
    model = save_pooling(file, ("n", "t"), picked=404)
    tone = np.sin(2 * np.pi * 1000 * np.arange(4410, dtype=np.float32) / 44100)
    assert of_waves(model, [tone], 44100)[0] == pytest.approx([0, 0.5, 1], abs=1e-3)
    assert "is below the 'rate'" in of_waves(model, [tone], 8000)[0].reason


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        (("n", "t", 4), None),
        (("n", 4, "t"), None),
        ((2, 1, "t", 4), None),
        (("n", "t", "d"), "frames-first"),
        (("n", "d", "t"), "frames-last"),
    ],
    ids=str,
)
def test_frames_go_in_as_the_model_lays_them_out(file, shape, layout):
    found = of_frames(save_pooling(file, shape, shape.index("t")), layout=layout)
    for output, frames in zip(found, FRAMES, strict=True):
        expected = pooled(frames).T if shape[-1] == "t" else pooled(frames)
        assert output == pytest.approx(expected.ravel(), abs=1e-5)


def test_a_sample_too_short_for_the_model_is_an_error_or_a_stated_failure(file):
    model = save_pooling(file, ("n", "t", 4), picked=3)
    with pytest.raises(InputError, match=r"fails on a sample of 2 frames.*'min_length'"):
        of_frames(model)
    _, just, short = of_frames(model, min_length=4)
    assert just == pytest.approx(pooled(FRAMES[1], 3).ravel(), abs=1e-5)
    assert short.reason == "it has fewer than 4 frames"


@pytest.mark.parametrize(
    ("run", "shape", "settings", "message"),
    [
        (of_waves, ("n", "t"), {"scale": None}, "both the 'rate' and the 'scale'"),
        (of_waves, ("n", "t"), {"rate": None}, "both the 'rate' and the 'scale'"),
        (of_waves, ("n", "t"), {"rate": None, "scale": None}, "For audio, give 'rate'"),
        (of_waves, ("n", "t"), {"preset": "imagenet"}, "'preset' is for images"),
        (of_waves, ("n", "t", 80), {}, "use the transform 'onnx-frames'"),
        (of_waves, ("n", 50), {}, "exactly 50 samples, and a sample has 7"),
        (of_frames, ("n", "t"), {}, "use the descriptor 'onnx'"),
        (of_frames, ("n", "t", "d"), {}, "does not show its 'layout'"),
        (of_frames, ("n", 4, 4), {}, "does not show its 'layout'"),
        (of_frames, ("n", "t", 80), {}, "the frames have 4 features"),
        (of_frames, ("n", "t", 4), {"layout": "frames-last"}, "exactly 4 frames"),
    ],
)
def test_nothing_is_guessed(file, run, shape, settings, message):
    with pytest.raises(InputError, match=message):
        run(save_pooling(file, shape), **settings)


def test_a_second_input_is_refused(file):
    with pytest.raises(InputError, match=r"one input.*lengths"):
        of_waves(save_pooling(file, ("n", "t"), lengths=True))
