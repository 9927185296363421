"""The table of species and the plots, which all the metrics of attacks share."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from biofw.api import Array, NoFigureError
from biofw.metrics import Attacks, Axis, Dots, Line, Lines, Measure, Table, Value, summarise
from biofw.metrics.attacks import OF_SPECIES
from biofw.trials import Scored

Measuring = Callable[[Scored], Measure]

_ALL = "all attacks"
POINTS = 400
"""How many thresholds of a curve are spread evenly over the scores, and towards each end."""


def species_table(name: str, measure: Measuring, folds: Sequence[Scored]) -> Table:
    """Return each species' size, its EER against the bona fide trials, and one metric's figure."""
    rows: list[list[str | int | Value | None]] = []
    doubts: dict[str, list[str]] = {}
    for species, figures in _by_species(measure, folds).items():
        named = (fold.attacks.by_species for fold in folds)
        own = [each for found in named if (each := found.get(species) or found.get(""))]
        eer = [each.against_mated.eer() for each in own]
        rows.append(
            [species, sum(len(each.scores) for each in own), *map(Value.of, (eer, figures))]
        )
        for column, summary in (("eer", summarise(eer)), (name, summarise(figures))):
            if not summary.interval and (evidence := summary.evidence()):
                doubts.setdefault(f"{column} of {{}}: {evidence.doubt}", []).append(species)
    notes = [
        f"No interval for {why.replace('{}', ', '.join(of), 1)}." for why, of in doubts.items()
    ]
    return Table("By species", ["species", "attacks", "eer", name], rows, notes, part_of="species")


def species_dots(name: str, measure: Measuring, folds: Sequence[Scored]) -> Dots:
    """Return one metric's figure for each species."""
    values = {species: Value.of(each) for species, each in _by_species(measure, folds).items()}
    axis = Axis(name, "plain" if next(iter(values.values())).unit == "plain" else "percent")
    return Dots(f"{name} for each species of attack, with its 95% interval.", axis, values)


def trade_off(folds: Sequence[Scored]) -> Lines:
    """Return the bona fide trials that it costs to hold attacks to each rate."""
    lines = [line for fold in folds for line in _lines(fold.attacks)]
    x, y = ("APCER", "BPCER") if folds[0].attacks.of_detector else ("IAPAR", "FNMR")
    caption = f"The lowest {y} at each rate of accepted attacks."
    return Lines(caption, Axis(x, scale="det"), Axis(y, scale="det"), lines)


def _by_species(measure: Measuring, folds: Sequence[Scored]) -> dict[str, list[Measure]]:
    found: dict[str, list[Measure]] = {}
    for whole in map(measure, folds):
        if whole.value is None:
            raise NoFigureError(str(whole.reason))
        for name, part in (whole.parts or {_ALL: whole}).items():
            found.setdefault(name.removeprefix(OF_SPECIES), []).append(part)
    return dict(sorted(found.items()))


def _lines(attacks: Attacks) -> Iterator[Line]:
    if attacks.against_mated.lacks_a_class or not len(attacks.against_mated.curve.mated):
        raise NoFigureError("it needs bona fide trials that have a score")
    curve = attacks.against_mated.curve
    ends = np.geomspace(1, len(curve.mated), POINTS).astype(int)
    even = np.linspace(0, len(curve.mated) - 1, POINTS).astype(int)
    thresholds = np.unique(curve.mated[np.r_[ends - 1, -ends, even]])[::-1]

    def accepted(scores: Array, count: int) -> Array:
        counts = len(scores) - np.searchsorted(np.sort(scores), thresholds)
        return np.asarray(np.append(0, counts) / count)

    rejected = 1 - accepted(curve.mated, curve.mated_count)
    yield Line(_ALL, accepted(attacks.scores, len(attacks.scores)), rejected)
    if len(species := attacks.by_species.values()) > 1:
        rates = [accepted(each.scores, len(each.scores)) for each in species]
        yield Line("worst species", np.max(rates, axis=0), rejected)
