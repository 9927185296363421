import json
from collections import ChainMap
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from biofw.components.place import Place
from biofw.components.resolving import resolve_method
from biofw.settings.alternatives import combinations, variants
from biofw.settings.document import read_yaml
from biofw.settings.protocol_file import read_protocol
from fuzz.mutations import VALUES, edited, examples, refusal_allowed, restructured

PROTOCOL = """format: 1
name: mine
description: A test.
dataset: {manifest: {path: ., rename: {role: {a: probe}}, only: {pose: [1, 2]}, exclude: a}}
train_on: {pattern: {subfolder: x, pattern: "{subject}/*"}}
conditions: {side: {left: {pose: [1, 2]}}}
protocol: {identification: {gallery: {image: 1}, ranks: [1, 5], grants: [modality]}}
by: [side]
methods:
  one: &one
    aligner: [{crop: {size: [16, 16]}}]
    descriptor: {lbp: {radius: 2}}
    comparator: {pcca: {beta: 2.5, kernel: {rbf-chi2: {alpha: 2}}}}
    pairs: {max_mated: 10}
    published: {rank1: 0.5, source: Someone}
  two:
    <<: *one
    comparator: {search: [cosine, {ldca: {steps: {search: [1, 2]}}}]}
    search: {metric: map, folds: 2}
"""
METHOD = """name: mine
modalities: {a: {descriptor: pixels}, b: {transform: {pca: {dimension: {sweep: [2, 3]}}}}}
comparator: {cmml: {kernels: {a: linear, b: none}, joint: true}}
"""
SYNTAX = [
    "*one",
    "&one ",
    "<<: ",
    "- ",
    "? ",
    "---\n",
    "!!set ",
    "\\U",
    '"\\Uffffffff"',
    "%YAML 1.",
]
MARKS = [{word: each} for word in ("search", "sweep") for each in ([], [1, 2], [None, {}], 3)]


def check(content, is_method):
    """Whatever is accepted can be stored, and means the same when it is read back."""
    Path("p.yaml").write_bytes(PROTOCOL.encode() if is_method else content)
    Path("m.yaml").write_bytes(content)
    with refusal_allowed(r"^[pm]\.yaml"):
        file = read_protocol("p.yaml")
        methods = file.methods(["m.yaml"] * is_method)
        recipes = [file.dataset, file.protocol, *(method.recipe for method in methods)]
        names = [file.name, file.description, file.by, *(method.name for method in methods)]
        written = [recipe.written() for recipe in recipes]
        json.dumps([names, written], allow_nan=False, ensure_ascii=False).encode()
        for settings in written[2:]:
            assert resolve_method(settings, Place()).written() == settings
        return True
    return False


BOTH = pytest.mark.parametrize("text", [PROTOCOL, METHOD], ids=["protocol", "method"])


@BOTH
@examples(40)
@given(data=st.data())
def test_damaged_text_gives_settings_or_a_clear_error(text, data):
    check(data.draw(edited(text.encode(), SYNTAX)), text is METHOD)


@BOTH
@examples(40)
@given(data=st.data())
def test_a_damaged_structure_gives_settings_or_a_clear_error(text, data):
    tree = data.draw(restructured(yaml.safe_load(text), [*VALUES, *MARKS]))
    check(yaml.safe_dump(tree, sort_keys=False).encode(), text is METHOD)


@BOTH
def test_the_undamaged_files_are_accepted(text):
    assert check(text.encode(), text is METHOD)


@st.composite
def anchored(draw):
    """Return mappings that alias and merge earlier ones, and what YAML says that they mean."""
    lines, meant = [], {}
    for name in ("m1", "m2", "m3", "m4", "m5"):
        values = {"1": 1, "-2.5": -2.5, "'3'": "3", "[true, ~]": [True, None]}
        values |= {f"*{earlier}": value for earlier, value in meant.items()}
        own = draw(st.dictionaries(st.sampled_from("abc"), st.sampled_from(list(values))))
        parents = draw(st.lists(st.sampled_from(list(meant)), max_size=3)) if meant else []
        # A mapping's own keys come first, and then its parents' in their order.
        meaning = {key: values[text] for key, text in own.items()}
        meant[name] = dict(ChainMap(meaning, *map(meant.get, parents)))
        items = [f"{key}: {text}" for key, text in own.items()]
        items.append(f"<<: [{', '.join(f'*{parent}' for parent in parents)}]")
        lines.append(f"{name}: &{name} {{{', '.join(draw(st.permutations(items)))}}}")
    return "\n".join(lines), meant


@examples(35)
@given(anchored())
def test_aliases_and_merges_mean_what_yaml_says(case):
    Path("p.yaml").write_text(case[0])
    assert read_yaml(Path("p.yaml"))[0] == case[1]


def marked(values):
    """Nest values in lists, settings and marks. A number sets each of a mark's values apart."""
    lists = st.lists(values, min_size=1, max_size=3)
    options = lists.map(lambda items: [{f"v{at}": item} for at, item in enumerate(items)])
    return lists | st.dictionaries(st.sampled_from(["search", "sweep"]), options, max_size=1)


@examples(40)
@given(st.recursive(st.just(0), marked, max_leaves=10))
def test_counting_combinations_agrees_with_listing_them(value):
    body = {"comparator": value}
    points = variants(body, "sweep", Place())
    assert combinations(body, "sweep") == len(points)
    searched = [len(variants(point.body, "search", Place())) for point in points]
    assert combinations(body, "search") == max(searched)
