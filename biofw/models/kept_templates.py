"""Keep the templates of a gallery of files in the cache, in pieces that are named by their content.

A model and a gallery's folder have one entry, which is replaced when the gallery changes. Only the
pieces that changed are made again, and the templates of a picture that has left are dropped.
"""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, ROW_ANNOTATIONS, Array, InputError, Method, Sample
from biofw.components.recipe import Recipe, family
from biofw.data.decoders.decoding import content_digest
from biofw.data.decoders.unreadable import UnreadableFileError
from biofw.engine.cache.folder import cache_folder, run_disk
from biofw.engine.cache.keys import path_key, recipe_key, watch_plugins
from biofw.engine.cache.store import CacheWriteError, Disk, Entry
from biofw.models.contents import Contents
from biofw.models.intake import Intake
from biofw.storage import npz
from biofw.storage.hashing import Key, key

USUAL_PIECE = 64
"""The mean number of pictures in a piece. A change to one of them makes all of them again."""

log = logging.getLogger("biofw")


def kept_pieces(
    method: Method,
    intake: Intake,
    gallery: Sequence[Sample],
    make: Callable[[Array], Any],
    cache: bool,
) -> tuple[list[tuple[Array, Any]], Array]:
    """Return what `make` gives for each piece of a gallery, or what it gave in an earlier call.

    Fresh templates too go through their stored form, so a score is the same to the last bit with
    and without the cache. Those that have no such form are returned as they are, and not kept.

    Args:
        method: The fitted method.
        intake: What the model takes.
        gallery: Samples that are files.
        make: Makes the templates at some positions, along with any plain values.
        cache: Whether to read and write the cache.

    Returns:
        Each piece's positions and value; and for each sample, the position of the first with the
        same content. Only that one is in a piece, so equal pictures get equal scores.
    """
    names, first_of = list(map(_name, gallery)), dict[str, int]()
    firsts = np.array([first_of.setdefault(name, place) for place, name in enumerate(names)])
    pieces, kept = [], {}
    with ExitStack() as stack:
        watch_plugins()
        disk = _opened(stack) if cache else None
        whole = _entry_key(method, intake, gallery) if disk else None
        earlier = entry.value if disk and whole and (entry := disk.get(whole)) else {}
        for positions in _cut(first_of):
            own = [names[position] for position in positions]
            if (name := key(own).digest) in earlier:
                stored = kept[name] = earlier[name]
            elif (stored := _stored_form(made := make(positions))) is None:
                pieces.append((positions, made))
                continue
            elif disk and own == [_name(gallery[position]) for position in positions]:
                kept[name] = stored  # No picture has changed meanwhile.
            pieces.append((positions, Contents().revived(stored)))
        if disk and whole and kept.keys() != earlier.keys():
            try:
                disk.put(whole, Entry(kept, {}))
            except CacheWriteError:
                _warn_of_no_cache()
    return pieces, firsts


def _name(sample: Sample) -> str:
    """Name a sample by its file's bytes and its annotations. Its path and its time play no part."""
    try:
        content = content_digest(sample)
    except UnreadableFileError:
        content = str(sample.file)
    annotations = (getattr(sample, name) for name in (*IMAGE_ANNOTATIONS, *ROW_ANNOTATIONS))
    return key(content, *annotations).digest


def _cut(positions: dict[str, int]) -> Iterator[Array]:
    """Cut named positions where their names say, so that one more moves no cut but its own."""
    piece: list[int] = []
    for name, position in positions.items():
        if piece and int(name, 16) % USUAL_PIECE == 0:
            yield np.array(piece)
            piece = []
        piece.append(position)
    yield np.array(piece)


def _stored_form(value: Any) -> Any:
    """Return a value as JSON and arrays, or None if it cannot be stored so."""
    contents = Contents()
    try:
        plain = npz.unpack(*npz.pack(contents.stored(value)))
    except (npz.NotPlainError, InputError):
        return None
    return None if contents.files else plain


def _entry_key(method: Method, intake: Intake, gallery: Sequence[Sample]) -> Key:
    """Cover the method's code, parameters, files and learned state, and the gallery's folder."""
    contents = Contents(unpackaged=family(method))
    model = recipe_key(Recipe.of(method)), contents.stored(method), contents.files, vars(intake)
    return key("gallery", path_key(Path(__file__).parent), *model, _folder_of(gallery))


def _folder_of(gallery: Sequence[Sample]) -> str:
    """Return the folder that holds the subjects' folders, even if only one of those is left."""
    paths = [os.path.abspath(sample.file) for sample in gallery if sample.file]
    common = Path(os.path.dirname(os.path.commonprefix(paths)))  # noqa: RUF071
    subjects = {sample.subject for sample in gallery}
    above = (each.parent for each in (common, *common.parents) if {each.name} == subjects)
    return str(next(above, common))


def _opened(stack: ExitStack) -> Disk | None:
    """Open the cache. A search needs none, so one that cannot be written does not stop it."""
    try:
        return stack.enter_context(run_disk(lasting=True))
    except InputError:
        _warn_of_no_cache()
        return None


def _warn_of_no_cache() -> None:
    log.warning(
        "cannot write to the cache %s, so the gallery's templates are not kept. Move it with "
        "BIOFW_CACHE, or give --no-cache.",
        cache_folder(),
    )
