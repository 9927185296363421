"""Find the work that no fold affects, so that the workers can do it once, ahead of the folds.

This is only a head start: a fold computes for itself whatever it finds missing, and it is there
that a plugin's error is reported. Only a crash or a hang is charged to the methods from here.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from biofw.api import Comparator, InputError, Method
from biofw.components.declarations import kernels_of
from biofw.components.recipe import Recipe, children
from biofw.data.unreadable import UnreadableFileError
from biofw.engine.cache.store import Disk
from biofw.engine.folds.fitting import FoldTask
from biofw.engine.folds.layout import Layout
from biofw.engine.graph.chunks import Chunk
from biofw.engine.graph.nodes import Node, Snapshot, pictures_key, tile_key, values_key
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.graph.sources import source_of
from biofw.engine.methods.chain import Chain
from biofw.storage.hashing import Key, key


@dataclass(frozen=True, eq=False)
class FeatureTask:
    """Decode one chunk once, for every method's fixed stages."""

    chunk: Chunk
    nodes: Sequence[Node]

    @property
    def pieces(self) -> list[Key]:
        """The pieces of work that it does a part of, by which a crash is traced to methods."""
        return [node.key for node in self.nodes]

    def __call__(self, pipeline: Pipeline) -> None:
        if source_of(self.chunk).has_captures:
            pipeline.pictures(self.chunk)
        for node in self.nodes:
            try:
                pipeline.values(node, self.chunk)
            except UnreadableFileError:
                raise
            except InputError:
                continue


@dataclass(frozen=True, eq=False)
class GramTask:
    """Compute a kernel's tiles between one chunk and some others, at one node."""

    kernel: Snapshot
    node: Node
    chunk: Chunk
    others: Sequence[Chunk]

    @property
    def pieces(self) -> list[Key]:
        """As in `FeatureTask`."""
        return [key(self.kernel.key, self.node.key)]

    def __call__(self, pipeline: Pipeline) -> None:
        with suppress(InputError):
            for other in self.others:
                pipeline.tile(self.kernel, (self.node, self.chunk), (self.node, other))


Wanted = tuple[Key, str | None]
"""A piece of work, and the modality whose samples need it. None stands for all samples."""


@dataclass
class SharedWork:
    """The features and the Gram tiles that some methods need in every fold."""

    layout: Layout
    disk: Disk
    nodes: dict[Wanted, Node] = field(default_factory=dict)
    grams: dict[Wanted, tuple[Snapshot, Node]] = field(default_factory=dict)
    users: dict[Key, set[Recipe]] = field(default_factory=lambda: defaultdict(set))
    """The methods that need each piece of work."""

    def add(self, tasks: Iterable[FoldTask]) -> None:
        """Note the work of more methods, given any one fold's task of each."""
        for task in tasks:
            own = SharedWork(self.layout, self.disk)
            root = Node.root(source_of(self.layout.chunks[0]), task.uses.annotations)
            with suppress(InputError):
                own._follow(task.method.build(), root)
            self.nodes |= own.nodes
            self.grams |= own.grams
            for piece, _ in [*own.nodes, *own.grams]:
                self.users[piece].add(task.method)

    def feature_tasks(self, apart: bool = False) -> list[FeatureTask]:
        """Return a task for each chunk. Tasks `apart` are slower, and show which piece is lost."""
        tasks = []
        for chunk in self.layout.chunks:
            nodes = [
                node
                for (_, modality), node in self.nodes.items()
                if _has(chunk, modality) and not self.disk.has(values_key(node, chunk))
            ]
            unchecked = source_of(chunk).has_captures and not self.disk.has(pictures_key(chunk))
            if apart:
                tasks += [FeatureTask(chunk, [])] if unchecked else []
                tasks += [FeatureTask(chunk, [node]) for node in nodes]
            elif nodes or unchecked:
                tasks.append(FeatureTask(chunk, nodes))
        return tasks

    def gram_tasks(self) -> list[GramTask]:
        """Return the missing tiles between the training samples and all others, longest first."""
        tasks = []
        for (_, modality), (kernel, node) in self.grams.items():
            chunks = [
                numbered
                for numbered in enumerate(self.layout.chunks)
                if _has(numbered[1], modality)
            ]
            for own_number, chunk in chunks:
                others = [
                    other
                    for number, other in chunks
                    if number <= own_number
                    and {own_number, number} & self.layout.training_chunks
                    and not self.disk.has(tile_key(kernel, (node, chunk), (node, other)))
                ]
                tasks += [GramTask(kernel, node, chunk, others)] if others else []
        return sorted(tasks, key=lambda task: -len(task.others))

    def _follow(self, chain: Method, node: Node, modality: str | None = None) -> None:
        """Walk a method from a node, for as long as no stage learns, and note its work."""
        if not isinstance(chain, Chain):
            for candidate in children(chain):
                if isinstance(candidate, Method):
                    self._follow(candidate, node, modality)
            return
        for end, its_modality in self._ends(chain, node, modality):
            if chain.comparator is not None:
                self._follow_comparator(chain.comparator, end, its_modality)

    def _follow_comparator(self, comparator: Comparator, node: Node, modality: str | None) -> None:
        """Note the work of its nested methods, and the Gram tiles that its fit will ask for."""
        for child in children(comparator):
            if isinstance(child, Method):
                self._follow(child, node, modality)
        for kernel, own in kernels_of(comparator) if comparator.learns else ():
            meets_these_rows = None in (own, modality) or own == modality
            if not node.refusal(kernel.takes, False) and meets_these_rows and not kernel.learns:
                snapshot = Snapshot.of(kernel)
                self.grams[key(snapshot.key, node.key), own or modality] = snapshot, node

    def _ends(
        self, chain: Chain, node: Node, modality: str | None
    ) -> Iterator[tuple[Node, str | None]]:
        """Keep the fixed stages, and yield what reaches the comparator through no fitted one."""
        for stage in chain.stages:
            if stage.learns:
                self._keep(node, modality)
                return
            node = node.then(stage)
        for name, branch in chain.modalities.items():
            assert isinstance(branch, Chain)
            yield from self._ends(branch, node, name)
        if not chain.modalities:
            self._keep(node, modality)
            yield node, modality

    def _keep(self, node: Node, modality: str | None) -> None:
        if node.stage is not None:
            self.nodes[node.key, modality] = node


def _has(chunk: Chunk, modality: str | None) -> bool:
    return modality is None or any(sample.modality == modality for sample in chunk.samples)
