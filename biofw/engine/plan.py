"""An experiment made ready for methods. A run, `train` and `preview` all start from one."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from biofw.api import Array, Protocol
from biofw.components.declarations import supplied_files, uses_of
from biofw.data.copies import originals
from biofw.data.decoders.blanks import each_alone, repeated_blanks
from biofw.data.decoders.decoding import pixels_of
from biofw.data.digests import content_ranks
from biofw.engine.cache.store import Cache, Disk, Memory
from biofw.engine.folds.counted_pairs import check_size, scores_counted_pairs
from biofw.engine.folds.fitting import FoldTask
from biofw.engine.folds.layout import Layout
from biofw.engine.folds.tiling import Keeping
from biofw.engine.folds.training_templates import TrainingTemplates
from biofw.engine.graph.chunks import CHUNK, Embeddings
from biofw.engine.graph.degradation import Degradation
from biofw.engine.graph.nodes import pictures_key
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.graph.sources import source_of
from biofw.engine.guards.crossing_copies import with_pictures_checked
from biofw.engine.guards.repeats import training_once_each
from biofw.engine.methods.modality import trains_on_templates
from biofw.engine.methods.named import NamedMethod
from biofw.evaluation.probing import reads_threshold
from biofw.results.experiment import Experiment
from biofw.results.member_experiment import MemberExperiment
from biofw.storage.hashing import key
from biofw.trials.rules import rule_of

SPOT_CHECKS = 0.04
"""The share of one fold's comparisons that a matcher may be asked for again, by the guards."""


class Plan:
    """An experiment with its protocol, and its samples laid out as methods meet them.

    Args:
        experiment: The samples and their folds.
        protocol: The protocol that cut the folds.
        seed: The seed of the methods.
        embeddings: The samples' rows in each file that a method names.
        ranks: What shuffles the samples, if not the experiment's own `content`.
        degradation: What is done to the probes.
    """

    def __init__(
        self,
        experiment: Experiment,
        protocol: Protocol,
        seed: int,
        embeddings: Mapping[Path, Embeddings] | None = None,
        ranks: Array | None = None,
        degradation: Degradation | None = None,
    ) -> None:
        self.experiment, self.protocol = experiment, protocol
        self._laid_out = partial(
            Layout, seed=seed, embeddings=embeddings, ranks=ranks, degradation=degradation
        )
        self.layout = self._laid_out(experiment)
        self._is_checked = False

    def tasks(
        self, method: NamedMethod, keeping: Keeping | None = None, scratch: Path | None = None
    ) -> list[FoldTask]:
        """Return a method's task for each fold.

        Args:
            method: The method.
            keeping: Whether a block's scores are kept whole or tallied. By default, whole.
            scratch: Where the templates of a large test may be put. By default, in memory.
        """
        built, layout = method.recipe.build(), self.layout
        uses, data_key = uses_of(built, self.protocol), layout.key(supplied_files(built))
        tasks = [
            FoldTask(
                method=method.recipe,
                uses=uses,
                chunks=layout.chunks,
                fold=fold,
                training=training,
                data_key=data_key,
                keeping=keeping,
                scratch=scratch,
                needs_threshold=self.protocol.needs_threshold,
            )
            for fold, training in layout.folds
        ]
        if trains_on_templates(built, self.experiment):
            tasks = [self._on_templates(task, number) for number, task in enumerate(tasks)]
        if scores_counted_pairs(built) and all(task.fold.test.compares for task in tasks):
            return self._sparing(tasks)
        return tasks

    def _on_templates(self, task: FoldTask, number: int) -> FoldTask:
        assert isinstance(self.experiment, MemberExperiment)
        templates = TrainingTemplates.of(self.experiment, self.layout, number)
        return replace(task, training=templates.training, training_templates=templates.members)

    def _sparing(self, tasks: Sequence[FoldTask]) -> list[FoldTask]:
        """Spare a matcher what does not count, a threshold that nothing reads, and most checks."""
        experiment, spared = self.experiment.compared, list[FoldTask]()
        folds = [fold.under(rule_of(self.protocol)) for fold in experiment.folds]
        needs_threshold = (
            self.protocol.needs_threshold
            and folds[0].train_pairs is not None
            and reads_threshold(self.protocol, experiment.samples, folds[0])
        )
        for task, fold in zip(tasks, folds, strict=True):
            check_size(fold.test)
            counted = np.array(fold.test.counted(experiment.samples))
            # What is wrong with its arithmetic shows in any one fold.
            checks = 0 if spared else max(int(SPOT_CHECKS * counted.sum()), 1)
            spared.append(
                replace(task, counted=counted, spot_checks=checks, needs_threshold=needs_threshold)
            )
        return spared

    def check_pictures(self, disk: Disk, has_test: bool = True) -> bool:
        """Take samples that decode alike out of the folds, and count the copies of pictures.

        It decodes each sample that the workers have not.

        Args:
            disk: The cache, which has the outlines of the pictures that were decoded.
            has_test: If not, as when a model learns from every sample, only repeats are taken out.

        Returns:
            Whether a fold or a sample has changed. If so, ask for the tasks again.
        """
        if self._is_checked or not source_of(self.layout.chunks[0]).has_captures:
            return False
        self._is_checked = True
        before, pipeline = self.experiment.folds, Pipeline(Cache(Memory(0), disk))
        content, groups, digests = (each[self.layout.position] for each in self._pictures(pipeline))
        if "file" in self.experiment.samples.columns:
            self.experiment = replace(self.experiment, decoded=digests.astype(str).tolist())
        blanks, known = repeated_blanks(self.experiment.samples, content), self.experiment.blanks
        content, groups = each_alone(content, blanks), each_alone(groups, blanks)
        if has_test:
            self.experiment = with_pictures_checked(self.experiment, self.protocol, content, groups)
        else:
            self.experiment = training_once_each(self.experiment, content)
        if blanks.any() and (known is None or (blanks != known).any()):  # Their files differ.
            self.experiment = replace(self.experiment, blanks=blanks)
            self.layout = self._laid_out(self.experiment)
            return True
        if all(map(operator.is_, before, self.experiment.folds)):
            return False
        self.layout.place(self.experiment.folds)
        return True

    def _pictures(self, pipeline: Pipeline) -> tuple[Array, Array, Array]:
        """Return integers that are equal for identical pictures, others for copies, and digests."""
        chunks = self.layout.originals

        def pixels(position: int) -> Array:
            chunk, row = chunks[position // CHUNK], int(position % CHUNK)
            return pixels_of(chunk.samples[row], chunk.digest(row))

        def compute() -> tuple[Array, Array, Array]:
            parts, outlines = zip(*map(pipeline.pictures, chunks), strict=True)
            content = content_ranks(digests := [digest for some in parts for digest in some])
            groups = originals(np.concatenate(outlines), content, pixels)
            return content, groups, np.array(digests, "S64").view(np.uint8)

        whole = key("copies", list(map(pictures_key, chunks)))
        content, groups, digests = pipeline.cache.fetch("check", whole, compute)
        return content, groups, digests.view("S64")
