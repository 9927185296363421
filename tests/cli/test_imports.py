"""A small job imports no large library that it has no use for, in any of its processes."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np

LARGE = {"scipy", "sklearn", "skimage", "cv2", "numba", "matplotlib", "jinja2", "pooch", "dask"}
LARGE |= {"torch"}  # An attempt to import it shows, even where it is not installed.


def imported_by(*arguments, folder):
    """Count the processes of a command that import each module."""
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    command = [sys.executable, "-m", "biofw", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return Counter(line.rpartition("|")[2].strip() for line in done.stderr.splitlines())


def test_a_run_of_embeddings(tmp_path):
    sets, size, lines = 5, 50, []
    for first in range(0, sets * size, size):
        people = np.arange(first, first + size)
        lines += [f"p{person} 1 2" for person in people]
        lines += [f"p{a} 1 p{b} 2" for a, b in zip(people, np.roll(people, 1), strict=True)]
    (tmp_path / "lfw").mkdir()
    (tmp_path / "lfw" / "pairs.txt").write_text("\n".join([f"{sets} {size}", *lines]))
    ids = [f"p{n}/p{n}_000{image}.jpg" for n in range(sets * size) for image in (1, 2)]
    features = np.random.default_rng(0).standard_normal((len(ids), 8))
    np.savez(tmp_path / "a.npz", ids=ids, features=features)
    options = "--features", "a.npz", "--data", ".", "--jobs", "1", "--no-cache"
    imported = imported_by("run", "lfw", *options, folder=tmp_path)
    assert imported["biofw.engine.schedule"] == 2  # By the command and by its worker.
    assert not imported.keys() & {*LARGE, "pyarrow"}
    assert imported["rich"] == imported["yaml"] == 1


def test_the_figures_of_a_score_file(tmp_path):
    scores = np.random.default_rng(0).standard_normal(4000)
    rows = (f"{row % 2},{score + row % 2}" for row, score in enumerate(scores))
    (tmp_path / "scores.csv").write_text("\n".join(["label,score", *rows]))
    imported = imported_by("metrics", "scores.csv", folder=tmp_path)
    assert "biofw.scores.reading" in imported
    assert not imported.keys() & {*LARGE, "PIL", "biofw.engine"}
