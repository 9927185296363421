"""The short cuts that long lists of pairs take, each against its obvious twin."""

import io
import os

import numpy as np
import pytest

from biofw.api import Pairs
from biofw.data import open_table
from biofw.data.digests import content_digests, content_ranks
from biofw.data.embeddings import read_embeddings
from biofw.data.tables import sources
from biofw.engine.cache import keys
from biofw.engine.cache.store import Disk
from biofw.engine.execution import serialising
from biofw.engine.folds.sides import _out_of_block
from biofw.engine.guards.equal_rows import GLANCE, row_marks
from biofw.metrics.inference.subjects import Subjects, Totals
from biofw.numerics.samples import Samples, objects
from biofw.results.fingerprint import _sorted
from biofw.storage import long_arrays
from biofw.storage.hashing import key


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(long_arrays, "STRETCH", 7)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(0,), (7,), (50,), (50, 2)])
def test_a_look_up_is_numpys_indexing(rng, shape):
    table, positions = rng.random((9, 3)), rng.integers(-9, 9, shape, np.int8)
    assert np.array_equal(long_arrays.looked_up(table, positions), table[positions])


@pytest.mark.parametrize(
    "values", [[0, 255], [0, 256], [-1, 127], [-1, 128], [-129, 0], [-1, 2**31], [2**40]]
)
def test_narrowing_keeps_every_value(values):
    assert long_arrays.narrowest(np.array(values)).tolist() == values


@pytest.mark.parametrize(("top", "width"), [(1, 2), (255, 2), (2**16, 2), (2**17, 2), (2**21, 3)])
def test_sorted_trials_have_the_key_of_the_whole_sorted_array(rng, top, width):
    rows = long_arrays.narrowest(rng.integers(0, top, (60, width)))
    plain = np.array(sorted(rows.tolist(), key=lambda row: row[::-1]), "<i8")
    assert key(["a", _sorted(rows)], rows[:, 0]) == key(["a", plain], rows[:, 0].copy())


def test_the_variance_sums_every_two_trials_that_share_a_subject(rng):
    first, second = rng.integers(0, 9, (2, 200))
    pulls = rng.normal(size=9)
    influence = pulls[first] + pulls[second]
    sets = [set(pair) for pair in zip(first, second, strict=True)]
    share = np.array([[bool(one & other) for other in sets] for one in sets])
    variance = Totals.of(influence, Subjects(first, second)).variance
    assert variance == pytest.approx(influence @ share @ influence)


def test_listed_pairs_get_their_own_cells_of_a_block(rng):
    whole, probes, gallery = rng.random((20, 20)), np.array([7, 2, 19]), np.array([11, 2, 0, 5])
    pairs = Pairs(rng.choice(probes, 30), rng.choice(gallery, 30))
    scores = _out_of_block(pairs, probes, gallery, whole[np.ix_(probes, gallery)])
    assert np.array_equal(scores, whole[pairs.sides])


def test_columns_read_alike_whether_they_repeat_throughout_at_first_or_never(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 4000)
    rows = [(f" a{n // 90}", str(n % 3 if n < 900 else n), f"{n}.5", "") for n in range(1501)]
    text = "".join(",".join(row) + "\n" for row in rows)
    with open_table(io.BytesIO(text.encode()), "list", lambda row: []) as table:
        assert table._held[1] and table._batches[1] and not table._held[2]
        for column, cells in enumerate(zip(*rows, strict=True)):
            trimmed = [cell.strip() for cell in cells]
            assert table.texts(column).to_pylist() == list(cells)
            assert table.cells(column).tolist() == trimmed
            assert list(map(table.coded(column).text, range(len(rows)))) == trimmed
        assert table.numbers(1).tolist() == [float(row[1]) for row in rows]


def test_rows_have_one_mark_just_where_they_have_one_digest(rng, tmp_path):
    features = rng.random((12, GLANCE + 8), np.float32)
    features[1], features[3, :GLANCE] = features[0], features[2, :GLANCE]
    features[4:6], features[6:8] = 0, np.nan
    np.save(tmp_path / "net.npy", features)
    ids = list(map(str, range(12)))
    mapped = read_embeddings(tmp_path / "net.npy", ids, rng.permutation(12), 12)
    samples = Samples({"id": objects(ids), "subject": objects(ids), "features": mapped})
    marks, digests = content_ranks(row_marks(samples)), content_ranks(content_digests(samples))
    assert len(set(marks)) == 11
    assert np.array_equal(marks[:, None] == marks, digests[:, None] == digests)


def test_long_positions_reach_a_worker_as_they_were(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(serialising, "LONG", 10)
    disk, arrays = Disk(tmp_path, tmp_path), list(rng.integers(-1, 300, (50, 2), np.int32).T)
    arrays[0].flags.writeable = False
    copies = serialising.unpacked(serialising.Packer(disk).packed(arrays), disk)
    assert [file.stat().st_size for file in tmp_path.glob("*.integers")] == [100, 100]
    for copy, array in zip(copies, arrays, strict=True):
        np.testing.assert_array_equal(copy, array, strict=True)
        assert copy.flags.writeable == array.flags.writeable


def test_a_large_files_digest_is_taken_over_only_while_it_is_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "LARGE_FILE", 1)
    monkeypatch.setattr(keys, "large_files", {})
    (file := tmp_path / "net.bin").write_bytes(b"old")
    keys._digest(file)
    keys.large_files.update(dict.fromkeys(keys.large_files, "known"))
    assert keys._digest(file) == "known"
    file.write_bytes(b"new")
    os.utime(file, (1, 1))
    assert keys._digest(file) == keys.file_digest(file)
