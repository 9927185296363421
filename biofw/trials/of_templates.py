"""Trials between templates, as the engine holds them: among the samples that are their members."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from biofw.api import Array, InputError, Members, Trials
from biofw.api.trials import distinct_positions


@dataclass(frozen=True, eq=False)
class OfTemplates(Trials):
    """Trials whose sides are templates.

    Its positions are of members, so whatever reads, hashes or checks a test's samples sees those.
    No protocol, metric or result meets it: they have `templates`.

    Args:
        probes: The members of the probes.
        gallery: The members of the enrolled templates, in a search.
        references: The members of the references, in a list of pairs.
        templates: The trials, as positions among the templates.
        members: The positions of every template's members.
    """

    gallery: Array
    references: Array
    templates: Trials = field(kw_only=True)
    members: Members = field(kw_only=True)

    @classmethod
    def of(cls, templates: Trials, members: Members) -> "OfTemplates":
        """Take trials among templates, and the positions of every template's members."""
        others = templates.sides[1].ravel()
        references = others[:0] if len(templates.enrolled) else others
        return cls(
            probes=members_of(members, templates.probes),
            gallery=members_of(members, templates.enrolled),
            references=members_of(members, references),
            templates=templates,
            members=members,
        )

    @property
    def sides(self) -> tuple[Array, Array]:
        raise InputError("this takes trials of single samples, and these are of templates.")

    @property
    def enrolled(self) -> Array:
        return self.gallery

    @property
    def decisions(self) -> Array:
        """Each member of a pair or of a probe, in a row of its own."""
        return distinct_positions(self.probes, self.references)[:, None]

    def stored(self) -> dict[str, Array]:
        members = self.members
        own = {"members": members.items, "sizes": members.sizes, "media": members.media}
        quality = {} if members.quality is None else {"quality": members.quality}
        return self.templates.stored() | own | quality

    def renumbered(self, new: Callable[[Array], Array], /) -> Self:
        members = self.members.holding(new(self.members.items))
        return replace(super().renumbered(new), members=members)


def members_of(members: Members, templates: Array) -> Array:
    """Return the positions of some templates' members, once and in order."""
    wanted = np.zeros(len(members), bool)
    wanted[distinct_positions(templates)] = True
    return distinct_positions(members.items[wanted[members.templates]])


def in_order(members: Members) -> Members:
    """Order each template's members, which are integers, and number its media by them alone.

    The result does not depend on the order of a file's rows, nor on what it calls the media.
    """
    medium = members.groups
    lowest = np.full(len(medium), np.iinfo(np.int64).max)
    np.minimum.at(lowest, medium, members.items)
    order = np.lexsort((members.items, medium, lowest[medium], members.templates))
    numbers = np.cumsum(np.diff(medium[order], prepend=-1) != 0)
    ordered = members.of_items(order, members.sizes)
    return replace(ordered, media=numbers - numbers[members.starts][members.templates])
