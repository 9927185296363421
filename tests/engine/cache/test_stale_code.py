"""No cached score outlives the code or the files that made it."""

import json
from pathlib import Path

import pytest

from biofw.components.imports import forget_imports, imports_of

PLUGIN = """
from dataclasses import dataclass
from biofw.api import Descriptor

@dataclass
class It(Descriptor):
    weights: str = ""

    def apply(self, images):
        print("computing")
        STEP
        return [image.grey()[::step, ::step] for image in images]
"""
WAYS = {
    "in a function": ("from lab.outer import step", "site/lab/inner.py", "step = {}"),
    "by a computed name": (
        "step = __import__('hel' + 'per').step",
        "site/helper.py",
        "step = {}",
    ),
    "from a path in the code": ("step = int(open('step.txt').read())", "step.txt", "{}"),
    "out of Python's sight": (
        "import subprocess; step = int(subprocess.check_output(['cat', self.weights]))",
        "weights.txt",
        "{}",
    ),
}


@pytest.mark.parametrize(("statement", "file", "content"), WAYS.values(), ids=list(WAYS))
def test_an_edit_is_seen_and_only_an_edit(site, statement, file, content):
    site.install("mine", PLUGIN.replace("STEP", statement), "descriptor", "mine")
    (site.folder / "lab").mkdir()
    (site.folder / "lab" / "outer.py").write_text("from .inner import step")
    Path("p.yaml").write_text(
        "dataset: {synthetic-faces: {subjects: 10}}\nprotocol: {verification: {folds: 2}}\n"
        "methods: {m: {descriptor: {mine: {weights: weights.txt}}, comparator: cosine}}"
    )

    def run(step):
        Path(file).write_text(content.format(step))
        done = site.biofw("run", "p.yaml", "--json", "--jobs", 1)
        auc = json.loads(done.stdout)["results"][0]["metrics"]["auc"]["mean"]
        return auc, "computing" in done.stderr

    (first, _), (again, recomputed), (edited, _) = run(4), run(4), run(30)
    assert first == again != edited and not recomputed


def test_imports_are_found_in_every_form_without_running_any(site, monkeypatch):
    files = {
        "plug/__init__.py": "raise SystemExit",
        "plug/a.py": "import numpy, os, absent, one.deep\ndef f():\n    from two import three",
        "plug/b.py": "import importlib\nimportlib.import_module('four')",
        "one/__init__.py": "",
        "one/deep.py": "from . import sibling",
        "one/sibling.py": "this is not Python",
        "one/unused.py": "",
        "two/three.py": "import local_lib",
        "four.py": "",
        "local_lib.py": "",
    }
    for name, source in files.items():
        (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (site.folder / name).write_text(source)
    monkeypatch.syspath_prepend(site.folder)
    forget_imports()
    found = imports_of("plug")
    forget_imports()
    sources = {file.relative_to(site.folder).as_posix() for file in found.sources.values()}
    assert sources == files.keys() - {"one/unused.py"}
    assert list(found.versions) == ["numpy"]
