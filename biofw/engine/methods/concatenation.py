"""Several descriptors as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, Descriptor, Failure, Image, Training
from biofw.components.calls import applied, blaming
from biofw.engine.graph.pipeline import BATCH
from biofw.engine.guards.shared_state import state_kept_in_place
from biofw.engine.methods.training_labels import granted_to


@dataclass
class Concatenation(Descriptor):
    """Each part's features, flattened and joined. A sample fails if it fails in any part."""

    parts: Sequence[Descriptor]

    def __post_init__(self) -> None:
        sizes = [part.max_batch for part in self.parts if part.max_batch]
        # Enough for the part that takes the most. Each is then given batches of its own size.
        self.max_batch = max(*sizes, BATCH) if sizes else None

    def apply(self, images: Sequence[Image]) -> list[Array | Failure]:
        joined: list[Array | Failure] = []
        for outputs in zip(*(applied(part, images) for part in self.parts), strict=True):
            failure = next((output for output in outputs if isinstance(output, Failure)), None)
            joined.append(failure or np.concatenate([output.ravel() for output in outputs]))
        return joined

    @property
    def learns(self) -> bool:
        return any(part.learns for part in self.parts)

    def fit(self, images: Sequence[Image], training: Training) -> None:
        for position, part in enumerate(self.parts):
            if part.learns:
                with blaming(part), state_kept_in_place(part, rebuilt=True):
                    part.fit(images, granted_to(training, part).reseeded(f"part {position}"))
