"""Score one probe after another against a gallery that goes through the method once.

A probe is processed alone, so its scores never depend on which other probes are searched for.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from biofw.api import Array, Block, InputError, Method, Sample
from biofw.components.declarations import is_transductive, needs_of
from biofw.engine.cache.store import Cache, Memory
from biofw.engine.execution.threads import one_thread
from biofw.engine.folds.comparing import embed_test, score_test
from biofw.engine.folds.tiling import TILE, pieces
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.models.intake import Intake
from biofw.models.kept_templates import kept_pieces

Failures = dict[int, str]
"""Why each sample failed, by its position."""


class GallerySearch:
    """A fitted method with one gallery.

    Args:
        method: The method.
        intake: What it takes.
        gallery: The samples to search.
        cache: Whether their templates are kept between calls.
    """

    def __init__(
        self, method: Method, intake: Intake, gallery: Sequence[Sample], cache: bool
    ) -> None:
        self._method, self._intake, self._given, self._cache = method, intake, gallery, cache
        self._galleries: dict[tuple[int | None, ...], _Gallery] = {}
        self._usual = self._gallery_of(intake.settled(gallery))

    def scores(self, probe: Sample, strict: bool) -> tuple[Array, dict[str, str]]:
        """Return a probe's (gallery,) scores, and why each sample failed, by its id.

        Args:
            probe: The sample that searches.
            strict: Whether a probe that the model cannot take is an error, and not a failure.
        """
        gallery = self._usual
        try:
            (settled,) = self._intake.settled([probe])
            if settled.bits and self._intake.bits is None:
                # The model knows no depth for 16-bit files, so the probe has a say in it.
                settled, *samples = self._intake.settled([probe, *self._given])
                gallery = self._gallery_of(samples)
            if not (own := self._intake.misfits([settled], must_open=True)):
                gallery.check_shape(settled)
        except InputError as error:
            if strict:
                raise
            own = {0: str(error)}
        scores = np.full(len(self._given), np.nan)
        with one_thread():
            if not own:
                rows = gallery.rows_of([settled])
                gallery.fill(scores, rows)
                own = rows._pipeline.failed
            failures = {self._given[row].id: why for row, why in sorted(gallery.failures.items())}
        # Adding 0, since minus a distance of zero would be shown as -0.
        return scores + 0, {probe.id: own[0], **failures} if own else failures

    def _gallery_of(self, samples: list[Sample]) -> "_Gallery":
        """Return the gallery at the depths that its settled samples have."""
        if (depths := tuple(sample.bits for sample in samples)) not in self._galleries:
            kind = _ObservedGallery if is_transductive(self._method) else _EnrolledGallery
            self._galleries[depths] = kind(self._method, self._intake, samples, self._cache)
        return self._galleries[depths]


class _Gallery(ABC):
    """A gallery's settled samples, with whatever has been computed of them."""

    def __init__(self, method: Method, intake: Intake, samples: list[Sample], cache: bool) -> None:
        self._method, self._intake, self._samples, self._cache = method, intake, samples, cache
        self._memory = Cache(Memory(1e9))

    @abstractmethod
    def fill(self, scores: Array, probe: LazyRows) -> None:
        """Write one probe's scores into a (gallery,) array, where a comparison can be made."""

    @property
    @abstractmethod
    def failures(self) -> Failures:
        """Why each of its samples failed."""

    def rows_of(self, samples: Sequence[Sample]) -> LazyRows:
        """Return rows that share their work with the gallery's."""
        return LazyRows.in_memory(samples, tuple(sorted(needs_of(self._method))), self._memory)

    def check_shape(self, probe: Sample) -> None:
        """Refuse features of another shape than the gallery's."""
        if probe.features is None:
            return
        usable = (each for each in self._samples if not self._intake.misfits([each], False))
        enrolled = next(usable, probe)
        own, theirs = (np.asarray(sample.features).shape for sample in (probe, enrolled))
        if own != theirs:
            raise InputError(
                f"the features of '{probe.id}' have the shape {own}, and those of "
                f"'{enrolled.id}' {theirs}. All must have one shape."
            )

    def _misfits(self, positions: Array) -> Failures:
        """Return why those of some samples fail that do so before the method sees them."""
        found = self._intake.misfits([self._samples[each] for each in positions], must_open=False)
        return {int(positions[index]): reason for index, reason in found.items()}

    def _usable(self, positions: Array) -> tuple[LazyRows | None, Array]:
        """Return the rows of those that the method is given, and a mask of them."""
        fits = ~np.isin(positions, list(self._misfits(positions)))
        samples = [self._samples[position] for position in positions[fits]]
        return self.rows_of(samples) if samples else None, fits


class _EnrolledGallery(_Gallery):
    """A gallery whose templates are made once."""

    def fill(self, scores: Array, probe: LazyRows) -> None:
        template, (parts, firsts) = self._method.embed(probe), self._enrolled
        for positions, (templates, fits, _) in parts:
            columns = positions[fits]
            for tile in pieces(np.arange(len(columns)), TILE):
                scores[columns[tile]] = self._method.score_block(template, templates[tile])[0]
        scores[:] = scores[firsts]

    @cached_property
    def failures(self) -> Failures:
        parts, firsts = self._enrolled
        failed, given = Failures(), np.zeros(len(firsts), bool)
        for positions, (_, fits, reasons) in parts:
            given[positions] = fits
            failed |= {positions[fits][row]: reason for row, reason in reasons}
        by_method = {row: failed[first] for row, first in enumerate(firsts) if first in failed}
        # The other reasons name their files, so they are not kept.
        return by_method | self._misfits(np.flatnonzero(~given[firsts]))

    @cached_property
    def _enrolled(self) -> tuple[list[tuple[Array, Any]], Array]:
        """What `kept_pieces` returns. Samples that are held in memory are never written."""
        if all(sample.file for sample in self._samples):
            return kept_pieces(self._method, self._intake, self._samples, self._made, self._cache)
        every = np.arange(len(self._samples))
        return [(every, self._made(every))], every

    def _made(self, positions: Array) -> tuple[Any, Array, list[tuple[int, str]]]:
        """Return the templates of the usable ones, a mask of those, and which of them failed."""
        rows, fits = self._usable(positions)
        if rows is None:
            return None, fits, []
        return self._method.embed(rows), fits, list(rows._pipeline.failed.items())


class _ObservedGallery(_Gallery):
    """The gallery of a transductive method, whose templates depend on the probe."""

    def fill(self, scores: Array, probe: LazyRows) -> None:
        rows, fits = self._rows
        if rows is not None:
            test, order = Block(np.array([0]), 1 + np.arange(len(rows))), np.array([0])
            try:
                templates = embed_test(self._method, probe.joined(rows), test, order)
            except InputError:
                if probe._pipeline.failed:
                    return  # Without the probe, there may be too little left to observe.
                raise
            scores[fits] = score_test(self._method, templates, test, order)[0]

    @property
    def failures(self) -> Failures:
        rows, fits = self._rows
        positions, failed = np.flatnonzero(fits), {} if rows is None else rows._pipeline.failed
        by_method = {int(positions[row]): reason for row, reason in failed.items()}
        return by_method | self._misfits(np.flatnonzero(~fits))

    @cached_property
    def _rows(self) -> tuple[LazyRows | None, Array]:
        return self._usable(np.arange(len(self._samples)))
