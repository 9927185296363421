"""A score file's rows as metrics read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from biofw.api import Array, FigureRules, NoFigureError
from biofw.metrics import Attacks, Rankings, ScoredPairs, Subjects
from biofw.metrics.attacks import accepted_if_failed
from biofw.metrics.groups import Groups, ListedGroups, group_codes
from biofw.metrics.rankings import WholeRankings
from biofw.metrics.targets import ListedErrors, lacking
from biofw.scores.searches import grid_of, without_failures
from biofw.scores.table import ScoreTable
from biofw.trials.qualities import as_qualities, lowest
from biofw.trials.scored import Scored, part_name

_NO_SEARCHES = "it needs named probes, each compared with every enrolled subject"


@dataclass(frozen=True, eq=False)
class ScoredTable(Scored):
    """Some rows of a score file, such as one fold's.

    Args:
        table: The rows. Higher scores are more alike.
        rules: How figures are read from them.
        given_threshold: The user's threshold, which overrides one that the rows record.
        drop_failures: Whether to leave out the comparisons that failed.
        sign: -1 if the scores are the file's distances, negated.
        group_names: The groups of each condition that describes people.
    """

    table: ScoreTable
    rules: FigureRules
    given_threshold: float | None = None
    drop_failures: bool = False
    sign: int = 1
    group_names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def take(self, rows: Array) -> "ScoredTable":
        """Keep the rows that a mask selects, without the attacks on a verifier."""
        return replace(self, table=replace(self.table.take(rows), attacks=None))

    @cached_property
    def threshold(self) -> float | None:  # type: ignore[override]
        recorded = self.table.thresholds
        if self.given_threshold is None and recorded is not None and len(np.unique(recorded)) == 1:
            return float(recorded[0])
        return self.given_threshold

    @property
    def open_set(self) -> ListedErrors:
        if not self.searches.without_a_mate:
            raise NoFigureError(lacking(mated=False, searches=True))
        return self.searches.open_set

    @cached_property
    def parts(self) -> Mapping[str, Scored] | None:
        if not self.table.modalities:
            return None
        probes, references = self.table.modalities["probe"], self.table.modalities["reference"]
        plain = replace(self, table=replace(self.table, modalities={}))
        codes, parts = probes.codes * len(references.names) + references.codes, {}
        for code in np.unique(codes):
            row = int(np.argmax(rows := codes == code))
            parts[part_name(probes.text(row), references.text(row))] = plain.take(rows)
        return parts

    def labels(self, name: str) -> tuple[Array, Array | None]:
        if name not in self.table.conditions:
            raise NoFigureError(f"it needs the column '{name}', so give --by {name}")
        table = self._compared()
        probes, *references = (
            np.array(side[name].names, object)[side[name].codes]
            for side in (table.conditions, table.reference_conditions)
            if name in side
        )
        return probes, references[0] if references else None

    def qualities(self, name: str) -> Array:
        table = self._compared()
        if not table.qualities.get(name):
            return super().qualities(name)
        sides = [
            as_qualities(name, texts, codes[table.mated]) for codes, texts in table.qualities[name]
        ]
        return lowest(name, np.stack(sides), self.mates.scores)

    def _groups(self, label: str) -> Groups:
        table, names = self._compared(), self.group_names[label]
        sides = table.conditions[label], table.reference_conditions[label]
        codes = (group_codes(names, side.names, side.codes) for side in sides)
        return ListedGroups(label, names, self.pairs, *codes)

    def _compared(self) -> ScoreTable:
        self._require_a_comparison()
        return self.table.take(~np.isnan(self.table.scores)) if self.drop_failures else self.table

    def _require_a_comparison(self) -> None:
        if self.drop_failures and np.isnan(self.table.scores).all():
            raise NoFigureError("every comparison failed")

    def _pairs(self) -> tuple[Array, Array, Subjects]:
        table = self._compared()
        scores = accepted_if_failed(table.scores, ~table.mated) if table.species else table.scores
        return scores, table.mated, _subjects(table)

    def _failed_attacks(self) -> int:
        if not self.table.species or self.drop_failures:
            return 0
        return int(np.isnan(self.table.scores[~self.table.mated]).sum())

    def _attacks(self) -> Attacks:
        pairs, table = self.pairs, self._compared()
        if table.species:
            attacks, subjects = table.take(~table.mated), pairs.subjects[~table.mated]
            pairs = ScoredPairs(
                pairs.scores[pairs.mated], pairs.mated[pairs.mated], pairs.mated_subjects
            )
        elif table.attacks:
            attacks = table.attacks
            attacks = attacks.take(~np.isnan(attacks.scores)) if self.drop_failures else attacks
            subjects = _subjects(attacks)
            if resampled(attacks) == "comparisons" or resampled(attacks) != resampled(table):
                start = max(pairs.subjects.first.max(), pairs.subjects.second.max()) + 1
                subjects = Subjects(subjects.first + start, subjects.second + start)
        else:
            return super()._attacks()
        if not len(attacks.scores) or attacks.species is None:
            return super()._attacks()
        scores = accepted_if_failed(attacks.scores)
        return Attacks(scores, subjects, *attacks.species, pairs, table.species is not None)

    def _searches(self) -> Rankings:
        fuses = self.rules.fusion or self.table.references is None
        found = (self._of_subjects if fuses else None) or self._of_samples
        return _required(found)

    def _retrievals(self) -> Rankings:
        return _required(self._of_subjects if self.table.references is None else self._of_samples)

    @cached_property
    def _of_samples(self) -> WholeRankings | None:
        return self._grid(self.table.references, by_subject=False)

    @cached_property
    def _of_subjects(self) -> WholeRankings | None:
        return self._grid(self.table.reference_subjects, by_subject=True)

    def _grid(self, enrolled: Array | None, by_subject: bool) -> WholeRankings | None:
        if not self.table.sides_known or self.table.species:
            return None
        self._require_a_comparison()
        grid = grid_of(self.table, enrolled, self.rules.fusion or "max", by_subject)
        return without_failures(grid) if grid and self.drop_failures else grid


def resampled(table: ScoreTable) -> str:
    """Name what a table's intervals take for independent: the best that it says."""
    if table.probe_subjects is not None or table.reference_subjects is not None:
        return "subjects"
    if table.probes is None:
        return "comparisons"
    return "probes" if table.references is None else "linked samples"


def _subjects(table: ScoreTable) -> Subjects:
    """Return what `resampled` names, for each comparison."""
    sides = {
        "subjects": (table.probe_subjects, table.reference_subjects),
        "linked samples": () if table.linked_subjects is None else table.linked_subjects.T,
        "probes": (table.probes,),
        "comparisons": (),
    }[resampled(table)]
    known = [side for side in sides if side is not None]
    return Subjects.of(*known) if known else Subjects.unknown(len(table.scores))


def _required(searches: Rankings | None) -> Rankings:
    if searches is None:
        raise NoFigureError(_NO_SEARCHES)
    return searches
