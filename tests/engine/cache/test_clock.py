"""A method is charged processor time. The clocks are replaced, so that no test measures time."""

import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

import toys
from biofw.api import Comparator
from biofw.engine.cache import clock


def test_a_method_is_charged_its_own_and_its_childrens_work_and_not_the_clock(monkeypatch):
    used = {"own": 0.0, "children": 0.0}
    monkeypatch.setattr(clock, "_children", clock._Children())
    monkeypatch.setattr(clock, "_may_have_children", lambda: False)
    monkeypatch.setattr(time, "process_time", lambda: used["own"])
    monkeypatch.setattr(
        clock.os,
        "times",
        lambda: SimpleNamespace(children_user=used["children"], children_system=0),
    )

    class Works(Comparator):
        threshold = 0.0

        def fit(self, rows, training):
            used["own"] += 3
            used["children"] += 40

        def score_block(self, probes, gallery):
            return probes @ gallery.T

    timings = toys.run(Works(), toys.clusters()).timings
    assert timings["total"] == timings["fit"] == pytest.approx(2 * 43)


def test_a_child_that_is_still_running_counts():
    burn = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True)\ninput()"
    before = clock._Children().seconds()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", burn], **pipes) as child:
        child.stdout.readline()
        during = clock._Children().seconds()
        child.communicate(b"\n")
    assert during - before >= 0.15
