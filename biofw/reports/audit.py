"""An audit of labels, for the terminal, as CSV and as a page."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from rich.console import Group, RenderableType

from biofw.api import InputError
from biofw.auditing.findings import Audit
from biofw.messages import counted, listed
from biofw.reports.formats import csv_of
from biofw.reports.page import filled, write_page
from biofw.reports.pictures import Album, picture_notes
from biofw.reports.sheet import Cell, CellGrid, Sheet
from biofw.reports.tables import Grid
from biofw.terminal import text

SAMPLES_SHOWN = 10
_WORDS = ("labelled", "probe", "reference", "sample", "subject")
_MEANING = (
    "Overlap is the share of the other class that scores on the wrong side of a trial, in percent, "
    "for the method that is least wrong. A sample's is the sum over its listed trials. A hard "
    "trial looks like a wrong label, so look before you change one."
)


def audit_report(audit: Audit) -> RenderableType:
    """Return the suspect trials, the first of their samples, and the notes."""
    grids = (
        Grid(table.header, [[cell.text for cell in row] for row in table.rows], table.words)
        for table in _tables(audit)
    )
    return Group(
        text(_title(audit), "bold"),
        *grids,
        "",
        text(_summary(audit)),
        *(text(note, "yellow") for note in audit.notes),
        text(_MEANING, "dim"),
    )


def audit_csv(audit: Audit, of_samples: bool) -> str:
    """Return a row for each trial, or for each sample, with overlaps as fractions."""
    if of_samples:
        header = ["id", "subject", "overlap", "false_non_matches", "false_matches"]
        return csv_of(map(asdict, audit.samples), header)
    header = ["probe", "reference", "mated", "overlap"]
    records = (
        {name: getattr(trial, name) for name in header}
        | {f"overlap/{method}": value for method, value in trial.overlaps.items()}
        | {f"score/{method}": value for method, value in trial.scores.items()}
        for trial in audit.trials
    )
    of_methods = [f"{what}/{name}" for what in ("overlap", "score") for name in audit.methods]
    return csv_of(records, [*header, *of_methods])


def save_audit_page(
    audit: Audit, file: Path, pictures: bool, data: str | None, protocols: Sequence[str]
) -> None:
    """Write the tables as one HTML file, and with `pictures` the samples that they name."""

    def page() -> str:
        notes = [_summary(audit), *audit.notes, _MEANING]
        return filled(
            title=_title(audit),
            lead=Sheet(_title(audit), _tables(audit), notes),
            unreadable=audit.unreadable,
            galleries=_galleries(audit, data, protocols) if pictures else {},
            picture_notes=picture_notes(own) if pictures and (own := audit.experiment) else [],
        )

    write_page(file, page)


def _galleries(audit: Audit, data: str | None, protocols: Sequence[str]) -> dict[str, object]:
    """Return, under each heading, the caption and the pictures of each row of its table."""
    if (experiment := audit.experiment) is None:
        raise InputError("score files do not say where their pictures are. Leave out --pictures.")
    album, wanted = Album(experiment, data, protocols), {sample.id for sample in audit.samples}
    positions = [at for at, name in enumerate(experiment.samples.column("id")) if name in wanted]
    shown = {picture.id: picture for picture in album.pictures(experiment, *positions)}
    trials = [
        (
            f"{rank}. Labelled {_label(trial.mated)}, {_percent(trial.overlap).text}%",
            [shown[trial.probe], shown[trial.reference]],
        )
        for rank, trial in enumerate(audit.trials, 1)
    ]
    samples = [
        (f"{rank}. Subject {sample.subject}", [shown[sample.id]])
        for rank, sample in enumerate(audit.samples[:SAMPLES_SHOWN], 1)
    ]
    return {"The trials": trials, "The samples": samples} if trials else {}


def _tables(audit: Audit) -> list[CellGrid]:
    if not audit.trials:
        return []
    trials = [
        [
            _count(rank),
            Cell(_label(trial.mated)),
            _percent(trial.overlap),
            Cell(trial.probe),
            Cell(trial.reference),
        ]
        for rank, trial in enumerate(audit.trials, 1)
    ]
    named = audit.experiment is not None
    samples = [
        [
            _count(rank),
            Cell(sample.id),
            *[Cell(str(sample.subject))] * named,
            _percent(sample.overlap),
            _count(sample.false_non_matches),
            _count(sample.false_matches),
        ]
        for rank, sample in enumerate(audit.samples[:SAMPLES_SHOWN], 1)
    ]
    header = ["#", "sample", *["subject"] * named, "overlap", "as mated", "as non-mated"]
    return [
        CellGrid(["#", "labelled", "overlap", "probe", "reference"], trials, [], words=_WORDS),
        CellGrid(header, samples, [], words=_WORDS),
    ]


def _title(audit: Audit) -> str:
    return f"{audit.title}: an audit of the labels by {listed(audit.methods)}"


def _summary(audit: Audit) -> str:
    if not audit.trials:
        return "No trial is wrong for every method at its equal error point."
    mated = sum(trial.mated for trial in audit.trials)
    return (
        f"Wrong for every method at its equal error point: {audit.false_non_matches:,} mated "
        f"and {audit.false_matches:,} non-mated. Listed: the worst {mated:,} and "
        f"{len(audit.trials) - mated:,}, which hold {counted(len(audit.samples), 'sample')}."
    )


def _label(mated: bool) -> str:
    return "mated" if mated else "non-mated"


def _count(count: int) -> Cell:
    return Cell(str(count), count)


def _percent(share: float) -> Cell:
    return Cell(f"{100 * share:.2f}", share)
