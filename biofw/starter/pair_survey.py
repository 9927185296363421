"""What `biofw init` finds in a pair list. The list is the test, so no sample is left out of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from biofw.api import InputError, Listing, Pairs
from biofw.data.pair_lists import PairList, read_pair_list
from biofw.engine.loading import each_capture_once
from biofw.messages import counted, some
from biofw.numerics.samples import Samples
from biofw.progress import Bars
from biofw.starter.facts import Facts
from biofw.starter.findings import SHOWN
from biofw.starter.survey import embedded, failed_embeddings, survey
from biofw.starter.user_data import UserData

FEWEST_FALSE_MATCHES = 10
"""A target rate below 1% is written only where it allows so many false matches in a fold."""


@dataclass(frozen=True)
class PairSurvey:
    """What reading a pair list and its samples has shown.

    Attributes:
        source: The data, with the folder of the pictures if they were found beside the list.
        data: The samples, with the shapes of their pictures if baselines can run on them.
        findings: The counts, as JSON values.
    """

    source: UserData
    data: Facts
    findings: dict[str, Any]

    @property
    def targets(self) -> list[float]:
        """The false match rates that a fold's non-mated pairs can measure."""
        count = self.findings["non_mated"] / self.findings["folds"]
        lower = (power for power in range(3, 9) if count >= FEWEST_FALSE_MATCHES * 10**power)
        return [float(f"1e-{power}") for power in (2, *lower)]

    def in_words(self) -> Iterator[str]:
        """Yield the sentences that tell of the findings, with the summary first."""
        found = self.findings
        of = f"{counted(found['templates'], 'template')} of " if "templates" in found else ""
        yield (
            f"Found {found['mated']:,} mated and {counted(found['non_mated'], 'non-mated pair')} "
            f"of {of}{counted(found['samples'], 'sample')}, in {counted(found['folds'], 'fold')}."
        )
        yield f"The list was read as {found['layout']}."
        if found["subjects"] is None:
            groups = counted(found["groups"], "group")
            yield f"With no subjects, intervals go over the {groups} that mated pairs connect."
        if found["folds"] == 1:
            yield "One fold has no accuracy, whose threshold comes from the others: see --folds."
        if count := found["self_pairs"]:
            example = found["first_self_pair"]
            yield f"Pairs of a sample with itself, left out: {count:,}. The first is {example}."
        if names := found["failed_embeddings"]:
            yield f"Embeddings that are zero or not finite, which stay in: {some(names, SHOWN)}."


def survey_pairs(source: UserData, folds: int | None, jobs: int | None, bars: Bars) -> PairSurvey:
    """Read a list, and check that the embeddings, or else the pictures, have all of its samples.

    Args:
        source: The data, which has `trials`.
        folds: How many folds the user has asked for.
        jobs: How many processes decode pictures.
        bars: Where to show progress.
    """
    assert source.trials
    with bars.waiting("Reading the list"):
        listed = read_pair_list(source.trials)
        beside = source.trials.parent
        if not (source.path or source.images) and (beside / listed.ids[0]).is_file():
            source = replace(source, images=beside)
        source = source.for_list(listed.ids)
        sides = source.listing()
    listing = replace(sides, samples=each_capture_once(sides), members=None)
    samples = Samples.of(listing.samples)
    with bars.waiting("Reading samples"):
        tables = [Samples.of(embedded(listing, file).samples) for file in source.supplied]
        failed = [name for table in tables for name in failed_embeddings(table)]
    has_baselines = not source.features and samples.having("file").any()
    facts = _facts(listing, jobs, bars) if has_baselines else Facts(samples, {})
    found = _counts(listed, sides) | {"failed_embeddings": list(dict.fromkeys(failed))}
    if sides.members:
        found |= {"templates": found["samples"], "samples": len(samples)}
    found["folds"] = folds or len(listing.pair_splits)
    return PairSurvey(source, facts, found)


def _facts(listing: Listing, jobs: int | None, bars: Bars) -> Facts:
    """Read every sample. All of them must be readable."""
    found = survey(listing, lambda kept, copy: True, jobs, bars)
    for name, why in found.unreadable.items():
        assert listing.places
        count = f"{len(found.unreadable):,} of the {len(listing.samples):,}"
        raise InputError(
            f"{listing.places(name)}: the sample {name!r} cannot be read: {why}. That holds for "
            f"{count}. Say where the paths start with --samples, or mend the files."
        )
    return Facts(found.samples, found.shapes, found.rates)


def _counts(listed: PairList, listing: Listing) -> dict[str, Any]:
    names, subjects = Samples.of(listing.samples).coded("subject")
    tests = (Pairs(*split.test.T, labels=split.labels) for split in listing.pair_splits)
    mated = sum(int(test.mated(subjects).sum()) for test in tests)
    selves = np.flatnonzero(np.equal(*listed.pairs.T))
    named = (f"{listed.ids[listed.pairs[row, 0]]} ({listed.where(int(row))})" for row in selves)
    return {
        "layout": listed.layout,
        "samples": len(subjects),
        "subjects": None if listing.subjects_are_inferred else len(names),
        "groups": len(names),
        "mated": mated,
        "non_mated": len(listed.pairs) - mated,
        "self_pairs": len(selves),
        "first_self_pair": next(named, None),
    }
