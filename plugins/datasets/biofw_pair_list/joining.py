"""Find a list's ids among the files of a folder, or among the samples of another dataset."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from biofw.api import Array, InputError, Listing
from biofw.data import Coded
from biofw.data.finding import find_samples
from biofw.data.ids import matched
from biofw.data.pair_lists import PairList
from biofw.data.templates import are_templates
from biofw.numerics.samples import Samples, objects


def files_of(listed: PairList, images: Path) -> Array:
    """Return each id's file, which may have another extension or lie in one more folder.

    A file that is absent is an error only for a method that reads it.
    """
    files = objects(images / name for name in listed.ids)
    if not all(map(Path.is_file, files)):
        found = find_samples(images)[0]
        rows = matched(listed.ids, [each.name for each in found], str(images))
        files[rows >= 0] = objects(found[row].file for row in rows[rows >= 0])
    return files


def samples_of(listed: PairList, listing: Listing) -> Listing:
    """Return a dataset's listing with only the list's samples, in the order of the list's ids."""
    every = Samples.of(listing.samples)
    _refuse_templates(listed, every)
    ids = every.column("id").tolist()
    rows = matched(listed.ids, ids, "the samples")
    if (absent := rows < 0).any():
        row, side = np.argwhere(absent[listed.pairs])[0]
        name = listed.ids[listed.pairs[row, side]]
        cause = next((cause for cause, lost in listing.left_out.items() if name in lost), None)
        why = f"It was {cause.replace('_', ' ')}." if cause else f"Theirs look like {ids[0]!r}."
        more = f", nor {absent.sum() - 1:,} more of the list's" * bool(absent.sum() > 1)
        kind = "template" if listing.members else "sample"
        raise InputError(
            f"{listed.where(row)}: no {kind} has the id {name[:120]!r}{more}. {why} Add it to the "
            "manifest, or correct the list."
        )
    samples = every[rows]
    names, codes = samples.coded("subject")
    listed.check_labels(Coded(codes, names), "the manifest")
    doubts = {name: listing.doubts[name] for name in listing.doubts.keys() & set(names)}
    members = listing.members and listing.members[rows]
    return replace(listing, samples=samples, members=members, doubts=dict(sorted(doubts.items())))


def _refuse_templates(listed: PairList, samples: Samples) -> None:
    """Refuse a list that names templates, since samples may happen to have the same names."""
    if are_templates(listed.ids, samples):
        raise InputError(
            f"{listed.where(0)}: the list names values of the manifest's column 'template'. Set "
            "'templates: true' for the manifest. If the list does name samples, rename that column."
        )
