"""insightface's packs, through `biofw init`."""

import io
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import biofw
from biofw.api import InputError
from biofw.data.pair_lists import packs
from biofw.data.pair_lists.packs import read_pack


def encoded(seed):
    pixels = np.random.default_rng(seed).integers(256, size=(8, 8, 3), dtype=np.uint8)
    PIL.Image.fromarray(pixels).save(stream := io.BytesIO(), "PNG" if seed % 2 else "JPEG")
    return stream.getvalue()


# Each person has two pictures, and is in a mated pair and then in a non-mated one.
ORDER = [n for p in range(0, 42, 2) for n in (p, p + 1, p, (p + 3) % 42)]
IMAGES, SAME = list(map(encoded, ORDER)), [True, False] * 21


def read(content):
    Path("pack.bin").write_bytes(content)
    return read_pack(Path("pack.bin"))


def holds_the_pairs(pack):
    listed = pack.listed
    pictures = [pack.pictures[listed.ids[sample]] for sample in listed.pairs.ravel()]
    return pictures == IMAGES and listed.mated.tolist() == SAME and len(pack.pictures) == 42


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize(
    ("picture", "labels"),
    [
        (bytes, list),
        (bytearray, lambda same: list(map(int, same))),
        (lambda image: np.frombuffer(image, np.uint8), np.array),
        (lambda image: np.array(list(image), np.uint8)[:, None], lambda same: list(np.array(same))),
        (bytes, lambda same: np.array(same, ">i4")),
    ],
)
def test_every_way_to_pickle_a_pack_is_read(protocol, picture, labels):
    assert holds_the_pairs(read(pickle.dumps((list(map(picture, IMAGES)), labels(SAME)), protocol)))


def test_python_2s_strings_and_arrays_are_read():
    strings = [b"T" + struct.pack("<i", len(image)) + image for image in IMAGES]
    start = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87R(K\1M"
    dtype = b"\x85cnumpy\ndtype\nU\2u1K\0K\1\x87R(K\3U\1|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb"
    arrays = [start + string[1:3] + dtype + b"\x89" + string + b"tb" for string in strings]
    labels = b"".join(b"\x88" if same else b"\x89" for same in SAME)
    texts = [image.decode("latin-1").encode() for image in IMAGES]
    call = b"c__builtin__\nbytearray\nX%b%bU\7latin-1\x86R"
    mutable = [call % (struct.pack("<i", len(text)), text) for text in texts]
    for items in strings, arrays, mutable:
        assert holds_the_pairs(read(b"\x80\2]q\1(" + b"".join(items) + b"e](" + labels + b"e\x86."))
    lines = b"".join(b"S" + repr(image)[1:].encode() + b"\na" for image in IMAGES)
    labels = b"".join(b"I0%d\na" % same for same in SAME)
    assert holds_the_pairs(read(b"((lp0\n" + lines + b"(lp1\n" + labels + b"tp2\n."))


class OneBuffer:
    """Pickles as a new array of bytes that the pickle has only once."""

    def __reduce__(self):
        make, (_, *layout) = np.frombuffer(IMAGES[0], np.uint8).__reduce_ex__(5)
        return make, (IMAGES[0], *layout)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (([MakesAFolder(), IMAGES[0]], [True]), "an object that needs '.*mkdir'"),
        ({"images": IMAGES}, "the opcode EMPTY_DICT"),
        ((IMAGES, SAME[1:]), "84 pictures and 41 labels"),
        ((IMAGES, [2] * 42), "pair 1: the label is neither"),
        (([np.zeros((4, 4, 3), np.uint8)] * 2, [True]), "such as a decoded picture"),
        (([IMAGES[0], b"text"], [True]), "pair 1: a picture is no JPEG"),
        ((IMAGES[:2] * 2, [True, False]), "non-mated here, and mated in pack.bin, pair 1"),
        (IMAGES, "does not hold two lists"),
        (([OneBuffer() for _ in IMAGES], SAME), "more bytes than the file has"),
    ],
)
def test_anything_else_is_refused_and_nothing_is_called(value, message):
    with pytest.raises(InputError, match=message):
        read(pickle.dumps(value))
    assert not Path("made").exists()


def test_damage_and_size_are_clear_errors(monkeypatch):
    whole = pickle.dumps(([np.frombuffer(b"BM%d" % n, np.uint8) for n in range(4)], [True, False]))
    rng = np.random.default_rng(0)
    for place in range(2, len(whole)):
        with pytest.raises(InputError):
            read(whole[:place])
        try:
            assert read(whole[:place] + rng.bytes(1) + whole[place + 1 :]).listed.pairs.size == 4
        except InputError:
            continue
    monkeypatch.setattr(packs, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        read(whole)


def test_init_gives_ten_consecutive_folds_and_takes_embeddings_in_the_packs_order(cli):
    Path("pack.bin").write_bytes(pickle.dumps((IMAGES, SAME)))
    features = np.random.default_rng(0).normal(size=(42, 16))[ORDER]
    np.save("short.npy", features[1:])
    init = "init", "pack.bin", "--task", "verification", "--out", "my.yaml", "--jobs", 1
    status, _, errors = cli(*init, "--features", "short.npy")
    assert status == 2 and "the pack has 84" in " ".join(errors.split())
    assert not list(Path().glob("pack-*"))
    np.save("rows.npy", features)
    np.savez("numbered.npz", ids=np.arange(84), features=features)
    assert cli(*init, "--features", "rows.npy", "--features", "numbered.npz")[0] == 0
    pixels = {"pixels": {"descriptor": "pixels", "comparator": "cosine"}}
    run = biofw.run("my.yaml", ["rows", "numbered", pixels], jobs=1)
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    folds = np.array_split((unit[::2] * unit[1::2]).sum(axis=1), 10)
    for name in "rows", "numbered":
        for outcome, scores in zip(run[name].outcomes, folds, strict=True):
            assert outcome.scores == pytest.approx(scores)
    assert run["pixels"].counts["samples"] == 42
