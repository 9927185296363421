"""A protocol's rules as the text of one cell, such as `ranks=1/5 fmr=0.01 fusion=mean`."""

import re
from typing import Any

from biofw.api import FigureRules, InputError

MODALITIES = {"probe_modality": "probe_modality", "reference_modality": "bio_ref_modality"}
"""The roles and the names of the columns that rules across modalities need."""
FOLD_OF_AN_EXPORT = re.compile(r"\Afold[0-9]+/")
"""What an export of several folds writes before each probe's id."""

_FUSIONS = {"max": "max", "mean": "mean", "none": None}


def rules_text(rules: FigureRules, threshold: float | None) -> str:
    """Write the rules, and a fold's threshold where it has one."""
    parts = {
        "ranks": "/".join(map(str, rules.ranks)),
        "fmr": "/".join(repr(float(target)) for target in rules.fmr),
        "fpir": "/".join(repr(float(target)) for target in rules.fpir),
        "fusion": rules.fusion or "none",
        "across": "modalities" * rules.across_modalities,
        "sides": "both" * rules.both_sides,
        "threshold": "" if threshold is None else repr(float(threshold)),
    }
    return " ".join(f"{key}={value}" for key, value in parts.items() if value)


def parsed_rules(text: str, name: str) -> tuple[FigureRules, float | None]:
    """Read what `rules_text` wrote, in the file of this name."""
    try:
        parts: dict[str, Any] = dict(part.split("=") for part in text.split())
        ranks, fmr, fpir = (
            tuple(map(kind, filter(None, parts.pop(key, "").split("/"))))
            for key, kind in (("ranks", int), ("fmr", float), ("fpir", float))
        )
        fusion: Any = _FUSIONS[parts.pop("fusion")]
        across = {"modalities": True, "": False}[parts.pop("across", "")]
        both_sides = {"both": True, "": False}[parts.pop("sides", "")]
        threshold = float(parts.pop("threshold")) if "threshold" in parts else None
        if parts:
            raise KeyError(*parts)
    except (ValueError, KeyError):
        raise InputError(
            f"{name}: this version of biofw cannot read the rules {text[:80]!r}. Export it again, "
            "or delete that column."
        ) from None
    return FigureRules(ranks, fmr, fpir, fusion, across, both_sides), threshold  # type: ignore[arg-type]
