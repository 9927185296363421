"""Every example in a docstring of biofw or of its plugins gives what it shows.

Modules are found by their text, so that collecting the tests imports none of them.
"""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def modules_with_examples():
    packages = [ROOT / "biofw", *ROOT.glob("plugins/*/*/")]
    return sorted(
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        for package in packages
        for file in package.rglob("*.py")
        if b">>> " in file.read_bytes()
    )


@pytest.mark.parametrize("name", modules_with_examples())
def test_the_examples_give_what_they_show(name):
    outcome = doctest.testmod(
        importlib.import_module(name),
        verbose=False,
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
    )
    assert outcome.attempted, "doctest does not find the module's examples"
    assert not outcome.failed
