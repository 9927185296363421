import itertools

import pytest

from biofw.api import InputError, Sample
from biofw.components.place import Place
from biofw.components.validation import validated
from biofw.data.selection import SelectionError, Selector, selected
from biofw.numerics.samples import Samples

SAMPLES = [
    Sample(str(number), subject, camera=camera, conditions={"light": light} if light else {})
    for number, (subject, camera, light) in enumerate(
        itertools.product(["ann", "bob"], ["a", "b", None], ["dim", "bright", None])
    )
]


@pytest.mark.parametrize(
    "selector",
    [{}, {"camera": ["a"]}, {"light": ["dim", "bright"]}, {"subject": ["bob"], "light": ["dim"]}],
)
def test_a_sample_needs_one_value_of_every_label(selector):
    expected = [
        all(sample.labels.get(label) in values for label, values in selector.items())
        for sample in SAMPLES
    ]
    assert selected(Samples.of(SAMPLES), selector, "only").tolist() == expected


@pytest.mark.parametrize(
    ("selector", "label", "message"),
    [
        ({"ligt": ["dim"]}, "ligt", "'only' selects by the label 'ligt', .* Did you mean 'light'"),
        ({"light": ["dim", "brigt"]}, "light", "the light 'brigt', .* Did you mean 'bright'"),
        ({"camera": ["z"]}, "camera", "the camera 'z', which no sample has. Choose from: a, b."),
        ({"camera": []}, None, "no sample matches all that 'only' asks for"),
    ],
)
def test_a_slip_is_refused_with_its_label(selector, label, message):
    with pytest.raises(SelectionError, match=message) as caught:
        selected(Samples.of(SAMPLES), selector, "only")
    assert caught.value.label == label


def test_another_spelling_is_not_passed_over():
    samples = Samples.of([*SAMPLES, Sample("last", "cy", conditions={"light": "Dim"})])
    with pytest.raises(InputError, match="'Dim' may or may not be the same"):
        selected(samples, {"light": ["dim"]}, "only")


def test_one_value_stands_for_a_list_of_one():
    given = {"a": 1, "b": "xy", "c": (1, 2), "d": range(2)}
    expected = {"a": ["1"], "b": ["xy"], "c": ["1", "2"], "d": ["0", "1"]}
    assert validated(given, Selector, "'only'", Place()) == expected
