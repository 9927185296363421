from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import biofw
import tiny_onnx
import toys
from biofw import InputError
from biofw.api import Image
from biofw_onnx.descriptor import Onnx

PIXELS = np.array([toys.noise(seed, (8, 6, 3)) for seed in range(7)])
IMAGES = [Image(each) for each in PIXELS]
UNIT = {"mean": 0, "std": 255}


def embedded(model, images=IMAGES, **settings):
    settings = settings if "preset" in settings else {**UNIT, **settings}
    return biofw.create("descriptor", "onnx", model=model, **settings).apply(images)


def product(levels, weights):
    return pytest.approx(levels.reshape(len(levels), -1) @ weights, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("batch", ["n", 1, 3, 16])
@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_it_gives_the_models_formula_for_any_batch_size_and_layout(tmp_path, batch, layout):
    shape = (batch, 3, 8, 6) if layout == "nchw" else (batch, 8, 6, 3)
    weights = tiny_onnx.save(model := tmp_path / "m.onnx", shape)
    levels = (PIXELS[..., ::-1] - [10, 20, 30]) / [50, 60, 70]
    levels = levels.transpose(0, 3, 1, 2) if layout == "nchw" else levels
    settings = {"channels": "bgr", "mean": [10, 20, 30], "std": [50, 60, 70], "batch": 4}
    assert embedded(model, **settings) == product(levels, weights)


def test_a_model_of_one_channel_gets_grey_from_0_to_1(tmp_path):
    weights = tiny_onnx.save(model := tmp_path / "m.onnx", ("n", 1, 8, 6))
    assert embedded(model) == product(PIXELS @ [0.299, 0.587, 0.114] / 255, weights)


def test_images_are_averaged_down_to_the_given_size(tmp_path):
    weights = tiny_onnx.save(model := tmp_path / "m.onnx", ("n", "h", "w", 3), inputs=36)
    with pytest.raises(InputError, match="give 'size'"):
        embedded(model)
    halved = PIXELS.reshape(7, 4, 2, 3, 2, 3).mean(axis=(2, 4))
    assert embedded(model, size=[3, 4], mean=128, std=2) == product((halved - 128) / 2, weights)


def test_a_model_of_whole_levels_is_never_given_fractions(tmp_path):
    weights = tiny_onnx.save(model := tmp_path / "m.onnx", ("n", 8, 6, 3), dtype=TensorProto.UINT8)
    with pytest.raises(InputError, match="mean: 0, std: 1"):
        embedded(model)
    assert embedded(model, std=1) == product(PIXELS, weights)


def test_one_of_several_outputs_must_be_named(tmp_path):
    tiny_onnx.save(model := tmp_path / "m.onnx", extra=True)
    with pytest.raises(InputError, match="outputs: flat, embedding"):
        embedded(model)
    assert embedded(model, output="embedding").shape == (7, 5)


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        (("n", 3, 8, 6), {"size": [8, 6]}, "not rgb images of 8 × 6"),
        (("n", 3, 8, 6), {"channels": "grey"}, "not grey images"),
        (("n", 3, 8, 6), {"mean": [1, 2]}, "one for each of 3 channels"),
        (("n", 3, 8, 3), {}, "does not show its 'layout'"),
        (("n", 48), {}, "one batch of images"),
    ],
)
def test_settings_that_contradict_the_model_are_refused(tmp_path, shape, settings, message):
    tiny_onnx.save(model := tmp_path / "m.onnx", shape)
    with pytest.raises(InputError, match=message):
        embedded(model, **settings)


def test_a_file_that_is_no_model_is_named(tmp_path):
    (model := tmp_path / "m.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match="cannot open .*m.onnx"):
        embedded(model)


def test_external_weights_are_read_only_from_a_folder_that_is_named(tmp_path, monkeypatch):
    model = tmp_path / "net" / "m.onnx"
    weights = tiny_onnx.save(model, ("n", 8, 6, 3), save_as_external_data=True, location="m.data")
    monkeypatch.chdir(model.parent)
    with pytest.raises(InputError, match="a folder of their own"):
        embedded(model)
    assert embedded(model.parent) == product(PIXELS / 255, weights)


def test_a_replaced_file_is_opened_afresh(tmp_path):
    tiny_onnx.save(model := tmp_path / "m.onnx")
    embedded(model)
    weights = tiny_onnx.save(model, ("n", 8, 6, 3), extra=True)
    assert embedded(model, output="embedding") == product(PIXELS / 255, weights)


def test_a_run_opens_one_session_of_one_thread_and_records_outside_data(tmp_path, monkeypatch):
    tiny_onnx.save(model := tmp_path / "m.onnx")
    threads, original = [], onnxruntime.InferenceSession

    def counted(source, options, **rest):
        threads.append(options.intra_op_num_threads)
        return original(source, options, **rest)

    monkeypatch.setattr(onnxruntime, "InferenceSession", counted)
    result = toys.run({"descriptor": {"onnx": {"model": model, **UNIT}}, "comparator": "cosine"})
    assert result.counts["samples"] > 2 * 32
    assert threads == [1]
    assert result.uses.outside_data


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "give both 'mean' and 'std'.*insightface"),
        ({"mean": 127.5}, "give both"),
        ({"std": 128}, "give both"),
        ({"preset": "insightface", "mean": 0}, "Give it or them"),
        ({"preset": "adaface", "channels": "rgb"}, "Give it or them"),
        ({"mean": 0.5, "std": 0.5}, r"for 0 to 1.*\[127.5\]"),
        ({"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}, "123.675.*58.395"),
        ({"mean": 0.5, "std": 1}, r"for 0 to 1.*\[255"),
        ({"mean": 0.5, "std": 255}, "different scales"),
        ({"mean": 127.5, "std": 0.0078125}, "different scales"),
        ({"preset": "arc"}, "should be 'insightface'"),
    ],
)
def test_a_normalisation_is_never_assumed(tmp_path, settings, message):
    tiny_onnx.save(model := tmp_path / "m.onnx")
    with pytest.raises(InputError, match=message):
        biofw.create("descriptor", "onnx", model=model, **settings)


