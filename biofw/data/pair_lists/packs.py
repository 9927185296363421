"""insightface's `.bin` packs: a pickle of encoded pictures, two to a pair, and their labels."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from biofw.api import Array, InputError
from biofw.data.pair_lists.pair_list import PairList
from biofw.data.pair_lists.pickles import NotPlainError, finished, plain_values
from biofw.data.tables.sources import opened, starts_with
from biofw.data.tables.values import Coded

MOST_BYTES = 2_000_000_000
MOST_PAIRS = 1_000_000
FOLDS = 10

_TYPES = {b"\xff\xd8\xff": "jpg", b"\x89PNG": "png", b"BM": "bmp"}
_FORM = "A pack is a pickle of (images, same), with two encoded pictures for each label."


@dataclass(frozen=True, eq=False)
class Pack:
    """A pack's content. A picture is named after its first place in the pack, as in `12.jpg`.

    Attributes:
        listed: The pairs, in ten consecutive folds.
        pictures: The bytes of each distinct picture, by its name.
        places: Where in the pack each of those first stands, from 0.
        digest: The SHA-256 of the pack.
    """

    listed: PairList
    pictures: dict[str, bytes]
    places: Array
    digest: str


def is_pickle(stream: IO[bytes]) -> bool:
    """Tell whether a file begins as a pickle of the protocols 2 to 5 does."""
    return any(starts_with(stream, bytes([0x80, protocol])) for protocol in range(2, 6))


def is_pack(file: Path) -> bool:
    """Tell whether a file is meant as a pack."""
    with opened(file) as stream:
        return is_pickle(stream) or file.suffix.lower() == ".bin"


def read_pack(file: Path) -> Pack:
    """Read a pack. Nothing that it names is imported or called.

    Raises:
        InputError: If it is too large, is damaged, or holds anything but pictures and labels.
    """
    with opened(file) as stream:
        # The protocols 0 and 1 have no signature, and begin with the tuple or the list.
        if not (is_pickle(stream) or starts_with(stream, b"(") or starts_with(stream, b"]")):
            raise InputError(f"{file} is no pack. {_FORM}")
        # In gzip, seeking unpacks the file piece by piece and holds none of it.
        stream.seek(MOST_BYTES)
        if stream.read(1):
            raise InputError(f"{file} is larger than the limit of {MOST_BYTES:,} bytes.")
        stream.seek(0)
        content = stream.read()
    images, mated = _images_and_labels(content, file)
    first: dict[bytes, int] = {}
    by_object: dict[int, int] = {}  # A pickle may refer to one large picture very many times.
    for place, image in enumerate(images):
        if id(image) not in by_object:
            by_object[id(image)] = first.setdefault(_encoded(image, file, place), place)
    names = {place: _name(picture, file, place) for picture, place in first.items()}
    ids = [names[by_object[id(image)]] for image in images]
    sizes = list(map(len, np.array_split(mated, FOLDS)))
    folds = Coded.of([str(fold) for fold, size in enumerate(sizes, 1) for _ in range(size)])
    sides = [Coded.of(ids[side::2]) for side in (0, 1)]
    listed = PairList.of(
        str(file), "a pack", lambda pair: f"{file}, pair {pair + 1}", sides, mated, folds=folds
    )
    pictures = dict(zip(names.values(), first, strict=True))
    return Pack(listed, pictures, np.array(list(names)), hashlib.sha256(content).hexdigest())


def _images_and_labels(content: bytes, file: Path) -> tuple[list[Any], Array]:
    try:
        whole = plain_values(content)
    except NotPlainError as error:
        raise InputError(f"{file} holds {error}, which biofw does not load. {_FORM}") from error
    except ValueError as error:
        raise InputError(f"{file} is damaged or cut short. Get it again.") from error
    parts = list(map(finished, whole)) if isinstance(whole, list | tuple) else []
    if len(parts) != 2 or not all(isinstance(part, list | tuple | np.ndarray) for part in parts):
        raise InputError(f"{file} does not hold two lists. {_FORM}")
    if len(parts[1]) > MOST_PAIRS:
        raise InputError(f"{file} has {len(parts[1]):,} pairs, and the limit is {MOST_PAIRS:,}.")
    if len(parts[0]) != 2 * len(parts[1]) or not len(parts[1]):
        counts = f"{len(parts[0]):,} pictures and {len(parts[1]):,} labels"
        raise InputError(f"{file} has {counts}. {_FORM}")
    labels = parts[1].tolist() if isinstance(parts[1], np.ndarray) else parts[1]
    for pair, label in enumerate(labels, 1):
        if not isinstance(label, int | float) or label not in (0, 1):
            raise InputError(f"{file}, pair {pair}: the label is neither true nor false. {_FORM}")
    return list(map(finished, parts[0])), np.array(labels, bool)


def _encoded(image: Any, file: Path, place: int) -> bytes:
    if isinstance(image, np.ndarray) and image.dtype == np.uint8:
        return image.tobytes()
    if not isinstance(image, bytes):
        raise InputError(f"{file}, pair {place // 2 + 1}: a picture is not bytes. {_FORM}")
    return image


def _name(picture: bytes, file: Path, place: int) -> str:
    for signature, extension in _TYPES.items():
        if picture.startswith(signature):
            return f"{place}.{extension}"
    raise InputError(f"{file}, pair {place // 2 + 1}: a picture is no JPEG, PNG or BMP. {_FORM}")
