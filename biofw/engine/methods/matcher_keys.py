"""Name matchers and their templates by their content, so that a comparison is known again."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from biofw.api import Array, Audio, Comparator, Component, Image, Stage
from biofw.api.methods import is_matcher
from biofw.components.declarations import is_transductive
from biofw.components.lifecycle import pickled_digest
from biofw.components.recipe import Recipe, family
from biofw.engine.cache.keys import recipe_key
from biofw.storage.hashing import Key, key
from biofw.storage.nested import replaced


def has_matcher(method: Component) -> bool:
    """Tell whether any comparator within a method scores one pair at a time."""
    return any(map(is_matcher, family(method)))


def has_matcher_in_a_stage(method: Component) -> bool:
    """Tell whether features, which are cached, may follow from a matcher's scores."""
    return any(has_matcher(part) for part in family(method) if isinstance(part, Stage))


def matcher_key(matcher: Comparator, fit: Key | None) -> Key | None:
    """Return a key for all that sets a matcher's score of two templates, or None if none can tell.

    Args:
        matcher: A matcher, as it is when it has made the templates.
        fit: A key for what it was fitted on, if that is known.
    """
    parts = list(family(matcher))
    learns = any(part.learns for part in parts) or is_transductive(matcher)
    recipe = recipe_key(Recipe.of(matcher))
    if not learns and type(matcher).embed is Comparator.embed:
        return recipe
    # Its `fit` or its `embed` may have left anything in it.
    state = pickled_digest(
        [replaced(_own_attributes(part), Component, _class_name) for part in parts]
    )
    if state is None or (learns and fit is None):
        return None
    return key(recipe, state, fit if learns else None)


def _class_name(component: Component) -> str:
    """Stand for a nested component, whose attributes are listed apart."""
    return type(component).__qualname__


def template_names(templates: Sequence[Any]) -> Array | None:
    """Return (templates,) integers that are equal for equal content, or None if it is hidden."""
    digests = list(map(_digest, templates))
    if None in digests:
        return None
    return np.frombuffer(b"".join(digest[:8] for digest in digests if digest), "<u8")


def _own_attributes(part: Component) -> dict[str, Any]:
    loaded = part._made_by_load or ()
    return {name: value for name, value in vars(part).items() if name not in loaded}


def _digest(value: Any) -> bytes | None:
    if isinstance(value, bytes):
        content = b"bytes" + value
    elif type(value) is np.ndarray and not value.dtype.hasobject:
        content = f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, Image | Audio):
        return _digest(tuple(vars(value).values()))
    elif type(value) is tuple:
        parts = list(map(_digest, value))
        if None in parts:
            return None
        content = b"".join([b"tuple", *filter(None, parts)])
    elif pickled := pickled_digest(value):
        content = f"pickle{pickled}".encode()
    else:
        return None
    return hashlib.sha256(content).digest()
