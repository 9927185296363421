"""A leaderboard as CSV, Markdown or LaTeX, in each of which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from biofw.metrics.inference.seeds import SeedSummary
from biofw.reports.declines import sheets_of
from biofw.reports.remarks import uses_in_words
from biofw.reports.sheet import APART, MARK, Cell, CellGrid, Sheet
from biofw.results.leaderboard import Board, Leaderboard
from biofw.results.levels import degradation_in_words
from biofw.results.result import Result
from biofw.terminal import printable

_DIGIT_SPACE = "\u2007"
_SYMBOLS = (
    r"α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda "
    r"μ\mu ν\nu ξ\xi π\pi ρ\rho σ\sigma τ\tau υ\upsilon φ\varphi χ\chi ψ\psi ω\omega Γ\Gamma "
    r"Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Φ\Phi Ψ\Psi Ω\Omega ℓ\ell ≤\leq ≥\geq ≈\approx "
    r"∞\infty −- ₀_0 ₁_1 ₂_2 ²^2 ±\pm ↑\uparrow ↓\downarrow †^\dagger ‡^\ddagger §^\S ¶^\P"
)
"""Characters that pdflatex lacks or that are set as maths, each followed by its code."""
_LATEX = {
    **{symbol[0]: f"${symbol[1:]}$" for symbol in _SYMBOLS.split()},
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    _DIGIT_SPACE: r"\phantom{0}",
}


def as_csv(leaderboard: Leaderboard) -> str:
    """Return one row per method, with rates as fractions."""
    return csv_of(row for board in leaderboard.boards for row in board_records(board))


def csv_of(records: Iterable[Mapping[str, Any]], header: Sequence[str] = ()) -> str:
    """Return a `header` with any other key of the records, and a row for each record."""
    rows = list(records)
    stream = io.StringIO()
    columns = list(dict.fromkeys(column for row in [header, *rows] for column in row))
    writer = csv.writer(stream, lineterminator="\n")
    lines: list[list[Any]] = [columns, *([row.get(name) for name in columns] for row in rows)]
    for values in lines:
        writer.writerow(inert(value) if isinstance(value, str) else value for value in values)
    return stream.getvalue()


def inert(text: str) -> str:
    """Keep a spreadsheet from running text as a formula, also one that splits at semicolons."""
    return re.sub(r"(^|;)(?=[\s\"]*[-=+@])", r"\1'", printable(text))


def as_markdown(leaderboard: Leaderboard) -> str:
    """Return a heading, the tables and the notes of each board."""
    return markdown_of(sheets_of(leaderboard))


def markdown_of(sheets: Iterable[Sheet]) -> str:
    """Return a heading, the tables and the notes of each sheet."""
    return "\n".join("\n".join(_markdown(sheet)) + "\n" for sheet in sheets)


def as_latex(leaderboard: Leaderboard) -> str:
    """Return one `table` for each, which needs the packages booktabs and graphicx."""
    return latex_of(sheets_of(leaderboard))


def latex_of(sheets: Iterable[Sheet]) -> str:
    """Return a `table` for each table of each sheet, with the notes in its caption."""
    tables = ("\n".join(_latex(sheet, table)) + "\n" for sheet in sheets for table in sheet.tables)
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(tables)


def board_records(board: Board) -> Iterator[dict[str, Any]]:
    """Return a row of the CSV for each result."""
    degraded = degradation_in_words(board.experiment)
    for result in board.results:
        test = board.standing.against_best(result.method)
        record = {
            "protocol": board.experiment.name,
            "fingerprint": board.experiment.fingerprint,
            **({"degrade": degraded} if degraded else {}),
            "synthetic": board.experiment.synthetic,
            "rank": board.standing.ranks.get(result.method),
            "method": result.method,
            "ranked_by": board.metric,
            "level_with_best": board.standing.level_with_best(result.method),
            "p": test.p if test else None,
            "beyond_protocol": ", ".join(result.beyond_protocol),
            "uses": uses_in_words(result.uses).strip("-"),
            "seconds_per_sample": result.timings.get("per_sample"),
            "template_bytes": result.template_bytes,
            "failed_comparisons": result.counts["failed_comparisons"],
        }
        yield record | figure_fields(result)


def figure_fields(result: Result) -> dict[str, Any]:
    """Return each figure with its standard error and its interval, by their columns' names."""
    record: dict[str, Any] = {}
    for name, summary in result.metrics.items():
        low, high = summary.interval or (None, None)
        record |= {name: summary.mean, f"{name} sem": summary.sem}
        record |= {f"{name} low": low, f"{name} high": high}
        if isinstance(summary, SeedSummary):
            record |= {"seeds": len(summary.seeds), f"{name} seed_sd": summary.seed_sd}
        if summary.beside:
            record[f"{name} {summary.beside[0]}"] = summary.beside[1]
    return record


