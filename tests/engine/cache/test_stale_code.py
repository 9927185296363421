"""No cached score outlives the code or the files that made it."""

import importlib
import json
import sys
from pathlib import Path

import pytest

from biofw.components.imports import forget_imports, imports_of
from biofw.components.named_files import named_by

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
    "out of sight, from a folder and a name in the code": (
        "import subprocess; folder = 'site/lab'; "
        "step = int(subprocess.check_output(['cat', f'{folder}/w.bin']))",
        "site/lab/w.bin",
        "{}",
    ),
}
PROTOCOL = (
    "dataset: {synthetic-faces: {subjects: 10}}\nprotocol: {verification: {folds: 2}}\n"
    "methods: {m: {descriptor: {mine: {weights: weights.txt}}, comparator: cosine}}"
)


@pytest.mark.parametrize(("statement", "file", "content"), WAYS.values(), ids=list(WAYS))
def test_an_edit_is_seen_and_only_an_edit(site, statement, file, content):
    site.install("mine", PLUGIN.replace("STEP", statement), "descriptor", "mine")
    (site.folder / "lab").mkdir()
    (site.folder / "lab" / "outer.py").write_text("from .inner import step")
    Path("p.yaml").write_text(PROTOCOL)

    def run(step):
        Path(file).write_text(content.format(step))
        done = site.biofw("run", "p.yaml", "--json", "--jobs", 1)
        auc = json.loads(done.stdout)["results"][0]["metrics"]["auc"]["mean"]
        return auc, "computing" in done.stderr

    (first, _), (again, recomputed), (edited, _) = run(4), run(4), run(30)
    assert first == again != edited and not recomputed


THERE_AND_BACK = """
import os, biofw
for step in (4, 30, 4):
    os.environ["LAB_STRIDE"] = str(step)
    print(biofw.run("p.yaml", jobs=1)["m"].metrics["auc"].mean)
"""


def test_each_new_value_of_an_environment_variable_is_seen_in_one_process(site):
    source = PLUGIN.replace("STEP", "import os; step = int(os.environ['LAB_STRIDE'])")
    site.install("mine", source.replace('print("computing")', ""), "descriptor", "mine")
    Path("p.yaml").write_text(PROTOCOL)
    first, other, back = site.python("-c", THERE_AND_BACK).stdout.split()
    assert first == back != other


def test_a_file_is_found_however_the_code_spells_its_path(site, monkeypatch):
    files = ["written.bin", "site/plug/beside.bin", "nets/joined.bin", "nets/v2.bin", "env/e.bin"]
    files += ["home/.lab/faces/deep.bin", "other/o.bin", "third/t.bin"]
    for name in [*files, "nets/unnamed.bin"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    (site.folder / "plug" / "__init__.py").write_text(
        "import os\nCOMPUTED = 'nets/v%d.bin' % 2\nNAME = 'OTHER'\n"
        "def load(read):\n"
        "    read('written.bin', 'absent.bin', os.path.join('nets', 'joined.bin'))\n"
        "    read(os.path.dirname(__file__) + '/beside.bin', os.getenv('LAB') + '/e.bin')\n"
        "    read(Path.home() / '.lab' / 'faces' / 'deep.bin', os.environ[NAME] + '/o.bin')\n"
        "    read(os.path.expandvars('${THIRD}/t.bin'), 'FAST' in os.environ)\n"
    )
    monkeypatch.syspath_prepend(site.folder)
    for name, value in {"LAB": "env", "OTHER": "other", "THIRD": "third", "HOME": "home"}.items():
        monkeypatch.setenv(name, value)
    importlib.import_module("plug")
    found = named_by("plug")
    del sys.modules["plug"]
    forget_imports()
    variables = {name for name in found if name.startswith("$")}
    assert variables >= {"$LAB", "$OTHER", "$THIRD", "$FAST"}
    assert {Path(name).resolve() for name in found - variables} == set(
        map(Path.resolve, map(Path, files))
    )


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
