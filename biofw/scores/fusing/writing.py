"""Fused scores as a CSV file that `biofw metrics` and `biofw import` read."""

from collections.abc import Iterator
from itertools import chain, starmap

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


def write_fused(trials: SetScores, fused: Array, of_attacks: Array | None, file: File) -> None:
    """Write scores with the trials' ids, labels and conditions, whole or not at all.

    Args:
        trials: What was fused.
        fused: (trials,) scores.
        of_attacks: Those of `trials.attacks`, if there are any.
        file: Where to write.
    """
    columns = _columns(trials)
    blocks = [(columns, fused)]
    if trials.attacks and of_attacks is not None:
        own = _columns(trials.attacks)
        every = columns | own
        blocks = [
            ({name: block.get(name) or _all("", len(scores)) for name in every}, scores)
            for block, scores in ((columns, fused), (own, of_attacks))
        ]
    header = csv_line([*map(inert, blocks[0][0]), "score"]) + "\n"
    write_lines(chain([header], *starmap(_lines, blocks)), file, "scores")


def _columns(trials: SetScores) -> dict[str, Coded]:
    has_both = _EITHER_SIDE.keys() <= trials.ids.keys()
    headings = _HEADINGS | (_EITHER_SIDE if has_both and not trials.sides_known else {})
    columns = {headings.get(role, role): column for role, column in trials.ids.items()}
    columns |= {MODALITIES[f"{side}_modality"]: each for side, each in trials.modalities.items()}
    columns |= trials.conditions
    if trials.rules:  # A threshold of one system does not hold for the fusion.
        columns[RULES] = _all(rules_text(trials.rules, None), len(trials.scores))
    if trials.species and any(trials.species.names):
        columns["species"] = trials.species
    if trials.mated is not None:
        words = ["nontarget", "target"] if trials.attacks else ["0", "1"]
        words = ["spoof", "bonafide"] if trials.species else words
        columns["label"] = Coded(trials.mated.astype(np.int8), words)
    return columns


def _all(text: str, count: int) -> Coded:
    return Coded(np.zeros(count, np.int8), [text])


def _lines(columns: dict[str, Coded], fused: Array) -> Iterator[str]:
    cells = [
        (codes, np.array([name and csv_line([inert(from_inert(name))]) for name in names], object))
        for codes, names in columns.values()
    ]
    for start in range(0, len(fused), AT_ONCE):
        some = slice(start, start + AT_ONCE)
        fields = [texts[codes[some]].tolist() for codes, texts in cells]
        rows = zip(*fields, map(repr, fused[some].tolist()), strict=True)
        yield "\n".join(map(",".join, rows)) + "\n"
