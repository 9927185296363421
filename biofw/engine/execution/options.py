"""Where a run's tasks are to be done, and the executor that does them there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from biofw.api import InputError
from biofw.components.recipe import Recipe
from biofw.engine.cache.store import WORKER_MEMORY, Disk
from biofw.engine.execution.budget import Budget
from biofw.engine.execution.dask_cluster import Cluster
from biofw.engine.execution.devices import seats_for
from biofw.engine.execution.requirements import Requirements
from biofw.engine.execution.workers import Executor, Setup, cores, local_executor
from biofw.engine.folds.layout import Layout


@dataclass(frozen=True)
class WorkerOptions:
    """The arguments of `biofw.run` that have these names."""

    jobs: int | None = None
    timeout: float | None = None
    isolate: bool = False
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}.")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"the timeout must be more than 0 seconds, not {self.timeout:g}.")
        if self.on_cluster and self.jobs is not None:
            raise InputError(
                "give jobs or a scheduler, not both: a run uses all of a cluster's workers."
            )

    @property
    def on_cluster(self) -> bool:
        """Whether the work goes to a Dask scheduler."""
        return self.scheduler is not None

    @property
    def threads(self) -> int:
        """How many cores the folds of a run may share among their threads."""
        return 1 if self.on_cluster else self.jobs or cores()

    def executor(
        self, methods: Sequence[Recipe], layouts: Sequence[Layout], budget: Budget, disk: Disk
    ) -> Executor:
        """Return the workers for some methods: a cluster's, or as many as this machine holds."""
        if self.on_cluster:
            chunks = [chunk for layout in layouts for chunk in layout.chunks]
            requirements = Requirements.of(methods, chunks, disk)
            return Cluster(Setup(disk, WORKER_MEMORY, self.timeout), self.scheduler, requirements)
        built = [recipe.build() for recipe in methods]
        samples = max(layout.largest_training_set for layout in layouts)
        seats = seats_for(built, self.threads)
        count, at_hand = budget.workers(seats.workers, built, samples)
        isolated = self.isolate or self.jobs != 1
        learns = any(method.learns for method in built)
        return local_executor(
            Setup(disk, at_hand, self.timeout, learns), count, isolated, seats.gpus
        )
