"""Turn one of insightface's packs into pictures and a pair list, beside the protocol file."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from biofw.api import InputError
from biofw.data.embeddings import read_embeddings
from biofw.data.pair_lists.packs import Pack, read_pack
from biofw.numerics.samples import Samples, objects
from biofw.starter.user_data import UserData
from biofw.storage.atomic import draft_folder
from biofw.storage.hashing import file_digest


@contextmanager
def unpacked(source: UserData, home: Path) -> Iterator[UserData]:
    """Unpack a pack into a folder named after it and its content, and yield the data there.

    Args:
        source: The data, whose `path` is the pack. Its embeddings may be in the pack's order.
        home: Where to make the folder. One that is new goes again if the block fails.
    """
    assert source.path
    if source.trials or source.images:
        raise InputError(f"{source.path} has its own pairs and pictures. Leave out the others.")
    pack = read_pack(source.path)
    folder = home / f"{source.path.stem[:100]}-{pack.digest[:8]}"
    is_new = not folder.exists()
    try:
        if is_new:
            with draft_folder(home) as holder:
                _write(pack, holder / "pack")
                (holder / "pack").rename(folder)
        features = [_with_ids(file, pack, folder) for file in source.features]
        yield replace(source, path=folder / "pairs.csv", images=folder, features=features)
    except BaseException as error:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise InputError(f"cannot unpack into {folder}: {error.strerror}.") from error
        raise


def _write(pack: Pack, folder: Path) -> None:
    folder.mkdir()
    for name, content in pack.pictures.items():
        (folder / name).write_bytes(content)
    listed = pack.listed
    assert listed.folds and listed.mated is not None
    rows = (
        f"{listed.ids[first]},{listed.ids[second]},{listed.mated[row]:d},{listed.folds.text(row)}\n"
        for row, (first, second) in enumerate(listed.pairs.tolist())
    )
    (folder / "pairs.csv").write_text("first,second,label,fold\n" + "".join(rows))


def _with_ids(file: Path, pack: Pack, folder: Path) -> Path:
    """Return a file of embeddings that has ids. An .npy has a row for each place in the pack."""
    if zipfile.is_zipfile(file):
        return file
    ids = list(pack.pictures)
    rows = read_embeddings(file, ids, pack.places, pack.listed.pairs.size, of="the pack")
    features = Samples({"id": objects(ids), "subject": objects(ids), "features": rows})
    # Another protocol file may name an earlier file of this name.
    target = folder / file_digest(file)[:8] / f"{file.stem}.npz"
    target.parent.mkdir(exist_ok=True)
    with draft_folder(target.parent) as holder:
        stacked = np.array([sample.features for sample in features])
        np.savez(holder / "rows.npz", ids=np.array(ids), features=stacked)
        (holder / "rows.npz").replace(target)
    return target
