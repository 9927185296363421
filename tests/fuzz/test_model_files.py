import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import biofw
import toys
from biofw import InputError
from biofw.api import Sample
from biofw.models.annotations import annotated
from biofw.storage import npz
from fuzz import mutations
from fuzz.mutations import edited, examples, little_memory, refusal_allowed, restructured

# Wide enough for an array to outgrow a zip's read buffer, whose end triggers the checksum.
SAMPLES = [replace(each, features=np.abs(each.features)) for each in toys.clusters(dimension=64)]
METHOD = {
    "transform": "sqrt",
    "comparator": {"pcca": {"kernel": "linear", "dimension": 16, "steps": {"search": [1, 2]}}},
}


@pytest.fixture(scope="module")
def valid(tmp_path_factory):
    """A model's bytes, and its answer."""
    file = tmp_path_factory.mktemp("model") / "model"
    protocol = {"dataset": toys.Given(SAMPLES), "protocol": toys.VERIFICATION}
    model = biofw.train(protocol, {"m": METHOD}, file, jobs=1, cache=False)
    return file.read_bytes(), model.verify(*SAMPLES[:2])


def loaded(content):
    Path("m.npz").write_bytes(content)
    with refusal_allowed(r"m\.npz"), little_memory():
        return biofw.load_model("m.npz")


def use(model):
    """A file with valid checksums says what it says. State that does not fit fails in use."""
    if model is not None:
        with suppress(InputError), np.errstate(all="ignore"), little_memory():
            assert model.verify(*SAMPLES[:2]).decision


@examples(70)
@given(data=st.data())
def test_damaged_bytes_give_the_same_answer_or_a_clear_error(valid, data):
    content, answer = valid
    model = loaded(data.draw(mutations.overwritten(content) | edited(content)))
    assert model is None or model.verify(*SAMPLES[:2]) == answer


@examples(55)
@given(data=st.data())
def test_a_changed_array_gives_a_model_or_a_clear_error(valid, data):
    use(loaded(data.draw(mutations.repacked(valid[0]))))


@examples(30)
@given(data=st.data())
def test_changed_json_gives_a_model_or_a_clear_error(valid, data):
    files = mutations.members(valid[0])
    tree = json.loads(files["tree.npy"].partition(b"\n")[2])
    text = json.dumps(data.draw(restructured(tree))).encode()
    files["tree.npy"] = mutations.npy(np.frombuffer(text, np.uint8))
    use(loaded(mutations.zipped(files)))


@examples(55)
@given(data=st.data())
def test_changed_contents_give_a_model_or_a_clear_error(valid, data):
    (file := Path("m.npz")).write_bytes(valid[0])
    changed = data.draw(restructured(npz.read(file), [*mutations.VALUES, *mutations.ARRAYS]))
    with file.open("wb") as stream:
        npz.write(stream, changed)
    use(loaded(file.read_bytes()))


ANNOTATIONS = """format: 1
images:
  a.png: {box: [1, 2, 30, 40], landmarks: [[5, 6.5], [7, 8]], camera: c, modality: photo}
  b.png: {box: [0, 0, 1, 1]}
"""


@examples(55)
@given(
    edited(ANNOTATIONS.encode())
    | restructured(yaml.safe_load(ANNOTATIONS)).map(lambda tree: yaml.safe_dump(tree).encode())
)
def test_damaged_annotations_give_finite_points_or_a_clear_error(content):
    samples = [Sample(name, "", Path(name)) for name in ("a.png", "b.png")]
    for sample in samples:
        sample.file.touch()
    Path("a.yaml").write_bytes(content)
    with refusal_allowed(r"^a\.yaml"):
        for sample in annotated(samples, Path("a.yaml")):
            if (box := sample.box) is not None:
                assert box.shape == (4,) and np.isfinite(box).all() and min(box[2:]) > 0
            if (points := sample.landmarks) is not None:
                assert points.shape[1:] == (2,) and np.isfinite(points).all()
