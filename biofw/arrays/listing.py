"""Make samples of the rows of an array. A sample's id is its row's number."""

from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from biofw.api import Array, InputError, Listing, PairSplit
from biofw.arrays.arguments import as_array, label_text, labels_of, mated_of, pairs_of, probes_of
from biofw.data.strangers import check_declared, names_nobody
from biofw.metrics import linked_groups
from biofw.numerics.samples import Samples, objects
from biofw.storage.npz import read_only

ROWS = "rows of 'features'"


def people(count: int, subjects: Any, junk: Any, distractors: Any) -> Listing:
    """List some rows with their subjects. The arguments are those of `evaluate`."""
    names = labels_of(subjects, "subjects", count, ROWS)
    distinct = dict.fromkeys(names)
    junk, distractors = _declared(junk, "junk"), _declared(distractors, "distractors")
    for subject in sorted(junk & distractors):
        raise InputError(f"'{subject}' is under both 'junk' and 'distractors'. Keep one.")
    check_declared("junk", junk, distinct)
    check_declared("distractors", distractors, distinct)
    for subject in filter(names_nobody, distinct):
        if subject not in junk | distractors:
            typed = subject if subject[1:].isdigit() else repr(subject or None)
            raise InputError(
                f"the subject {typed} names nobody, and is the label of {names.count(subject):,} "
                f"of the rows, such as row {names.index(subject)}. Say what they are: "
                f"junk=[{typed}] leaves them out, and distractors=[{typed}] makes each a person of "
                "their own. If they are somebody, give another label."
            )
    columns = {"id": _ids(count), "subject": objects(names)}
    if not junk | distractors:
        return Listing(Samples(columns))
    is_junk, strangers = (Samples(columns).where("subject", each) for each in (junk, distractors))
    if is_junk.all():
        raise InputError("every row is junk.")
    if strangers.any():
        columns["subject"][strangers] = "distractor:" + columns["id"][strangers]
        columns["distractor"] = strangers
    return without(Listing(Samples(columns)), is_junk, "left_out_as_junk")


def with_searches(listing: Listing, count: int, probes: Any, cameras: Any) -> Listing:
    """Give listed rows their roles and any cameras. `count` is how many rows there were."""
    samples = Samples.of(listing.samples)
    rows = rows_of(samples)
    is_probe = probes_of(probes, count)[rows]
    if is_probe.all() or not is_probe.any():
        raise InputError("'probes' must mark some rows, and leave the others as the gallery.")
    columns = {**samples.columns, "role": objects(["gallery", "probe"])[is_probe.astype(int)]}
    if cameras is not None:
        columns["camera"] = objects(labels_of(cameras, "cameras", count, ROWS))[rows]
        for row in rows[(columns["camera"] == "") & ~samples.distractors][:1]:
            raise InputError(f"row {row} has no camera. Give it one, or leave out 'cameras'.")
    return replace(listing, samples=Samples(columns))


def listed_pairs(count: int, known: Listing | None, pairs: Any, mated: Any, folds: Any) -> Listing:
    """List some rows with their pairs.

    Args:
        count: How many rows there are.
        known: What `people` gave, if the subjects are known. Otherwise the rows that mated pairs
            connect count as one subject, as in a pair list's file.
        pairs: As `evaluate` takes it.
        mated: The same.
        folds: Each pair's fold. None or a number leaves them to the protocol.
    """
    pairs = pairs_of(pairs, count)
    mated = None if mated is None else mated_of(mated, len(pairs))
    if known is not None:
        listing, pairs = known, _among(Samples.of(known.samples), count, pairs)
        same = np.equal(*Samples.of(known.samples).codes("subject")[pairs].T)
        for pair in () if mated is None else np.flatnonzero(same != mated)[:1]:
            raise InputError(f"'mated' and 'subjects' disagree on pair {pair}. Correct one.")
        mated = same
    elif mated is None:
        raise InputError("say which pairs are mated, with 'mated' or with 'subjects'.")
    else:
        # With the last row among the links, every row gets a group.
        links = np.vstack([pairs[mated], [[count - 1] * 2]])
        groups = linked_groups(links[:, 0], links[:, 1], np.ones(len(links), bool))
        samples = Samples({"id": _ids(count), "subject": _ids(count)[groups]})
        listing = Listing(samples, subjects_are_inferred=True)
        same = np.equal(*groups[pairs].T)
    splits = [
        PairSplit((), pairs[some], labels=mated[some] if (same != mated).any() else None)
        for some in _folds(folds, len(pairs))
    ]
    return replace(listing, pair_splits=splits)


def without(listing: Listing, lost: Array, cause: str) -> Listing:
    """Leave out the samples in a mask, which a result then counts under the name `cause`."""
    if not lost.any():
        return listing
    samples = Samples.of(listing.samples)
    named = [f"row {row}" for row in rows_of(samples[lost])]
    return replace(listing, samples=samples[~lost], left_out={**listing.left_out, cause: named})


def rows_of(samples: Samples) -> Array:
    """Return the (samples,) numbers of the rows that these samples are."""
    return samples.column("id").astype(np.intp)


def is_a_number(folds: Any) -> bool:
    """Tell whether `folds` says how many to deal, and not which fold each pair is in."""
    return isinstance(folds, Integral)


@lru_cache(maxsize=1)
def _ids(count: int) -> Array:
    """A training loop asks for the same ones at each call."""
    return read_only(objects(map(str, range(count))))


def _declared(given: Any, name: str) -> set[str]:
    if given is None:
        return set()
    labels = given if isinstance(given, list | tuple | set) else as_array(given, name).flat
    return {label_text(label, name) for label in labels}


def _among(samples: Samples, count: int, pairs: Array) -> Array:
    """Return pairs of rows as positions among the samples."""
    places = np.full(count, -1)
    places[rows_of(samples)] = np.arange(len(samples))
    for pair, side in np.argwhere(places[pairs] < 0)[:1]:
        raise InputError(f"pair {pair} names the row {pairs[pair, side]}, which is junk.")
    return np.asarray(places[pairs])


def _folds(folds: Any, count: int) -> list[Array]:
    """Return the numbers of each fold's pairs, with fold 2 before fold 10."""
    if folds is None or is_a_number(folds):
        return [np.arange(count)]
    labels = np.array(labels_of(folds, "folds", count, "pairs, or be a whole number"))
    for pair in np.flatnonzero(labels == "")[:1]:
        raise InputError(f"pair {pair} has no fold.")
    return [np.flatnonzero(labels == name) for name in sorted(np.unique(labels), key=len)]
