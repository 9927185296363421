from dataclasses import replace

import pytest

import biofw
import toys
from biofw import InputError
from biofw.engine.loading import load_experiment
from biofw.settings.protocol_file import read_protocol


def test_a_defined_condition_selects_probes_and_splits_the_figures():
    # Each fourth image is of somebody else, so 'late' is right half of the time.
    samples = toys.clusters(subjects=6, each=5, noise=0.01)
    for at in range(3, 30, 5):
        samples[at] = replace(samples[at], features=samples[at - 8].features * 1.01)
    content = {
        "dataset": toys.Given(samples),
        "conditions": {"when": {"early": {"image": 2}, "late": {"image": [3, 4]}}},
        "protocol": {
            "identification": {"gallery": {"image": 1}, "probes": {"when": ["early", "late"]}}
        },
        "by": ["when"],
        "methods": {"m": {"comparator": "euclidean"}},
    }
    figures = biofw.run(content, jobs=1)["m"].metrics
    found = [figures[name].mean for name in ("rank1/early", "rank1/late", "rank1")]
    assert found == pytest.approx([1, 1 / 2, 2 / 3])


def loaded(tmp_path, conditions):
    file = tmp_path / "p.yaml"
    file.write_text(
        "dataset: {pattern: {path: ., pattern: '{subject}_{view}'}}\n"
        "protocol: {identification: {enrol: 1}}\n"
        f"conditions:\n  {conditions}\n"
    )
    for at, name in enumerate(["ann_05", "ann_27", "bob_05", "bob_27"]):
        toys.save_image(tmp_path / f"{name}.png", toys.noise(at))
    return load_experiment(read_protocol(file), None)


def test_names_and_values_stay_as_typed(tmp_path):
    samples = loaded(tmp_path, "angle: {022: {view: 05}, no: {view: [27], subject: bob}}").samples
    assert [each.conditions.get("angle") for each in samples] == ["022", None, "022", "no"]


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ("view: {a: {view: 05}}", "'view' is a label already"),
        ("camera: {a: {view: 05}}", "'camera' is a label already"),
        ("pose: {a: {viev: 05}}", "'pose: a' selects by the label 'viev', .* Did you mean 'view'"),
        ("pose: {a: {view: [27, 5]}}", "'pose: a' asks for the view '5', .* Did you mean '05'"),
        ("pose: {a: {view: []}}", "no sample matches all that 'pose: a' asks for"),
        ("pose: {a: {view: 05}, b: {subject: ann}}", "the pose of 'ann_05.png' would be both"),
        ("pose: {a: }", "the pose 'a' must select its samples"),
        ("pose: [a, b]", "the condition 'pose' should be a mapping"),
    ],
)
def test_a_slip_is_an_error_with_its_line(tmp_path, conditions, message):
    with pytest.raises(InputError, match=f"line 4: {message}"):
        loaded(tmp_path, conditions)
