"""Gather samples into templates by their labels. Public, for readers of datasets."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from biofw.api import Array, InputError, Members
from biofw.data.ids import matched
from biofw.data.strangers import MISSING
from biofw.numerics.samples import OWN_LABELS, Samples, objects

OF_MEMBERS = ("template", "media", "quality")
"""The labels that say how a sample belongs to a template. Any other is of the sample itself."""
_LIKE_MEDIA = {"media_id", "mediaid", "medium", "medium_id"}


def templates_of(
    rows: Samples, where: Callable[[int], str], quality: Array | None = None
) -> tuple[Samples, Members]:
    """Return the templates that the label `template` names, in sorted order, and their members.

    A template has its members' subject and role, and each other label that they all share.

    Args:
        rows: A sample for each member of each template. One id may be in several templates.
            The labels `media` and `quality` are optional.
        where: Names the place of a row, for errors.
        quality: (rows,) numbers from 0, in place of the label `quality`.
    """
    if "template" not in rows.label_names:
        known = ", ".join(sorted(rows.label_names))
        raise InputError(f"'templates' needs the label 'template', and the samples have: {known}.")
    names, codes = rows.coded("template")
    if (unnamed := _are_missing(names)[codes]).any():
        raise InputError(f"{where(int(unnamed.argmax()))}: the template is empty. Fill it in.")
    _check_repeats(rows, codes, where)
    first = np.unique(codes, return_index=True)[1]
    columns, conditions = {"id": objects(names)}, dict[str, Array]()
    for name in set(rows.label_names) - set(OF_MEMBERS):
        differs = rows.codes(name) != rows.codes(name)[first][codes]
        if name in ("subject", "role") and differs.any():
            row = int(differs.argmax())
            raise InputError(
                f"{where(row)}: the template '{names[codes[row]]}' has another {name} here than in "
                f"{where(first[codes[row]])}. Correct one, or give each template a name of its own."
            )
        shared = np.where(np.bincount(codes, differs) > 0, np.array(None), rows.label(name)[first])
        (columns if name in OWN_LABELS else conditions)[name] = shared
    if rows.distractors.any():
        columns["distractor"] = rows.distractors[first]
    own = {name: rows.conditions[name] for name in rows.conditions if name not in OF_MEMBERS}
    quality = _quality(rows, where) if quality is None else quality
    members = Members(Samples(rows.columns, own), np.bincount(codes), _media(rows), quality)
    ordered = members.of_items(np.argsort(codes, kind="stable"), members.sizes)
    return Samples(columns, dict(sorted(conditions.items()))), ordered


def are_templates(ids: Sequence[str], samples: Samples) -> bool:
    """Tell whether some ids are meant as values of the samples' label `template`."""
    labels, own = samples.label("template"), samples.column("id")
    sizes = Counter(labels.tolist())
    # A template whose only member has its name is that sample.
    alone = {name for name in own[labels == own].tolist() if sizes[name] == 1}
    found = sum(name in sizes for name in ids)
    if not found:
        return False
    if found < len(ids):
        as_samples = (matched(ids, own.tolist(), "the manifest") >= 0).sum()
        return bool(found > as_samples)
    return not alone.issuperset(ids)


def modalities_held(members: Members) -> dict[str, Array]:
    """Return a mask of the templates that have each modality, or nothing if none has several.

    Args:
        members: Its items are the samples.
    """
    names, codes = Samples.of(members.items).coded("modality")
    has = np.zeros((len(names), len(members)), bool)
    has[codes, members.templates] = True
    held = {name: mask for name, mask in zip(names, has, strict=True) if name}
    return held if np.any(np.sum(list(held.values()), axis=0) > 1) else {}


def _check_repeats(rows: Samples, templates: Array, where: Callable[[int], str]) -> None:
    """Refuse an id that is twice in one template, or that stands for two different samples."""
    ids = rows.column("id").tolist()
    if len(set(ids)) == len(ids):
        return
    facts = {name: rows.column(name) for name in ("subject", "file", "box", "landmarks")}
    firsts: dict[str, int] = {}
    places: dict[tuple[str, int], int] = {}
    for row, (name, template) in enumerate(zip(ids, templates.tolist(), strict=True)):
        if (other := places.setdefault((name, template), row)) != row:
            raise InputError(
                f"{where(row)}: '{name}' is in this template already ({where(other)}). Keep one."
            )
        for fact in facts if (other := firsts.setdefault(name, row)) != row else ():
            if not np.array_equal(facts[fact][row], facts[fact][other]):
                raise InputError(
                    f"{where(row)}: '{name}' has another {fact} here than in {where(other)}. "
                    "Correct one, or give each an 'id' of its own."
                )


def _media(rows: Samples) -> Array:
    """Number the media. A sample that names none is a medium of its own."""
    if "media" not in rows.label_names and (alike := _LIKE_MEDIA.intersection(rows.label_names)):
        raise InputError(
            f"the label '{min(alike)}' may say which members are of one video. If it does, call "
            "it 'media'. If not, give it another name."
        )
    names, codes = rows.coded("media")
    return np.where(_are_missing(names)[codes], len(names) + np.arange(len(codes)), codes)


def _are_missing(names: Sequence[str]) -> Array:
    """Tell which are empty, or are what R, pandas or a database writes for an empty cell."""
    return np.array([name in MISSING for name in names])


def _quality(rows: Samples, where: Callable[[int], str]) -> Array | None:
    """Return the label `quality` as numbers. One of words, such as 'good', is no weight."""
    names, codes = rows.coded("quality")
    values = np.array(list(map(_number, names)))[codes]
    if np.isnan(values).all():
        return None
    for row in np.flatnonzero(~(np.isfinite(values) & (values >= 0)))[:1].tolist():
        raise InputError(
            f"{where(row)}: the quality {names[codes[row]][:60]!r} is not a number from 0. Correct "
            "it, or rename the column if it is no weight."
        )
    return values


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan
