"""An experiment on templates, which the engine runs as one on their members.

A protocol cuts templates into folds as it would samples. From there until the scores are made, the
samples are the members: they are what is read, hashed, checked for leaks and trained on. The result
is again of the templates, so figures, exports and boards need know nothing of members.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, Array, Fold, InputError, Members, Trials
from biofw.data.findings import DataFinding
from biofw.data.templates import modalities_held
from biofw.numerics.samples import Samples
from biofw.results.experiment import Experiment
from biofw.results.fingerprint import Canonical
from biofw.trials.of_templates import OfTemplates, members_of


@dataclass(frozen=True, eq=False)
class MemberExperiment(Experiment):
    """The members of an experiment's templates, with folds whose tests are `OfTemplates`.

    Args:
        templates: The experiment as the protocol cut it, whose samples are the templates.
        members: The positions here of each template's members.
    """

    templates: Experiment = field(kw_only=True)
    members: Members = field(kw_only=True)

    @classmethod
    def of(cls, templates: Experiment, members: Members) -> Experiment:
        """Take an experiment on templates, and the samples that are their members."""
        _check_folds(templates.folds)
        rows = Samples.of(members.items)
        seen: dict[str, int] = {}
        firsts = np.array(list(map(seen.setdefault, rows.column("id").tolist(), range(len(rows)))))
        is_first = firsts == np.arange(len(rows))
        subjects = templates.samples.column("subject")[members.templates]
        if not templates.subjects_are_inferred:
            for row in np.flatnonzero(subjects != subjects[firsts])[:1]:
                raise InputError(
                    f"'{rows.column('id')[row]}' is in templates of two subjects, "
                    f"'{subjects[firsts[row]]}' and '{subjects[row]}'. Give each an id of its own."
                )
        samples = Samples({**rows.columns, "subject": subjects}, rows.conditions)[is_first]
        incomplete = {
            f"templates_without_{name}": DataFinding.of(
                templates.samples.column("id")[~has].tolist()
            )
            for name, has in modalities_held(members).items()
        }
        members = members.holding((np.cumsum(is_first) - 1)[firsts])
        folds = [
            Fold(members_of(members, fold.train), OfTemplates.of(fold.test, members))
            for fold in templates.folds
        ]
        common = {each.name: getattr(templates, each.name) for each in fields(Experiment)}
        common.update(samples=samples, folds=folds, templates=templates, members=members)
        whole = cls(**common)
        return whole.noting({"samples_in_the_templates": _in_words(whole), **incomplete})

    @property
    def tests(self) -> list[Trials]:
        """Each fold's trials, among the templates."""
        return [fold.test.templates for fold in self.folds if isinstance(fold.test, OfTemplates)]

    def with_tests(self, tests: Sequence[Trials]) -> list[Fold]:
        """Return its folds with other trials among the templates."""
        return [
            replace(fold, test=OfTemplates.of(test, self.members))
            for fold, test in zip(self.folds, tests, strict=True)
        ]

    @cached_property
    def compared(self) -> Experiment:
        cut = self.templates.folds
        return replace(
            self.templates,
            folds=[replace(fold, test=test) for fold, test in zip(cut, self.tests, strict=True)],
            as_cut=cut if self.as_cut else None,
            findings=self.findings,
            digests=self.digests and self._of_content(self.digests),
            decoded=self.decoded and self._of_content(self.decoded),
            member_digests=self._of_templates(self._plain_ids),
        )

    @cached_property
    def companions(self) -> Array:
        lowest = np.minimum.reduceat(self.content[self.members.items], self.members.starts)
        companions = np.full(len(self.samples), len(self.samples))
        np.minimum.at(companions, self.members.items, lowest[self.members.templates])
        return companions

    @cached_property
    def by_pixels(self) -> Canonical | None:
        return self.compared.by_pixels

    @cached_property
    def by_bytes(self) -> Canonical | None:
        return self.compared.by_bytes

    @cached_property
    def by_ids(self) -> Canonical:
        return self.compared.by_ids

    def _of_content(self, digests: Sequence[str]) -> list[str]:
        """Hash all that methods may read of each template. Ids alone do not vouch for that."""
        for name in sorted(set(IMAGE_ANNOTATIONS) & set(self.rules["grants"])):
            values = self.samples.column(name).tolist()
            digests = [
                digest if value is None else digest + np.asarray(value, "<f8").tobytes().hex()
                for digest, value in zip(digests, values, strict=True)
            ]
        if (quality := self.members.quality) is None:
            return self._of_templates(digests)
        entries = zip(self.members.items.tolist(), quality.tolist(), strict=True)
        texts = [f"{digests[member]} {number!r}" for member, number in entries]
        return _hashed(self.members.holding(texts))

    def _of_templates(self, identities: Sequence[str]) -> list[str]:
        return _hashed(self.members.holding([identities[i] for i in self.members.items.tolist()]))


def _hashed(members: Members) -> list[str]:
    """Return a digest of each template, whose items are texts, in whatever order they come."""
    order = np.argsort(members.groups, kind="stable")
    texts = [members.items[index] for index in order.tolist()]
    starts = np.flatnonzero(np.diff(members.groups[order], prepend=-1))
    joined = ["\0".join(sorted(texts[a:b])) for a, b in pairwise([*starts.tolist(), len(texts)])]
    firsts = [*np.searchsorted(starts, members.starts).tolist(), len(joined)]
    wholes = ("\0\0".join(sorted(joined[a:b])) for a, b in pairwise(firsts))
    return [hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest() for text in wholes]


def _check_folds(folds: Sequence[Fold]) -> None:
    if not all(fold.test.compares for fold in folds):
        raise InputError("landmarks are located in single pictures, so leave out 'templates'.")


def _in_words(experiment: MemberExperiment) -> DataFinding:
    members, ids = experiment.members, experiment.samples.column("id")
    example = f"{ids[members.items[0]]} in template {experiment.templates.samples.column('id')[0]}"
    return DataFinding(len(ids), example)
