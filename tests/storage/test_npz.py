from pathlib import Path

import numpy as np
import pytest

from biofw.storage import npz
from fuzz.mutations import little_memory, members, npy, with_header, zipped

WIDE = np.arange(90_000.0).reshape(900, 100)


def written(value):
    with Path("file").open("wb") as stream:
        npz.write(stream, value)
    return Path("file").read_bytes()


def refused(content):
    Path("file").write_bytes(content)
    with little_memory(), pytest.raises(npz.DAMAGE) as raised:
        npz.read(Path("file"))
    return str(raised.value)


def test_every_kind_of_array_comes_back():
    with pytest.warns(UserWarning, match="format 3.0"):
        written(arrays := [WIDE.T, np.zeros((5, 0)), np.array(["é"]), np.ones(2, [("β", "f4")])])
    for old, new in zip(arrays, npz.read(Path("file")), strict=True):
        assert old.dtype == new.dtype and np.array_equal(old, new)


@pytest.mark.parametrize(("old", "new"), [(b"(900,", b"(800,"), (b"'<f8'", b"'<f4'")])
def test_a_byte_that_makes_an_array_shorter_is_noticed(old, new):
    assert "does not fit" in refused(written(WIDE).replace(old, new))


@pytest.mark.parametrize(
    "header",
    [
        {"shape": (2**28,)},
        {"shape": (2**70,)},
        {"shape": (2**40, 0)},
        {"shape": (2**40,), "descr": "|V0"},
    ],
)
def test_a_huge_shape_is_refused_and_never_allocated(header):
    files = members(written(np.zeros(0)))
    assert "data" in refused(zipped(files | {"a0.npy": with_header(files["a0.npy"], **header)}))


@pytest.mark.parametrize(
    "tree", ['[{"array": "a0"}, {"array": "a0"}]', '{"set": []}', '{"tuple": "ab"}']
)
def test_a_tree_that_write_would_not_make_is_refused(tree):
    assert refused(zipped({"tree.npy": npy(np.frombuffer(tree.encode(), "u1")), "a0.npy": npy(0)}))
