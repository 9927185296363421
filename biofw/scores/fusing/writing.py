"""Fused scores as a CSV file that `biofw metrics` and `biofw import` read."""

from collections.abc import Iterator

import numpy as np

from biofw.api import Array
from biofw.data import Coded
from biofw.data.tables.columns import RULES
from biofw.scores.csv_writing import csv_line, from_inert, inert, write_lines
from biofw.scores.fusing.systems import SetScores
from biofw.scores.reading import File
from biofw.scores.rules import MODALITIES, rules_text

AT_ONCE = 65_536
_HEADINGS = {"probe_subject": "probe_subject_id", "reference_subject": "bio_ref_subject_id"}
_EITHER_SIDE = {"probe": "first", "reference": "second"}


def write_fused(trials: SetScores, fused: Array, file: File) -> None:
    """Write (trials,) scores with the trials' ids, labels and conditions, whole or not at all."""
    has_both = _EITHER_SIDE.keys() <= trials.ids.keys()
    headings = _HEADINGS | (_EITHER_SIDE if has_both and not trials.sides_known else {})
    columns = {headings.get(role, role): column for role, column in trials.ids.items()}
    columns |= {MODALITIES[f"{side}_modality"]: each for side, each in trials.modalities.items()}
    columns |= trials.conditions
    if trials.rules:  # A threshold of one system does not hold for the fusion.
        columns[RULES] = Coded(np.zeros(len(fused), np.int8), [rules_text(trials.rules, None)])
    if trials.mated is not None:
        columns["label"] = Coded(trials.mated.astype(np.int8), ["0", "1"])
    write_lines(_lines(columns, fused), file, "scores")


def _lines(columns: dict[str, Coded], fused: Array) -> Iterator[str]:
    yield csv_line([*map(inert, columns), "score"]) + "\n"
    cells = [
        (codes, np.array([csv_line([inert(from_inert(name))]) for name in names], object))
        for codes, names in columns.values()
    ]
    for start in range(0, len(fused), AT_ONCE):
        some = slice(start, start + AT_ONCE)
        fields = [texts[codes[some]].tolist() for codes, texts in cells]
        rows = zip(*fields, map(repr, fused[some].tolist()), strict=True)
        yield "\n".join(map(",".join, rows)) + "\n"
