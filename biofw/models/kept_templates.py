"""Keep a gallery's templates in the cache, under a key of the model and the gallery's content."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from biofw.api import IMAGE_ANNOTATIONS, ROW_ANNOTATIONS, InputError, Method, Sample
from biofw.components.recipe import Recipe, family
from biofw.data.decoding import UnreadableImageError, content_digest
from biofw.engine.cache.folder import cache_folder, run_disk
from biofw.engine.cache.keys import recipe_key, watch_plugins
from biofw.engine.cache.store import CacheWriteError, Disk, Entry
from biofw.models.contents import Contents
from biofw.models.intake import Intake
from biofw.storage import npz
from biofw.storage.hashing import Key, key

log = logging.getLogger("biofw")


def kept_templates(
    method: Method, intake: Intake, gallery: Sequence[Sample], make: Callable[[], Any], cache: bool
) -> Any:
    """Return what `make` gives for a gallery, or what it gave in an earlier call.

    Fresh templates too go through their stored form, so a score is the same to the last bit with
    and without the cache. Those that have no such form are returned as they are, and not kept.

    Args:
        method: The fitted method.
        intake: What the model takes.
        gallery: The samples.
        make: Makes their templates, along with any plain values.
        cache: Whether to read and write the cache.
    """
    with ExitStack() as stack:
        disk = _opened(stack) if cache else None
        watch_plugins()
        if disk:
            content = _content_key(gallery)
            whole = key("gallery", _method_key(method), vars(intake), content)
            if entry := disk.get(whole):
                return Contents().revived(entry.value)
        made, contents = make(), Contents()
        try:
            plain = npz.unpack(*npz.pack(contents.stored(made)))
        except (npz.NotPlainError, InputError):
            return made
        if contents.files:
            return made
        if disk and _content_key(gallery) == content:  # No picture has changed meanwhile.
            try:
                disk.put(whole, Entry(plain, {}))
            except CacheWriteError:
                _warn_of_no_cache()
        return Contents().revived(plain)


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


def _method_key(method: Method) -> Key:
    """Cover the method's code, its parameters, the files that they name, and what it learned."""
    contents = Contents(unpackaged=family(method))
    return key(recipe_key(Recipe.of(method)), contents.stored(method), contents.files)


def _content_key(gallery: Sequence[Sample]) -> Key:
    """Cover each sample's bytes and annotations, and its path, which a failure's reason names."""
    names = (*IMAGE_ANNOTATIONS, *ROW_ANNOTATIONS)
    return key(
        [
            [str(sample.file), _digest(sample), *(getattr(sample, name) for name in names)]
            for sample in gallery
        ]
    )


def _digest(sample: Sample) -> str:
    try:
        return content_digest(sample)
    except UnreadableImageError as error:
        return str(error)
