"""A real Dask scheduler and its workers, all on loopback."""

import json
import os
import shutil
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import biofw
import toys
from biofw.api import Comparator
from biofw.engine.cache.store import Disk
from biofw.engine.execution.requirements import Requirements
from biofw.engine.folds.layout import Layout
from trapped import FOLDS, bench, caught, install, is_gone, steps, until  # noqa: F401

# ruff: noqa: F811

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PCA = {"transform": {"pca": {"dimension": 4}}, "comparator": "cosine"}


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self._start("scheduler", "--port", 0, "--scheduler-file", file)

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        self.address = until(address)
        self.client = distributed.Client(self.address, set_as_default=False)

    def add_worker(self, site, threads=1, nanny="--no-nanny"):
        options = "--nthreads", threads, nanny, "--local-directory", self.folder
        return self._start("worker", self.address, *options, PYTHONPATH=str(site))

    def wait_for(self, count):
        until(lambda: len(self.client.nthreads()) == count)

    def end(self, processes):
        for process in list(processes):
            family = process.children(recursive=True) if process.poll() is None else []
            for each in (process, *family):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()
            self.processes.remove(process)

    def _start(self, *arguments, **environment):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment}
        with (self.folder / "log").open("a") as log:
            process = psutil.Popen(command, env=environment, cwd=self.folder, stderr=log)
        self.processes.append(process)
        return process


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.client.close()
    cluster.end(cluster.processes)


@pytest.fixture
def cluster(scheduler):
    yield scheduler
    scheduler.end(scheduler.processes[1:])
    scheduler.wait_for(0)


def test_two_workers_give_the_local_scores_even_if_one_is_killed_midway(bench, cluster):
    workers = [cluster.add_worker(bench.site), cluster.add_worker(bench.site)]
    cluster.wait_for(2)
    listening = [each.laddr.ip for one in cluster.processes for each in one.net_connections()]
    assert set(listening) == {"127.0.0.1"}
    whole = bench.run("--scheduler", cluster.address, "--no-cache")
    assert (whole.scores, whole.err) == (bench.expected, "")
    assert len({line.split()[1] for line in Path("steps").read_text().splitlines()}) == 2

    Path("steps").unlink()
    Path("a-fit-2").write_text("hang")
    run = bench.start("--scheduler", cluster.address).reach_trap()
    (victim,) = (each for each in workers if {c.pid for c in each.children()} & {*caught()})
    victim.kill()
    assert run.finish().scores == bench.expected
    until(lambda: all(map(is_gone, caught())))
    until(lambda: not any(each.children() for each in workers if each is not victim))


def test_threads_notebook_classes_crashes_and_timeouts_work_as_on_one_machine(bench, cluster):
    class Mine(Comparator):
        supervision = "pairs"

        def score_block(self, probes, gallery):
            from threadpoolctl import threadpool_info

            threads = max(pool["num_threads"] for pool in threadpool_info())
            return threads * probes @ gallery.T

    class Exits(Comparator):
        def score_block(self, probes, gallery):
            os._exit(3)

    class Hangs(Comparator):
        def score_block(self, probes, gallery):
            import threading

            threading.Event().wait()

    cluster.add_worker(bench.site, threads=2, nanny="--nanny")
    cluster.wait_for(1)
    methods = {"exits": Exits(), "mine": Mine(), "pca": PCA}
    rules = {"verification": {"folds": 3, "supervision": "pairs"}}
    remote = {"jobs": None, "scheduler": cluster.address}
    there = toys.run_all(methods, toys.clusters(), rules, cache=False, **remote)
    assert "its worker died (exit status 3)" in there.failed[0].error
    for name in ("mine", "pca"):
        here = toys.run(methods[name], toys.clusters(), rules)
        assert np.array_equal(toys.scores(there[name]), toys.scores(here))
    (late,) = toys.run_all({"m": Hangs()}, toys.clusters(), timeout=0.3, **remote).failed
    assert "past the time limit of 0.3 s" in late.error


