"""Real `biofw run` processes, with a plugin that stops, hangs or crashes where a test wants."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import psutil
import pytest

import biofw
import toys

FOLDS = 4
PATIENCE = 180
"""No test waits this long unless it has failed."""


def install(folder, version="1.0", edit=""):
    (record := folder / f"traps-{version}.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: traps\nVersion: {version}\n")
    (record / "entry_points.txt").write_text("[biofw]\ntraps = traps\n")
    source = Path(__file__).with_name("trap_plugin.py").read_text()
    (folder / "traps.py").write_text(source + edit)
    return folder


def until(condition, every=0.02):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def steps(name):
    """Count the times that a step has begun in the working folder."""
    return Path("steps").read_text().split().count(name) if Path("steps").exists() else 0


def caught():
    """Return the processes that are held in a trap."""
    return [int(pid) for file in Path().glob("caught-*") for pid in file.name.split("-")[1:]]


class Command(subprocess.Popen):
    def finish(self):
        self.out, self.err = self.communicate(timeout=PATIENCE)
        assert "Traceback" not in self.err, self.err
        return self

    @property
    def failures(self):
        return {each["method"]: each.get("error") for each in json.loads(self.out)["results"]}

    @property
    def scores(self):
        folders = {each["method"]: each.get("folder") for each in json.loads(self.out)["results"]}
        return {name: toys.scores(biofw.load(at)).tolist() for name, at in folders.items() if at}

    def reach_trap(self):
        until(lambda: caught() or self.poll() is not None)
        assert self.poll() is None, self.finish().err
        return self


class Bench:
    """The methods `a` and `b`, on two chunks of images. `expected` has their untroubled scores."""

    def __init__(self, folder):
        self.folder, self.commands = folder, []
        self.site = install(folder / "site")
        toys.orl_folder(folder / "data", subjects=52, images=5)
        methods = {
            name: {
                "descriptor": {"trap": {"name": name}},
                "comparator": {"trap": {"name": name, "kernel": {"trap": {"name": name}}}},
            }
            for name in "ab"
        }
        rules = {"verification": {"folds": FOLDS, "supervision": "pairs"}}
        self.protocol = folder / "p.yaml"
        self.protocol.write_text(
            json.dumps({"dataset": "orl", "protocol": rules, "methods": methods})
        )
        plain = self.start("--in-process", cwd=folder, cache=folder / "cache")
        with chdir(folder):
            self.expected = plain.finish().scores
        assert len(self.expected) == 2, plain.err

    def start(self, *options, python=("-m", "biofw"), cache="cache", **popen):
        ours = {"PYTHONPATH": str(self.site), "BIOFW_CACHE": str(Path(cache).absolute())}
        environment = {**os.environ, **ours, "PYTHONDONTWRITEBYTECODE": "1"}
        run = "run", self.protocol, "--data", self.folder / "data", "--json", *options
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, *python, *map(str, run)]
        # A shell's background job ignores Ctrl-C, and so would its children, but not after this.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.commands.append(Command(command, env=environment, **pipes, **popen))
        signal.signal(signal.SIGINT, before)
        return self.commands[-1]

    def run(self, *options, **popen):
        return self.start(*options, **popen).finish()

    def end_commands(self):
        while self.commands:
            with (command := self.commands.pop()):
                command.kill()


_bench = []


@pytest.fixture
def bench(tmp_path_factory):
    if not _bench:
        _bench.append(Bench(tmp_path_factory.mktemp("bench")))
    yield _bench[0]
    _bench[0].end_commands()