@pytest.mark.parametrize(
    ("preset", "levels"),
    [
        ("insightface", 2 * (PIXELS / 255) - 1),
        ("adaface", (PIXELS[..., ::-1] / 255 - 0.5) / 0.5),
        ("sface", PIXELS),
        ("imagenet", (PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
    ],
)
def test_a_preset_is_its_makers_formula(tmp_path, preset, levels):
    weights = tiny_onnx.save(model := tmp_path / "m.onnx", ("n", 8, 6, 3))
    assert embedded(model, preset=preset) == product(levels, weights)


@pytest.mark.parametrize("operators", [("Sub", "Mul", "Conv"), ("Conv", "Sub", "Mul")])
def test_insightfaces_preset_refuses_a_model_that_scales_its_own_input(tmp_path, operators):
    tiny_onnx.save(file := tmp_path / "m.onnx")
    model = onnx.load(file)
    kernel = np.eye(3, dtype=np.float32)[..., None, None]
    model.graph.initializer.append(numpy_helper.from_array(kernel, "kernel"))
    model.graph.initializer.append(numpy_helper.from_array(np.ones(1, np.float32), "one"))
    for step, operator in enumerate(operators):
        inputs = [f"x{step - 1}" if step else "image", "kernel" if operator == "Conv" else "one"]
        model.graph.node.insert(step, helper.make_node(operator, inputs, [f"x{step}"]))
    model.graph.node[3].input[0] = "x2"
    onnx.save(model, file)
    if operators[0] == "Conv":
        assert embedded(file, preset="insightface").shape == (7, 5)
    else:
        with pytest.raises(InputError, match="scales its input itself"):
            embedded(file, preset="insightface")


def test_a_provider_that_is_absent_or_does_not_start_is_an_error(tmp_path, monkeypatch):
    weights = tiny_onnx.save(model := tmp_path / "m.onnx", ("n", 8, 6, 3))
    cpu, original = "CPUExecutionProvider", onnxruntime.InferenceSession
    assert embedded(model, providers=cpu) == product(PIXELS / 255, weights)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [cpu])
    with pytest.raises(InputError, match="no execution provider 'cuda', only cpu"):
        embedded(model, providers=["cuda", "cpu"])

    def without_a_driver(source, options, providers, **rest):
        assert providers == ["CUDAExecutionProvider", cpu]
        return original(source, options, providers=[cpu])

    monkeypatch.setattr(onnxruntime, "InferenceSession", without_a_driver)
    built_with = ["CUDAExecutionProvider", cpu]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: built_with)
    with pytest.raises(InputError, match="could not start CUDAExecutionProvider"):
        embedded(model, providers=["cuda", "cpu"])


@pytest.mark.parametrize(
    ("providers", "device"),
    [
        (["cpu"], "cpu"),
        (["dnnl", "cpu"], "cpu"),
        (["TensorrtExecutionProvider", "cuda"], "cuda"),
        (["cpu", "cuda"], "cuda"),
        (["MIGraphXExecutionProvider", "cpu"], "migraphx"),
    ],
)
def test_it_declares_the_device_of_its_providers(providers, device):
    descriptor = Onnx(Path("m.onnx"), preset="sface", providers=providers, device_memory="2GB")
    assert (descriptor.runs_on, descriptor.device_bytes) == (device, 2e9)


def test_a_run_fills_a_batch_that_is_larger_than_the_engines(tmp_path, monkeypatch):
    tiny_onnx.save(model := tmp_path / "m.onnx")
    sizes, original = [], onnxruntime.InferenceSession.run

    def counted(session, outputs, inputs):
        sizes.append(len(inputs["image"]))
        return original(session, outputs, inputs)

    monkeypatch.setattr(onnxruntime.InferenceSession, "run", counted)
    descriptor = {"onnx": {"model": model, "batch": 48, **UNIT}}
    toys.run({"descriptor": descriptor, "comparator": "cosine"})
    assert max(sizes) == 48


def test_a_model_saved_with_the_former_default_keeps_its_scores(tmp_path):
    weights = tiny_onnx.save(tmp_path / "m.onnx", ("n", 8, 6, 3))
    model = biofw.load_model(Path(__file__).parents[2] / "models" / "stored" / "onnx-default.npz")
    first, second = (PIXELS[:2] / 255).reshape(2, -1) @ weights
    files = [toys.save_image(tmp_path / f"{index}.png", PIXELS[index]) for index in range(2)]
    assert model.verify(*files).score == pytest.approx(-np.linalg.norm(first - second), rel=1e-4)
