"""Two methods head to head, in the terminal."""

from rich.console import Group, RenderableType

from biofw.messages import counted
from biofw.reports.figures import UNITS, bounds, number, probability, rate_beside
from biofw.reports.tables import Grid
from biofw.results.comparison import Comparison
from biofw.results.regression import Regression
from biofw.terminal import text

LISTED = 20


def comparison_report(comparison: Comparison, listed: int | None = LISTED) -> RenderableType:
    """Return the tests, the verdict, and up to `listed` trials on which the two disagree."""
    first, second = comparison.names
    rows = []
    for name, found in comparison.differences.items():
        mine, theirs = (figures[name] for figures in comparison.figures)
        means = [
            number(summary.mean, summary.unit) + rate_beside(summary) for summary in (mine, theirs)
        ]
        gap = [number(found.value, mine.unit, "+"), bounds(found.interval, mine.unit, "+")]
        unfit = " (does not rank)" * bool(mine.cannot_rank)
        rows.append([name + unfit, *means, *gap, probability(found.p), found.test])
    header = ["metric", first, second, "difference", "95% interval", "p", "test"]
    note = f"{UNITS}. Each p stands alone, with no correction for the other rows."
    return Group(
        text(f"{comparison.title}: {first} against {second}", "bold"),
        Grid(header, rows, left=["test"]),
        "",
        text(_verdict(comparison), "bold"),
        *(text(note, "yellow") for note in comparison.notes),
        text(note, "dim"),
        *_disagreements(comparison, listed),
    )


def regression_in_words(comparison: Comparison, found: Regression) -> str:
    """Say whether the second method passes, with the margin in the unit of the table."""
    (old, new), metric = comparison.names, comparison.metric
    if found.worse is None:
        return f"whether {new} is worse in {metric} cannot be tested: {found.reason}."
    in_percent = comparison.figures[0][metric].unit == "percent"
    margin = f"{100 * found.margin:g} percentage points" if in_percent else f"{found.margin:g}"
    beyond = f" by more than {margin}" * bool(found.margin)
    verdict, is_so = ("Failed", "is") if found.worse else ("Passed", "is not")
    return f"{verdict}: {new} {is_so} significantly worse than {old} in {metric}{beyond}."


def _verdict(comparison: Comparison) -> str:
    if missing := comparison.missing_figure:
        return f"There is no verdict, since {missing}. --metric chooses another."
    summaries = [figures[comparison.metric] for figures in comparison.figures]
    if any(summary.cannot_rank for summary in summaries):
        return "There is no verdict."
    p = comparison.differences[comparison.metric].p
    if p is None:
        doubts = (
            found.doubt for summary in summaries if (found := summary.evidence()) and found.doubt
        )
        why = next(doubts, "the protocol gives no evidence for it")
        return f"There is no test of {comparison.metric} on these trials: {why}."
    evidence = f"{comparison.metric} (p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})"
    if comparison.winner is None:
        return f"Neither is significantly better in {evidence}."
    return f"{comparison.winner} is significantly better in {evidence}."


def _disagreements(comparison: Comparison, listed: int | None) -> list[RenderableType]:
    if comparison.decision is None:
        return []
    trials, names = (
        comparison.disagreements,
        dict(zip(("first", "second"), comparison.names, strict=True)),
    )
    wins = ", ".join(
        f"{name} is right in {sum(trial.right == which for trial in trials):,}"
        for which, name in names.items()
    )
    parts: list[RenderableType] = [
        "",
        text(f"On {comparison.decision} they disagree in {counted(len(trials), 'trial')}: {wins}."),
    ]
    if not trials:
        return parts
    pairs = trials[0].reference is not None
    rows = [
        [
            str(trial.fold),
            trial.probe,
            *[str(trial.reference), "yes" if trial.mated else "no"] * pairs,
            names[trial.right],
        ]
        for trial in trials[:listed]
    ]
    header = ["fold", "probe", *["reference", "mated"] * pairs, "right"]
    parts.append(Grid(header, rows, left=header))
    if len(rows) < len(trials):
        parts.append(text(f"and {len(trials) - len(rows):,} more, which --all lists.", "dim"))
    return parts
