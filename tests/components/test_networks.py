"""A function or a torch module as a descriptor. Those of torch are skipped without it."""

import importlib
import os
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA

import biofw
import toys
from biofw import InputError, Network
from biofw.api import Failure, Image, Sample

PICTURES = [
    Sample(str(number), str(number // 4), pixels=toys.noise(number, (8, 6, 3)))
    for number in range(48)
]
TWO_FOLDS = {"verification": {"folds": 2}}


def run(descriptor, pictures=PICTURES, **options):
    method = {"descriptor": descriptor, "comparator": "euclidean"}
    return toys.run(method, pictures, TWO_FOLDS, **options)


def assert_scores(result, describe, pictures=PICTURES):
    """Compare with a run on the features that `describe` gives for all of the pixels at once."""
    features = np.asarray(describe(np.stack([sample.pixels for sample in pictures])), float)
    by_id = dict(zip((sample.id for sample in pictures), features, strict=True))
    ordered = np.array([by_id[name].ravel() for name in result.experiment.samples.column("id")])
    for outcome in result.outcomes:
        first, second = (ordered[side] for side in outcome.fold.test.positions.values())
        assert outcome.scores == pytest.approx(-np.linalg.norm(first - second, axis=1), rel=1e-3)


def batch_given(images, **settings):
    network = Network(lambda batch: batch, **settings)
    network.load()
    return network.apply([Image(pixels) for pixels in images])


def test_a_function_gets_the_levels_and_counts_as_outside_data():
    def corners(batch):
        assert batch.dtype == np.uint8 and batch.shape[1:] == (8, 6, 3)
        return batch[:, 0, :2] / 255

    result = run(corners)
    assert_scores(result, corners)
    assert result.uses.outside_data and not result.fitted
    assert result.settings["descriptor"][0]["Network"]["model"] == {"corners": {}}
    assert not run(Network(corners, outside_data=False)).uses.outside_data


def test_the_input_is_scaled_ordered_and_resized_as_stated():
    red = np.full((4, 6, 3), [255, 0, 51], np.uint8)
    assert batch_given([red], preset="adaface")[0, 0, 0] == pytest.approx([-0.6, -1, 1])
    expected = (np.array([1, 0, 0.2]) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert batch_given([red], preset="imagenet")[0, 0, 0] == pytest.approx(expected)
    grey = batch_given([red, red[:2]], mean=0, std=255, channels="grey", size=(3, 2))
    assert grey.shape == (2, 2, 3, 1) and grey == pytest.approx(0.299 + 0.114 * 0.2)
    assert batch_given([np.full((1, 1), 7.6)]).tolist() == [[[[8, 8, 8]]]]


def test_a_function_may_fail_a_sample_or_return_several_things():
    def picky(batch):
        return [Failure("dark") if each[0, 0, 0] < 30 else each.ravel() / 255 for each in batch]

    dark = {sample.id for sample in PICTURES if sample.pixels[0, 0, 0] < 30}
    assert dark and set(run(picky).failed_samples) == dark
    several = Network(lambda batch: {"a": None, "b": batch / 255}, output="b")
    assert_scores(run(several), lambda batch: batch / 255)


def test_changed_weights_are_never_answered_from_the_cache():
    weights, calls = np.ones(3), []

    def weighted(batch):
        calls.append(len(batch))
        return batch * weights

    network = Network(weighted, batch_size=48)
    methods = {
        name: {"descriptor": network, "comparator": name} for name in ("euclidean", "cosine")
    }
    assert_scores(toys.run_all(methods, PICTURES, TWO_FOLDS)["euclidean"], lambda batch: batch)
    assert calls.count(48) == 1  # Both methods and both folds share the features.
    weights[0] = 5
    assert_scores(run(network), lambda batch: batch * [5, 1, 1])


MODULE = """
import os
import numpy as np

class Weights:
    values = None

    def __setstate__(self, state):
        vars(self).update(state)
        with open("copies.txt", "a") as stream:
            stream.write(f"{os.getpid()}\\n")

weights = Weights()

def describe(batch):
    return batch * weights.values
"""


def test_a_worker_gets_one_copy_of_the_weights_as_they_are_now(monkeypatch, tmp_path):
    (tmp_path / "my_network.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_network")
    del sys.modules["my_network"]
    monkeypatch.setitem(sys.modules, "my_network", module)
    module.weights.values = np.array([3.0, 1, 2])  # Importing it again would miss these.
    many = [Sample(str(n), str(n // 4), pixels=toys.noise(n, (2, 2, 3))) for n in range(260)]
    methods = {
        "plain": {"descriptor": module.describe, "comparator": "euclidean"},
        "turned": {"descriptor": module.describe, "transform": PCA(), "comparator": "euclidean"},
    }
    results = toys.run_all(methods, many, TWO_FOLDS, isolate=True)
    for name in methods:
        assert_scores(results[name], lambda batch: batch * [3, 1, 2], many)
    (worker,) = Path("copies.txt").read_text().split()
    assert int(worker) != os.getpid()


def test_what_cannot_reach_a_worker_is_refused_and_runs_in_this_process():
    lock = threading.Lock()

    def locked(batch):
        with lock:
            return batch / 255

    assert_scores(run(locked), locked)
    with pytest.raises(InputError, match="locked cannot be copied to a worker.*jobs=1"):
        run(locked, isolate=True)


class Model:
    def __call__(self, batch):
        return batch


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Model, "Model does not say how its input is scaled"),
        (lambda: Model().__call__, "does not say how its input is scaled"),
        (lambda: Network(Model(), mean=127.5), "give both 'mean' and 'std'"),
        (lambda: Network(Model(), mean=0.5, std=0.5), r"by 255: a 'mean' of \[127.5\] and a"),
        (lambda: Network(Model(), mean=(1, 2), std=9), "one for each of 3 channels"),
        (lambda: Network(Model(), preset="imagenet", std=9), "Give it or them"),
        (lambda: Network(Model(), preset="arcface"), "'preset' of Network: should be 'insight"),
        (lambda: Network(Model(), preset="sface", batch_size=0), "'batch_size' of Network"),
        (lambda: Network(Model(), preset="sface", device_memory="2"), "a number and its unit"),
        (lambda: Network("model.pt", preset="sface"), "str is neither"),
        (lambda: lambda image: image.ravel(), "one row for each"),
        (lambda: lambda batch: (batch, batch), r"output=\.\.\.\): 0, 1"),
    ],
)
def test_nothing_is_guessed(make, message):
    with pytest.raises(InputError, match=message):
        run(make())


def test_images_of_two_sizes_need_a_size():
    with pytest.raises(InputError, match=r"\(3, 2\) and of \(4, 2\) pixels. Put an aligner"):
        batch_given([np.ones((2, 3)), np.ones((2, 4))])


def test_a_network_is_not_saved():
    protocol = {"dataset": toys.Given(PICTURES), "protocol": TWO_FOLDS}
    method = {"descriptor": lambda batch: batch, "comparator": "cosine"}
    with pytest.raises(InputError, match="only as a pickle.*'onnx'"):
        biofw.train(protocol, {"m": method}, "model.npz")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def module(torch):
    """A module in the midst of training, which has dropout and batch statistics."""
    torch.manual_seed(0)
    nn = torch.nn
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.Flatten(), nn.Linear(96, 5)
    module = nn.Sequential(*layers)
    module.last_ = module(torch.randn(8, 3, 8, 6))  # It keeps a tensor with a gradient.
    return module


def by_hand(torch, module):
    def describe(batch):
        module.eval()
        tensor = (torch.from_numpy(batch).permute(0, 3, 1, 2).float() / 255 - 0.5) / 0.5
        return module(tensor).detach().numpy()

    return describe


@pytest.mark.parametrize("isolate", [False, True])
def test_a_module_runs_in_eval_mode_and_is_left_as_it_was(torch, module, isolate):
    before = {name: each.clone() for name, each in module.state_dict().items()}
    result = run(Network(module, preset="insightface", batch_size=20), isolate=isolate)
    assert module.training and all(each.requires_grad for each in module.parameters())
    assert all(torch.equal(each, before[name]) for name, each in module.state_dict().items())
    assert result.uses.outside_data and not result.uses.transduction
    assert_scores(result, by_hand(torch, module))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("behind", ["a function", "a plain list", "a replaced forward", "a freeze"])
def test_a_module_that_eval_does_not_reach_learns_nothing_from_the_test(torch, module, behind):
    del module.last_
    inner, statistics = module, module[1].running_mean.clone()
    if behind == "a freeze":
        inner = torch.jit.freeze(torch.jit.script(module).eval())

    class Listed(torch.nn.Module):
        def forward(self, batch):
            return self.parts[0](batch)

    outer = Listed()
    outer.parts = [module]
    if behind == "a replaced forward":
        outer.forward = lambda batch: inner(batch)
    elif behind != "a plain list":

        def outer(batch):
            return inner(torch.from_numpy(batch).permute(0, 3, 1, 2))

    result = run(Network(outer, preset="insightface"))
    assert module.training and torch.equal(module[1].running_mean, statistics)
    assert not result.uses.transduction
    assert_scores(result, by_hand(torch, module))


def test_a_module_is_taken_with_the_weights_that_it_has_at_each_run(torch, module):
    network = Network(module, preset="insightface")
    first = toys.scores(run(network))
    with torch.no_grad():
        module[-1].weight *= 2
    assert toys.scores(run(network)) == pytest.approx(2 * first, rel=1e-4)


def test_a_module_is_copied_once_and_called_without_gradients(torch):
    calls = []

    class Spy(torch.nn.Module):
        def features(self, batch):
            calls.append((id(self), torch.is_grad_enabled(), len(batch), batch.dtype))
            return batch.flatten(1).to(torch.bfloat16)

    assert_scores(run(Network((spy := Spy()).features, mean=0, std=1, batch_size=10)), np.array)
    ((copy, has_gradients),) = {call[:2] for call in calls}
    assert copy != id(spy) and not has_gradients and max(call[2] for call in calls) == 10


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_scripted_wrapped_and_double_modules_give_the_same(torch, module):
    del module.last_
    expected = toys.scores(run(Network(module, preset="insightface")))
    scripted = Network(torch.jit.script(module), preset="insightface")
    wrapped = Network(torch.nn.DataParallel(module), preset="insightface")
    assert toys.scores(run(scripted, isolate=True)) == pytest.approx(expected, rel=1e-4)
    assert toys.scores(run(wrapped)) == pytest.approx(expected, rel=1e-4)
    double = Network(module.double(), preset="insightface")
    assert toys.scores(run(double)) == pytest.approx(expected, rel=1e-4)


def test_a_bare_module_is_refused_unless_it_states_its_input(torch, module, caplog):
    with pytest.raises(InputError, match="Sequential does not say how its input is scaled"):
        run(module)
    module.pretrained_cfg = {"mean": (0.5,) * 3, "std": (0.5,) * 3, "input_size": (3, 8, 6)}
    result = run(module)
    assert_scores(result, by_hand(torch, module))
    recorded = result.settings["descriptor"][0]["Network"]
    assert (recorded["std"], recorded["size"], recorded["device"]) == ([127.5] * 3, [6, 8], "cpu")
    assert "what its pretrained_cfg says" in caplog.text