def test_a_run_waits_for_a_first_worker_and_once_killed_leaves_it_free(bench, cluster):
    Path("a-fit-3").write_text("hang")
    run = bench.start("--scheduler", cluster.address)
    assert "has no workers yet" in run.stderr.readline()
    cluster.add_worker(bench.site)
    run.reach_trap().kill()
    until(lambda: all(map(is_gone, caught())))
    assert bench.run("--scheduler", cluster.address).scores == bench.expected
    assert steps("a-fit") == FOLDS + 1


def test_a_worker_with_other_code_is_refused_before_any_work_however_late(bench, cluster, tmp_path):
    late = bench.start("--scheduler", cluster.address)
    assert "has no workers yet" in late.stderr.readline()
    cluster.add_worker(install(site := tmp_path / "site", edit="# Edited."))
    assert "cannot take part: its source of traps differs" in late.finish().err
    assert late.returncode == 2

    def refusal():
        run = bench.run("--scheduler", cluster.address)
        assert (run.returncode, run.err.count("\n")) == (2, 1)
        assert run.err.startswith("error: the worker at tcp://127.0.0.1:")
        return run.err

    shutil.rmtree(site)
    install(site, version="2.0")
    assert "it has traps 2.0, and this machine has 1.0" in refusal()
    shutil.rmtree(site)
    assert "it cannot load traps:Learner (ModuleNotFoundError" in refusal()
    assert not Path("steps").exists()


def test_a_worker_with_another_biofw_is_refused(cluster, tmp_path):
    (package := tmp_path / "site" / "biofw").mkdir(parents=True)
    (package / "__init__.py").write_text("raise ModuleNotFoundError('No module named biofw')")
    cluster.add_worker(package.parent)
    cluster.wait_for(1)
    for message in ("it lacks biofw", "it has biofw 0.0.1, and this machine has"):
        with pytest.raises(biofw.InputError, match=message):
            toys.run(
                {"comparator": "cosine"}, toys.clusters(), jobs=None, scheduler=cluster.address
            )
        (package / "__init__.py").write_text("__version__ = '0.0.1'")


def test_a_scheduler_that_dies_is_one_line_of_error(bench, tmp_path):
    (cluster := Dask(tmp_path)).client.close()
    try:
        run = bench.start("--scheduler", cluster.address)
        assert "has no workers yet" in run.stderr.readline()
    finally:
        cluster.end(cluster.processes)
    assert run.finish().returncode == 2
    assert run.err.startswith(f"error: lost the scheduler at {cluster.address}.")


def test_a_worker_must_see_the_cache_the_data_and_the_named_files(tmp_path):
    data = toys.orl_folder(tmp_path / "data")
    experiment = toys.run(toys.PIXELS, "orl", toys.ONE_SHOT, data=data).experiment
    needs = Requirements.of([], Layout(experiment, 0).chunks, Disk(tmp_path, tmp_path))
    needs.check()
    (image,) = needs.images
    for change, message in [
        ({"scratch": tmp_path / "unseen"}, "Set BIOFW_CACHE to a folder that every machine shares"),
        ({"images": {tmp_path / "unseen.pgm": ""}}, "cannot read .*unseen.pgm"),
        ({"images": {image: "other"}}, "has other content"),
        ({"named_files": {image: "other"}}, "has other content"),
        ({"engine": {**needs.engine, "numpy": "1.0"}}, "it has numpy .*this machine has 1.0"),
        ({"engine": {**needs.engine, "source of biofw": ""}}, "its source of biofw differs"),
    ]:
        with pytest.raises(biofw.InputError, match=message):
            replace(needs, **change).check()


def test_a_scheduler_that_cannot_be_used_is_a_clear_error(monkeypatch):
    def run(address, jobs=None):
        toys.run({"comparator": "cosine"}, toys.clusters(), jobs=jobs, scheduler=address)

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(biofw.InputError, match=f"no Dask scheduler answers at {address}"):
            run(address)
        for wrong in ("", "tcp://127.0.0.1:port", "tcp://127.0.0.1", "ftp://127.0.0.1:1"):
            with pytest.raises(biofw.InputError, match="looks like tcp://host:8786"):
                run(wrong)
        with pytest.raises(biofw.InputError, match="jobs or a scheduler, not both"):
            run(address, jobs=2)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(biofw.InputError, match=r"pip install 'dask\[distributed\]'"):
            run(address)
