import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import biofw.engine.methods  # noqa: F401  (It lets any test resolve a method.)
from biofw.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test touches the user's cache or writes into the checkout."""
    monkeypatch.setenv("BIOFW_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


_DATA = Path(os.environ["BIOFW_DATA"]).absolute() if os.environ.get("BIOFW_DATA") else None


@pytest.fixture(scope="session")
def data():
    if _DATA is None:
        pytest.skip("BIOFW_DATA does not name a folder of real data sets")
    return _DATA


@pytest.fixture
def cli(capfd):
    """Run a command in this process, and return its status, standard output and standard error."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def site(tmp_path):
    """A folder of third-party plugins, which commands run through it can see."""
    return Site(tmp_path / "site")


class Site:
    def __init__(self, folder):
        self.folder = folder

    def install(self, package, source, kind=None, name=None):
        """Install a module. With a kind and a name, its class `It` is that component."""
        record = self.folder / f"{package}-1.0.dist-info"
        record.mkdir(parents=True, exist_ok=True)
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (record / "entry_points.txt").write_text(f"[biofw]\nthird-party = {package}\n")
        if kind:
            source += (
                "\nfrom biofw.api import Plugin, hookimpl\n@hookimpl\ndef biofw_plugins():\n"
                f"    return [Plugin({kind!r}, {name!r}, '{package}:It', 'A test.')]\n"
            )
        (self.folder / f"{package}.py").write_text(source)

    def biofw(self, *arguments):
        return self.python("-m", "biofw", *arguments)

    def python(self, *arguments):
        environment = {**os.environ, "PYTHONPATH": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)
