"""Ways to damage a valid file, and what a reader may do with the outcome."""

import copy
import io
import os
import re
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from biofw import InputError

LONG = "9" * 5000
"""Too long for a file's name, for a float and for `int`."""
PIECES = [
    *",;|\"'\t\n\r #-+.019e_/\\:[]{}&*!%\0\x0c\x1a\x85\ufeff\xa0\u2028é²٣",
    *("", '""', "\n\n", "..", "nan", "inf", "1e999", LONG),
]
WORDS = ["", "x", "0", "-1", "1.5", "1,5", "1_0", "0x1", "nan", "inf", "1e308", "..", "a/b", LONG]
VALUES = [
    *(None, True, False, 0, 1, -1, 2, 2**31, 2**70, 10**400, 0.5, -1e308, np.nan, np.inf),
    *("", "x", "1", "none", "\0", "\ud800", "~x", LONG, [], [[]], [None], [1, 2], {}, {"x": 1}),
]
ARRAYS = [
    *(np.array(each) for each in (0, 1.5, [], [[]], [-1], [2**40], [np.nan], [True], ["x"], [1j])),
    np.zeros((2, 2, 2), np.float16),
    np.zeros(2, [("a", int)]),
    np.zeros((2**40, 0)),
]
SHAPES = [(), (0,), (1,), (-1,), (2**28,), (2**27, 2), (2**40,), (2**40, 0), (2**70,), (2**32,) * 2]
TYPES = ["<f8", ">f8", "<f4", "<i8", "|b1", "|O", "<U0", "|V0", "<U99999999", "<M8[s]", "x", []]


def examples(count):
    """BIOFW_FUZZ=50 tries fifty times as many, and takes the minutes that shrinking may need."""
    times = int(os.environ.get("BIOFW_FUZZ", 1))
    phases = [Phase.generate, Phase.shrink][: 1 + (times > 1)]
    return settings(
        max_examples=count * times, phases=phases, suppress_health_check=list(HealthCheck)
    )


@contextmanager
def refusal_allowed(naming):
    """Let through only an InputError that names the input and is no other exception in disguise."""
    try:
        yield
    except InputError as error:
        if not re.search(naming, str(error)) or re.search(r"[a-z]Error: ", str(error)):
            raise


@contextmanager
def little_memory(most=20_000_000):
    """NumPy's allocations count, even those whose pages are never touched."""
    tracemalloc.start()
    try:
        yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < most


def _one_of(items):
    """Hypothesis favours the first of a long list, and so the top of a file. This does not."""
    return st.integers(0, 2**16).map(lambda number: items[number * 40_507 % 65_537 % len(items)])


@st.composite
def edited(draw, content, pieces=()):
    """Replace a few short runs of bytes, or cut the end off."""
    inserts = [piece.encode() for piece in (*PIECES, *pieces)]
    for _ in range(draw(st.integers(1, 3))):
        at = draw(_one_of(range(len(content) + 1)))
        removed = draw(st.sampled_from([0, 0, 1, 1, 2, 4, len(content)]))
        piece = draw(_one_of(inserts) | st.binary(max_size=2))
        content = content[:at] + piece + content[at + removed :]
    return content


@st.composite
def overwritten(draw, content):
    """Change a few bytes in place, mostly in the headers of a zip and of its arrays."""
    starts = [match.start() for match in re.finditer(rb"\x93NUMPY|PK[\1\3\5\6]", content)]
    headers = [at for start in starts for at in range(start, min(start + 80, len(content)))]
    content = bytearray(content)
    for _ in range(draw(st.integers(1, 2))):
        at = draw(_one_of(headers) | _one_of(range(len(content))))
        content[at] = draw(_one_of(b"\0\1\xff012489>") | st.integers(0, 255))
    return bytes(content)


@st.composite
def rearranged(draw, rows, words=WORDS):
    """Drop, repeat, swap or replace a few rows or cells of a table."""
    rows = [list(row) for row in rows]
    for _ in range(draw(st.integers(1, 2))):
        action = draw(st.sampled_from(["replace", "replace", "drop", "repeat", "swap"]))
        of_cells = action == "replace" or draw(st.booleans())
        items = draw(_one_of(rows)) if of_cells and rows else rows
        if not items:
            continue
        at, other = (draw(_one_of(range(len(items)))) for _ in range(2))
        if action == "replace":
            items[at] = draw(_one_of(words))
        elif action == "drop":
            del items[at]
        elif action == "repeat":
            items.insert(other, copy.copy(items[at]))
        else:
            items[at], items[other] = items[other], items[at]
    return rows


@st.composite
def restructured(draw, tree, values=VALUES):
    """Replace, drop, repeat, wrap, rename or transplant a few nodes of nested lists and dicts."""
    top = [copy.deepcopy(tree)]
    for _ in range(draw(st.integers(1, 2))):
        places = list(_places(top))
        (parent, step), (donor, its_step) = draw(_one_of(places)), draw(_one_of(places))
        action = draw(st.sampled_from(["replace"] * 4 + ["drop", "repeat", "wrap", "transplant"]))
        if action == "drop" and parent is not top:
            del parent[step]
        elif action == "repeat" and isinstance(parent, list):
            parent.insert(step, copy.deepcopy(parent[step]))
        elif action == "repeat":
            parent[str(its_step)] = parent.pop(step)
        elif action == "wrap":
            parent[step] = [parent[step]]
        elif action == "transplant":
            parent[step] = copy.deepcopy(donor[its_step])
        else:
            parent[step] = copy.deepcopy(draw(_one_of(values)))
    return top[0]


def _places(tree):
    if isinstance(tree, dict | list):
        for step in tree if isinstance(tree, dict) else range(len(tree)):
            yield tree, step
            yield from _places(tree[step])


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def with_header(content, **changes):
    """Return an .npy file's data under a header with another `shape` or `descr`."""
    array = np.load(io.BytesIO(content))
    header = np.lib.format.header_data_from_array_1_0(array) | changes
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    return stream.getvalue() + array.tobytes("A")


def misdeclared(content):
    """Give an .npy file a header that does not describe its data."""
    shape = np.load(io.BytesIO(content)).shape
    near = [(max(shape[0] + step, 0), *shape[1:]) for step in (-1, 1)] if shape else []
    optional = {"descr": _one_of(TYPES)}
    changes = st.fixed_dictionaries({"shape": _one_of([*SHAPES, *near])}, optional=optional)
    return changes.map(lambda each: with_header(content, **each))


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return stream.getvalue()


@st.composite
def repacked(draw, content):
    """Change one member of an .npz, and give it a valid checksum."""
    files = members(content)
    name = draw(_one_of(sorted(files)))
    old = files.pop(name)
    others = _one_of([*map(npy, ARRAYS), *files.values()])
    if (new := draw(misdeclared(old) | others | edited(old) | st.none())) is not None:
        files[name] = new
    return zipped(files)
