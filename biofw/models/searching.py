"""Score one probe after another against a gallery that goes through the method once.

A probe is processed alone, so its scores never depend on which other probes are searched for.
"""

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
from biofw.models.kept_templates import kept_templates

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
        self._intake, self._given = intake, gallery
        self._gallery = _Gallery(method, intake, intake.settled(gallery), cache)

    def scores(self, probe: Sample) -> tuple[Array, dict[str, str]]:
        """Return a probe's (gallery,) scores, and why each sample failed, by its id.

        Raises:
            UnreadableImageError: If the probe cannot be read.
        """
        gallery, (settled,) = self._gallery, self._intake.settled([probe])
        if settled.bits and self._intake.bits is None:
            # The model knows no depth for 16-bit files, so the probe has a say in the gallery's.
            settled, *samples = self._intake.settled([probe, *self._given])
            gallery = gallery.at_the_depth_of(samples)
        scores, failures = gallery.scores(settled)
        samples = [probe, *self._given]
        # Adding 0, since minus a distance of zero would be shown as -0.
        return scores + 0, {samples[row].id: failures[row] for row in sorted(failures)}


class _Gallery:
    """A gallery's settled samples, with whatever has been computed of them."""

    def __init__(self, method: Method, intake: Intake, samples: list[Sample], cache: bool) -> None:
        self._method, self._intake, self._samples, self._cache = method, intake, samples, cache
        self._memory = Cache(Memory(1e9))

    def at_the_depth_of(self, samples: list[Sample]) -> "_Gallery":
        """Return the gallery of the same files, which may be read at another depth."""
        if [sample.bits for sample in samples] == [sample.bits for sample in self._samples]:
            return self
        return _Gallery(self._method, self._intake, samples, self._cache)

    def scores(self, probe: Sample) -> tuple[Array, Failures]:
        """Return the (gallery,) scores, and the failures, among which the probe comes first."""
        scores = np.full(len(self._samples), np.nan)
        own = self._intake.misfits([probe], must_open=True)
        search = self._observing if is_transductive(self._method) else self._by_templates
        rows = None if own else self._rows([probe])
        with one_thread():
            failures = search(probe, rows, scores)
        own = own if rows is None else rows._pipeline.failed
        return scores, own | {position + 1: reason for position, reason in failures.items()}

    def _by_templates(self, probe: Sample, rows: LazyRows | None, scores: Array) -> Failures:
        """Fill in the scores from templates that are made once. Return the gallery's failures."""
        templates, kept, failures = self._enrolled
        if rows is not None and len(kept):
            _require_one_shape(probe, self._samples[kept[0]])
            template = self._method.embed(rows)
            for tile in pieces(np.arange(len(kept)), TILE):
                scores[kept[tile]] = self._method.score_block(template, templates[tile])[0]
        return dict(failures)

    def _observing(self, probe: Sample, rows: LazyRows | None, scores: Array) -> Failures:
        """Do the same for a method whose templates depend on the probe that it has observed."""
        gallery, kept, _ = self._usable
        if rows is not None and gallery is not None:
            _require_one_shape(probe, self._samples[kept[0]])
            test, order = Block(np.array([0]), 1 + np.arange(len(kept))), np.array([0])
            templates = embed_test(self._method, rows.joined(gallery), test, order)
            scores[kept] = score_test(self._method, templates, test, order)[0]
            return self._failures()
        return self._usable[2]

    @cached_property
    def _usable(self) -> tuple[LazyRows | None, Array, Failures]:
        """The rows that the method is given, their positions, and why the rest are left out."""
        misfits = self._intake.misfits(self._samples, must_open=False)
        kept = np.setdiff1d(np.arange(len(self._samples)), list(misfits)).astype(int)
        rows = self._rows([self._samples[position] for position in kept]) if len(kept) else None
        return rows, kept, misfits

    @cached_property
    def _enrolled(self) -> Any:
        """The templates, their positions, and each failure as a position and a reason."""

        def make() -> Any:
            rows, kept, _ = self._usable
            templates = None if rows is None else self._method.embed(rows)
            return templates, kept, list(self._failures().items())

        return kept_templates(self._method, self._intake, self._samples, make, self._cache)

    def _failures(self) -> Failures:
        rows, kept, misfits = self._usable
        failed = {} if rows is None else rows._pipeline.failed
        return misfits | {int(kept[row]): reason for row, reason in failed.items()}

    def _rows(self, samples: Sequence[Sample]) -> LazyRows:
        return LazyRows.in_memory(samples, tuple(sorted(needs_of(self._method))), self._memory)


def _require_one_shape(probe: Sample, enrolled: Sample) -> None:
    shapes = [np.shape(sample.features) for sample in (probe, enrolled)]  # type: ignore[arg-type]
    if shapes[0] != shapes[1]:
        raise InputError(
            f"the features of '{probe.id}' have the shape {shapes[0]}, and those of "
            f"'{enrolled.id}' {shapes[1]}. All must have one shape."
        )