def _markdown(sheet: Sheet) -> Iterator[str]:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", printable(text))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    yield f"### {plain(sheet.title)}"
    for table in sheet.tables:
        yield from ["", f"#### {plain(table.title)}"] * bool(table.title)
        for rows in filter(None, (table.rows, table.apart)):
            yield from ["", f"{APART}:"] if rows is table.apart else []
            yield from ["", line([plain(title) for title in table.header])]
            yield line([":--" if title in table.words else "--:" for title in table.header])
            for row in rows:
                yield line([f"**{plain(c.marked)}**" if c.best else plain(c.marked) for c in row])
    yield from ["", " ".join(map(plain, sheet.notes))]


def _latex(sheet: Sheet, table: CellGrid) -> Iterator[str]:
    def plain(text: str) -> str:
        escaped = "".join(_LATEX.get(character, character) for character in printable(text))
        return escaped.replace("--", "-{}-").replace("--", "-{}-")

    def line(cells: Sequence[Cell]) -> str:
        parts = (rf"\textbf{{{plain(c.text)}}}{MARK}" if c.best else plain(c.marked) for c in cells)
        return " & ".join(parts) + r" \\"

    yield from (r"\begin{table}", r"\centering")
    headings = [f"{title}." for title in (sheet.title, table.title) if title]
    yield rf"\caption{{{plain(' '.join([*headings, *sheet.notes]))}}}"
    yield r"\medskip"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    sides = ("l" if title in table.words or table.stacked else "r" for title in table.header)
    yield rf"\begin{{tabular}}{{{''.join(sides)}}}"
    yield r"\toprule"
    if table.stacked:
        yield from _latex_spans([plain(upper) for upper, _ in table.stacked])
    titles = [lower for _, lower in table.stacked] or table.header
    yield from (line([Cell(title) for title in titles]), r"\midrule")
    yield from map(line, _padded(table.rows) if table.stacked else table.rows)
    if table.apart:
        yield from (
            r"\midrule",
            rf"\multicolumn{{{len(table.header)}}}{{l}}{{\emph{{{APART}}}}} \\",
        )
        yield from map(line, table.apart)
    yield from (r"\bottomrule", r"\end{tabular}}", r"\end{table}")


def _latex_spans(titles: Sequence[str]) -> Iterator[str]:
    """Write each title once over the neighbouring columns that have it, with a rule below."""
    cells, rules, start = [], [], 1
    for title, columns in groupby(titles):
        width = len(list(columns))
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{title}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + width - 1}}}"] * bool(title)
        start += width
    yield from (" & ".join(cells) + r" \\", " ".join(rules))


def _padded(rows: Sequence[Sequence[Cell]]) -> list[Sequence[Cell]]:
    """Pad the figures of each column so that their decimal points line up, whatever follows."""
    columns = []
    for cells in zip(*rows, strict=True):
        leads = [0 if cell.value is None else cell.text.find(".") for cell in cells]
        columns.append(
            [
                replace(cell, text=_DIGIT_SPACE * (max(leads) - lead) + cell.text)
                if lead > 0
                else cell
                for cell, lead in zip(cells, leads, strict=True)
            ]
        )
    return list(zip(*columns, strict=True))
