"""Protocol files that a package offers by name."""

import json
import sys

import pytest

import biofw
from biofw.registry import registry
from tests import toys

OFFER = """
from biofw.api import Plugin, hookimpl
@hookimpl
def biofw_plugins():
    return [Plugin("protocol-file", "ears", "ears_files:ears.yaml", "Ears.")]
"""
CONTENT = {
    "dataset": {"folders": {"path": "orl"}},
    "protocol": {"verification": {"folds": 2}},
    "methods": {"m": toys.PIXELS},
}


@pytest.fixture
def file(site, monkeypatch):
    """The offered file, in a package that this process sees, with its pictures beside it."""
    site.install("ears_offer", OFFER)
    folder = toys.orl_folder(site.folder / "ears_files", subjects=6)
    (folder / "__init__.py").touch()
    (folder / "ears.yaml").write_text(json.dumps(CONTENT))
    monkeypatch.syspath_prepend(site.folder)
    monkeypatch.delitem(sys.modules, "ears_files", raising=False)
    registry.cache_clear()
    yield folder / "ears.yaml"
    registry.cache_clear()


def test_plugin_check_takes_an_offered_file(file, cli):
    stated = biofw.run("ears", jobs=1).fingerprint
    file.write_text(json.dumps({**CONTENT, "fingerprint": stated}))
    status, out, _ = cli("plugin", "check", "ears")
    assert status == 0 and out.count("passed") == 2
    file.write_text(json.dumps({**CONTENT, "fingerprint": "0" * 12}))
    status, out, _ = cli("plugin", "check", "ears")
    assert status == 1 and f"gives the fingerprint {stated[:16]}" in out
    file.unlink()
    assert "is not in its package" in cli("plugin", "check", "ears")[1]


def test_its_name_says_where_the_pictures_are(file, cli, tmp_path):
    biofw.run(
        "ears", {"m": {**toys.PIXELS, "aligner": {"crop": {"size": [1, 1]}}}}, jobs=1, out="out"
    )
    status, _, error = cli(
        "leaderboard", "out", "--protocol", "ears", "--html", "p.html", "--pictures"
    )
    assert status == 0, error
    assert "data:image/jpeg" in (tmp_path / "p.html").read_text()


def test_a_bundled_file_is_checked_by_its_name_too(cli):
    status, said, _ = cli("plugin", "check", "voxceleb1-o")
    assert status == 0 and "The protocol-file 'voxceleb1-o' passes." in said
