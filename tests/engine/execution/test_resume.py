"""Runs that are interrupted, killed, out of room or not alone."""

import errno
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.engine.cache.store import Disk, Entry
from biofw.results.gathering import gather
from biofw.storage import npz
from biofw.storage.hashing import key
from trapped import FOLDS, bench, caught, is_gone, steps, until  # noqa: F401

# ruff: noqa: F811

GOES_ON = "Finished folds are kept, and the same command goes on from them."


def scratch_folders():
    return list(Path("cache").glob("run-*"))


@pytest.mark.parametrize(
    ("trap", "how", "again"),
    [
        ("a-features-10", signal.SIGKILL, {"a-features": 2, "a-gram": 3, "a-fit": FOLDS}),
        ("a-gram-2", signal.SIGTERM, {"a-features": 0, "a-gram": 2, "a-fit": FOLDS}),
        ("a-fit-3", signal.SIGINT, {"a-features": 0, "a-gram": 0, "a-fit": FOLDS - 2}),
        ("b-fit-2", signal.SIGKILL, {"b-gram": 0, "a-fit": 0, "b-fit": FOLDS - 1}),
    ],
)
def test_a_stopped_run_leaves_no_process_and_goes_on_to_the_same_scores(bench, trap, how, again):
    Path(trap).write_text("hang")
    first = bench.start("--jobs", 1, process_group=0).reach_trap()
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if how == signal.SIGINT else os.kill)(first.pid, how)
    first.finish()
    until(lambda: all(map(is_gone, caught())))
    if how == signal.SIGINT:
        assert (first.returncode, first.err) == (130, f"error: interrupted. {GOES_ON}\n")
        assert not scratch_folders()
    before = {step: steps(step) for step in again}
    assert bench.run("--in-process").scores == bench.expected
    assert {step: steps(step) - before[step] for step in again} == again
    assert not scratch_folders()
    assert sorted(result.method for result in gather(["results"]).results) == ["a", "b"]


KILLED_AT_A_RENAME = """
import os, sys
from biofw.cli import main

def watch(event, arguments):
    if event == "os.rename" and {pattern!r} in str(arguments[1]):
        os.truncate(str(arguments[0]) + {file!r}, 100)
        os.kill(os.getpid(), 9)

sys.addaudithook(watch)
main()
"""


@pytest.mark.parametrize(("pattern", "file"), [("/v1/", ""), ("/p/b-", "/scores.npz")])
def test_a_run_killed_while_it_writes_leaves_nothing_that_is_read(bench, pattern, file):
    script = KILLED_AT_A_RENAME.format(pattern=pattern, file=file)
    assert bench.run("--in-process", python=("-c", script)).returncode == -signal.SIGKILL
    if file:
        found = gather(["results"])
        assert ([each.method for each in found.results], found.unreadable) == (["a"], [])
    else:
        assert not list(Path("cache").glob("v1/*/*"))
    assert bench.run("--in-process").scores == bench.expected
    assert steps("a-fit") == steps("b-fit") == FOLDS


def test_a_full_disk_stops_the_run_and_blames_no_method(bench):
    Path("a-fit-3").write_text("fill")
    full = bench.run("--jobs", 1)
    assert (full.returncode, full.out, full.err.count("\n")) == (2, "", 1)
    assert "cannot write to the cache" in full.err and GOES_ON in full.err
    before = steps("a-fit")
    assert bench.run("--in-process").scores == bench.expected
    assert steps("a-fit") - before == FOLDS - 2


def no_room(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_plugin_cannot_mistake_a_full_disk_for_its_own_trouble(monkeypatch):
    class Forgiving(biofw.api.Comparator):
        def fit(self, rows, training):
            npz.write = no_room
            try:
                rows.gram(biofw.create("kernel", "linear"), rows)
            except Exception:
                npz.write = write

        def score_block(self, probes, gallery):
            return probes @ gallery.T

    # A fit works on copies of the objects that it names, so it cannot use `monkeypatch` itself.
    monkeypatch.setattr(npz, "write", write := npz.write)
    with pytest.raises(biofw.InputError, match="cannot write to the cache .*No space left"):
        toys.run_all({"m": Forgiving()}, toys.clusters())


def test_no_room_for_a_result_keeps_the_earlier_ones_and_the_folds(monkeypatch):
    cosine, euclidean = {"comparator": "cosine"}, {"comparator": "euclidean"}
    earlier = toys.run(cosine, toys.clusters(), out="out")
    expected = toys.run(euclidean, toys.clusters())
    with monkeypatch.context() as patch:
        patch.setattr(npz, "write", no_room)
        with pytest.raises(biofw.InputError, match=f"results to out: No space left.*{GOES_ON}"):
            toys.run(euclidean, toys.clusters(), out="out")
    assert list(Path("out/toy").iterdir()) == [earlier.folder]
    later = toys.run(euclidean, toys.clusters(), out="out")
    for result, same in ((earlier, earlier), (later, expected)):
        assert np.array_equal(toys.scores(biofw.load(result.folder)), toys.scores(same))


def test_two_runs_share_a_cache_and_a_results_folder_while_it_is_pruned(bench, cli):
    Path("a-gram").write_text("wait")
    runs = [bench.start("--in-process") for _ in range(2)]
    until(lambda: len(caught()) == 2 or any(run.poll() is not None for run in runs))
    assert cli("cache", "prune", "--all")[0] == 0
    assert not list(Path("cache").glob("v1/*/*")) and len(scratch_folders()) == 2
    Path("go").touch()

    def prune_and_look():
        assert cli("cache", "prune", "--max-size", "100kB")[0] == 0
        return all(run.poll() is not None for run in runs)

    until(prune_and_look, every=0.1)
    assert [run.finish().scores for run in runs] == [bench.expected] * 2
    assert len(list(Path("results/p").iterdir())) == 2


def test_entries_damaged_in_every_way_are_computed_again_and_repaired(bench):
    shutil.copytree(bench.folder / "cache", "cache")
    damages = [
        lambda content: content[: len(content) // 2],
        lambda content: b"",
        lambda content: np.random.default_rng(0).bytes(len(content)),
        lambda content: content.replace(b"'<f", b"'>f").replace(b"dict", b"dice"),
    ]
    for at, file in enumerate(sorted(Path("cache").rglob("*.npz"))):
        file.write_bytes(damages[at % len(damages)](file.read_bytes()))
    for _ in range(2):
        assert bench.run("--in-process").scores == bench.expected
        assert steps("a-fit") == FOLDS


def test_no_flipped_bit_changes_what_an_entry_gives(tmp_path):
    disk, array = Disk(tmp_path, tmp_path), np.arange(30_000, dtype=np.float32).reshape(30, 1000)
    disk.put(key(1), Entry(array, {"fit/1": 2.0}))
    (file,) = tmp_path.rglob("*.npz")
    content = file.read_bytes()
    # All but the middle of the array: every header, and the zip's directory.
    places = [*range(content.rindex(b"\x93NUMPY") + 140), *range(len(content) - 150, len(content))]
    with file.open("r+b", buffering=0) as stream:
        for at in places:
            for bit in (1, 2, 128):
                os.pwrite(stream.fileno(), bytes([content[at] ^ bit]), at)
                if (entry := disk.get(key(1))) is not None:
                    assert np.array_equal(entry.value, array) and entry.costs == {"fit/1": 2.0}
            os.pwrite(stream.fileno(), content[at : at + 1], at)
