"""The settings that every search of a gallery has."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from biofw import api
from biofw.data.selection import Selector
from biofw.metrics import rank_names
from biofw.trials import Scored
from biofw_identification.selection import Seed

MAX_TRIALS = 1000


@dataclass
class Search(api.Protocol):
    """A protocol in which probes search a gallery.

    Args:
        gallery: Which samples are enrolled, by label, as in {image: [1, 2]} or {camera: b}.
        probes: Which samples search the gallery, by label.
        train: Which samples methods may learn from, by label.
        test_subjects: How many subjects to draw for each trial's test. The others are for training.
        trials: How many times to draw them.
        seed: The seed of the draws.
        ranks: The ranks at which to give the identification rate.
        supervision: The training labels that methods get: none or identities.
        grants: The annotations that methods may read.
        permits: What else a method may use and still be ranked: transduction, outside-data.
    """

    gallery: Selector | None = None
    probes: Selector | None = None
    train: Selector | None = None
    test_subjects: Annotated[int, Field(ge=2)] | None = None
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] = 1
    seed: Seed = 0
    ranks: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1, 5, 10)
    supervision: Literal["none", "identities"] = "identities"
    grants: tuple[api.Annotation, ...] = ("box", "landmarks", "training-landmarks")
    permits: tuple[Literal["transduction", "outside-data"], ...] = ()

    def __post_init__(self) -> None:
        if self.trials > 1 and not self.is_drawn:
            raise api.InputError("several 'trials' need 'test_subjects', or they would be alike.")

    @property
    def is_drawn(self) -> bool:
        """Whether anything is left to chance, so that two trials can differ."""
        return self.test_subjects is not None

    @property
    def metrics(self) -> list[str]:
        return rank_names(self.ranks)

    def counts_of(self, scored: Scored) -> dict[str, int]:
        return {"probes_without_a_mate": scored.searches.without_a_mate}

    def figure_rules(self, test: api.Trials) -> api.FigureRules:
        return replace(super().figure_rules(test), ranks=self.ranks, fpir=())
