"""One method's figures, whether from a run or from a score file. Reports of figures take these."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from biofw.evaluation.exhibits import Exhibits
from biofw.messages import in_ranges
from biofw.metrics import Summary, Table
from biofw.storage.json_values import json_safe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from biofw.results.experiment import Experiment


@dataclass(frozen=True)
class FileFacts:
    """How a score file was read."""

    format: str
    resampled: str
    """What the intervals take for independent: subjects, linked samples, probes or comparisons."""
    unread: Sequence[str]
    """The named columns that had no role."""
    lacks_sides: bool
    """Whether it would have ranks if the file said which samples are the probes."""


class Enrolment(NamedTuple):
    """Of the samples that were `tested`, how many `failed` to give a template."""

    failed: int
    tested: int

    @property
    def rate(self) -> float:
        """The rate of failures to enrol, as a fraction."""
        return self.failed / self.tested


@dataclass(frozen=True, eq=False)
class Scorecard:
    """One method's figures over the folds, with all that a reader must be told beside them."""

    method: str
    metrics: dict[str, Summary]
    """Every figure by its name. One for a condition is named as in `rank1/pan30`."""
    counts: dict[str, int]
    """The comparisons, what failed, and what was left out."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What its JSON has beside the figures and the counts."""
    experiment: Experiment | None = None
    """The samples and folds, where they are known."""
    file: FileFacts | None = None
    """How the scores were read, where they come from a file."""
    failed_samples: Mapping[str, str] = field(default_factory=dict)
    """The reason for each sample that failed, by its id."""
    failure_to_enrol: Enrolment | None = None
    """How many of those were tested, where that is known."""
    failed_comparisons: Mapping[str, int] = field(default_factory=dict)
    """How many comparisons a matcher failed, for each reason."""
    tallied: bool = False
    """Whether the figures come from a tally."""
    seeds: Sequence[int] = ()
    """The seeds over which the figures are means, if there are several."""
    swept: bool = False
    """Whether the method is one point of a sweep."""
    supplied: bool = False
    """Whether its embeddings or its scores were computed elsewhere."""
    absent: str | None = None
    """Why its figures are the stored ones, if they are."""
    has_one_scale: bool = False
    """Whether a score is known to mean the same in every fold."""
    exhibits: Exhibits = field(default_factory=Exhibits)
    """The tables and plots that its metrics bring."""

    @property
    def tables(self) -> Mapping[str, Table]:
        """The tables that its metrics bring, by name."""
        return self.exhibits.tables.found

    def plot(self, kind: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw a curve, such as `det`, or a metric's own plot. See `Board.plot`."""
        from biofw.reports.plots.board_plots import plot_scorecards

        return plot_scorecards([self], kind, ax)

    def to_json(self) -> dict[str, Any]:
        """Return one entry of the `results` that `run`, `metrics` and `leaderboard` print."""
        figures = {name: summary.to_json() for name, summary in self.metrics.items()}
        tables = {
            name: {"title": table.title, "rows": table.records, "notes": table.notes}
            for name, table in self.tables.items()
        }
        document: dict[str, Any] = json_safe(
            {"method": self.method, "metrics": figures, "counts": self.counts, **self.facts}
            | ({"tables": tables} if tables else {})
        )
        return document


def seed_remarks(results: Sequence[Scorecard]) -> list[str]:
    """Say which figures are means over seeds and, if any is, which are not."""
    methods: dict[tuple[int, ...], dict[str, None]] = {}
    for result in results:
        methods.setdefault(tuple(result.seeds), {})[result.method] = None
    single = methods.pop((), None)
    remarks = [
        f"{', '.join(names)}: the mean over {len(seeds)} seeds ({in_ranges(seeds)}), whose "
        "variation is included in errors, intervals and tests."
        for seeds, names in methods.items()
    ]
    remarks += supplied_seed_remarks(results)
    if remarks and single:
        remarks.append(
            f"{', '.join(single)}: one seed, so any luck of the seed is not allowed for."
        )
    return remarks


def supplied_seed_remarks(results: Iterable[Scorecard]) -> list[str]:
    """Keep a spread over seeds from passing for that of a model that was trained only once."""
    names = ", ".join(
        dict.fromkeys(each.method for each in results if each.seeds and each.supplied)
    )
    remark = (
        f"{names}: every seed had the same embeddings, so the luck of their training is left out."
    )
    return [remark] * bool(names)
