"""What `biofw train`, `verify` and `identify` print."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from rich.console import Group, RenderableType

from biofw.messages import counted, some
from biofw.metrics import threshold_text
from biofw.models.decisions import Identification, Verification
from biofw.models.model import Model
from biofw.models.operating_point import Calibration, Expected
from biofw.reports.tables import Grid
from biofw.terminal import text

_NOT_A_NON_MATCH = "No decision: the comparison failed. This is not a non-match."


def training_report(model: Model, file: str) -> RenderableType:
    """Return what `biofw train` prints."""
    about = model.about
    which = "all samples" if about.fold == "all" else f"the training set of fold {about.fold}"
    lines = [f"Trained on {which} of {about.protocol}: {counted(about.samples, 'sample')}."]
    if about.failed:
        lines.append(f"{counted(about.failed, 'sample')} failed, and taught it nothing.")
    if about.threshold is not None:
        lines += _threshold_lines(about.threshold, about.calibration)
    if about.uses["outside_data"]:
        lines.append("It rests on outside data too.")
    if model.needs:
        lines.append(f"Each new image needs --annotations with its {', '.join(model.needs)}.")
    if about.size:
        lines.append("It takes only images of {} × {} pixels.".format(*about.size))
    if about.files:
        lines.append(f"It holds a copy of {some(about.files)}.")
    if about.synthetic:
        lines.append("The data is synthetic, so the model is of no use on real people.")
    return Group(text(f"{about.method} is saved as {file}.", "bold"), *map(text, lines))


def _threshold_lines(threshold: float, calibration: Calibration | None) -> list[str]:
    if calibration is None:
        return [f"The threshold is {threshold_text(threshold)}, as given."]
    aim = f"an FMR of {_fraction(calibration.target_fmr)}"
    if calibration.limited:
        aim += ", the lowest that the data supports"
    rates = ("FMR", calibration.fmr, _fraction), ("FNMR", calibration.fnmr, _percent)
    expected = " and ".join(
        f"an {name} of {_rate(rate, write)}" for name, rate, write in rates if rate
    )
    return [
        f"The threshold is {threshold_text(threshold)}, for {aim}.",
        f"On new people, expect {expected}, with 95% intervals. That comes from "
        f"{counted(calibration.subjects, 'subject')}, compared by fits that had not met them.",
    ]


def _rate(expected: Expected, write: Callable[[float], str]) -> str:
    ends = ", ".join(map(write, expected.interval or ()))
    return write(expected.rate) + f" [{ends}]" * bool(ends)


def _fraction(rate: float) -> str:
    """Write a rate of false matches as `--fmr` takes it."""
    return np.format_float_positional(rate, 3, fractional=False, trim="-")


def _percent(rate: float) -> str:
    return _fraction(100 * rate) + "%"


def verification_report(outcome: Verification) -> RenderableType:
    """Return what `biofw verify` prints."""
    if outcome.score is None:
        return Group(text(_NOT_A_NON_MATCH, "bold"), *_failures(outcome.failures))
    score = threshold_text(outcome.score)
    if outcome.threshold is None:
        verdict = f"The score is {score}. No decision: {outcome.reason}"
    else:
        figures = f"the score is {score}, and the threshold {threshold_text(outcome.threshold)}."
        verdict = f"{outcome.decision.capitalize()}: {figures}"
    return Group(text(verdict, "bold"), *_failures(outcome.failures))


def identification_report(
    outcome: Identification, searched: int, ignored: Sequence[str]
) -> RenderableType:
    """Return what `biofw identify` prints."""
    if not outcome.candidates:
        return Group(text(_NOT_A_NON_MATCH, "bold"), *_failures(outcome.failures))
    among = f"among {counted(searched, 'subject')}"
    if outcome.threshold is None:
        verdict = f"The best {among}. No decision: {outcome.reason}"
    elif outcome.subjects:
        tie = "a tie between " * (len(outcome.subjects) > 1)
        verdict = f"Match {among}: {tie}{some(outcome.subjects)}."
    else:
        verdict = f"No match {among}."
    if outcome.threshold is not None:
        verdict += f" The threshold is {threshold_text(outcome.threshold)}."
    if outcome.fpir is not None:
        fpir = _fraction(outcome.fpir)
        verdict += f" In this gallery, strangers reach it at an FPIR of up to {fpir}."
    rows = [
        [candidate.subject, str(candidate.rank), threshold_text(candidate.score), candidate.sample]
        for candidate in outcome.candidates
    ]
    table = Grid(["subject", "rank", "score", "image"], rows, left=["image"])
    parts: list[RenderableType] = [text(verdict, "bold"), table, *_failures(outcome.failures)]
    if outcome.unsearched:
        missed = f"Not searched, since no comparison could be made: {some(outcome.unsearched)}."
        parts.append(text(missed, "yellow"))
    return Group(*parts, *_ignored(ignored))


def searches_report(
    searches: Mapping[str, tuple[Identification, int]], ignored: Sequence[str]
) -> RenderableType:
    """Return what `biofw identify` prints for many probes: each one's report, then the totals.

    Args:
        searches: For each probe, its search and the number of subjects that it was compared with.
        ignored: The files that are not samples.
    """
    parts: list[RenderableType] = []
    for name, (outcome, searched) in searches.items():
        parts += [text(name, "underline"), identification_report(outcome, searched, []), text("")]
    decisions = Counter(outcome.decision for outcome, _ in searches.values())
    totals = ", ".join(f"{count:,} {decision}" for decision, count in decisions.most_common())
    summary = text(f"{counted(len(searches), 'probe')}: {totals}.", "bold")
    return Group(*parts, summary, *_ignored(ignored))


def _ignored(files: Sequence[str]) -> list[RenderableType]:
    return [text(f"Not samples, and ignored: {some(files, 3)}.", "dim")] if files else []


def _failures(failures: Mapping[str, str]) -> Iterator[RenderableType]:
    for name, reason in failures.items():
        yield text(f"{name} failed: {reason.rstrip('.')}.", "yellow")
