import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import biofw
from biofw.storage import npz
from fuzz import mutations
from fuzz.mutations import edited, examples, little_memory, refusal_allowed, restructured

STORED = Path(__file__).parents[1] / "results" / "stored"
FOLDERS = st.sampled_from(sorted(STORED.glob("*/*")))


@pytest.fixture(scope="module")
def figures():
    return {folder: figures_of(biofw.load(folder)) for folder in STORED.glob("*/*")}


def figures_of(result):
    metrics = result.to_json()["metrics"]
    return {name: metrics[name] for name in metrics if "/" not in name}


def loaded(folder, name, content):
    """Open a copy of the folder with one file changed, and use it as a report does."""
    Path("copy").mkdir(exist_ok=True)
    for file in folder.iterdir():
        Path("copy", file.name).write_bytes(content if file.name == name else file.read_bytes())
    with refusal_allowed("^copy"), little_memory():
        result = biofw.load("copy")
        assert json.dumps(result.to_json(), allow_nan=False) and result.experiment.fingerprint
        return figures_of(result)


@examples(35)
@given(folder=FOLDERS, data=st.data())
def test_a_damaged_manifest_changes_no_figure(figures, folder, data):
    content = (folder / "manifest.json").read_bytes()
    changed = restructured(json.loads(content)).map(lambda tree: json.dumps(tree).encode())
    assert loaded(folder, "manifest.json", data.draw(changed | edited(content))) in (
        None,
        figures[folder],
    )


@examples(35)
@given(folder=FOLDERS, data=st.data())
def test_damaged_bytes_in_the_scores_change_no_figure(figures, folder, data):
    content = (folder / "scores.npz").read_bytes()
    changed = data.draw(mutations.overwritten(content) | edited(content))
    assert loaded(folder, "scores.npz", changed) in (None, figures[folder])


@examples(35)
@given(folder=FOLDERS, data=st.data())
def test_a_changed_array_gives_a_result_or_a_clear_error(folder, data):
    loaded(
        folder, "scores.npz", data.draw(mutations.repacked((folder / "scores.npz").read_bytes()))
    )


@examples(35)
@given(folder=FOLDERS, data=st.data())
def test_changed_contents_give_a_result_or_a_clear_error(folder, data):
    values = [*mutations.VALUES, *mutations.ARRAYS]
    with Path("changed").open("wb") as stream:
        npz.write(stream, data.draw(restructured(npz.read(folder / "scores.npz"), values)))
    loaded(folder, "scores.npz", Path("changed").read_bytes())
