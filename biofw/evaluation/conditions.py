"""Name the conditions by which figures are split."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, InputError
from biofw.messages import nearest
from biofw.numerics.samples import Samples

MAX_CONDITIONS = 200
_CROSSED = re.compile(r"probe=(.+),gallery=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Crossed:
    """The figures that a protocol names as in `rank1/probe=sketch,gallery=photo`."""

    names: Mapping[tuple[str, str], str]
    """The whole name for each gallery and probe."""

    @classmethod
    def among(cls, names: Iterable[str]) -> "Crossed":
        """Pick those figures out of all."""
        matches = ((_CROSSED.fullmatch(name.partition("/")[2]), name) for name in names)
        return cls({(match[2], match[1]): name for match, name in matches if match})

    @property
    def probes(self) -> list[str]:
        """The probes' modalities, in natural order."""
        return sorted({probe for _, probe in self.names}, key=_natural)

    @property
    def rows(self) -> dict[str, list[str]]:
        """For each gallery, the name under each of `probes`, or '' where there is no figure."""
        return {
            gallery: [self.names.get((gallery, probe), "") for probe in self.probes]
            for gallery in sorted({gallery for gallery, _ in self.names}, key=_natural)
        }


def conditions_of(samples: Samples, by: Sequence[str]) -> dict[str, tuple[str, Array]]:
    """Return for each condition, which is one value of a label, the label and a mask of samples."""
    known = samples.label_names if by else []
    for name in by:
        if name not in known:
            raise InputError(f"the samples have no label '{name}'. {nearest(name, known)}")
    coded = {name: samples.coded(name) for name in by}
    names = condition_names({name: values for name, (values, _) in coded.items()})
    return {
        condition: (name, coded[name][1] == coded[name][0].index(value))
        for (name, value), condition in names.items()
    }


def condition_names(values: Mapping[str, Iterable[str]]) -> dict[tuple[str, str], str]:
    """Name each value of each label, in natural order: `frontal`, `pan30`, or `light=even`."""
    names = {
        (label, value): value if value[:1].isalpha() else label + (value or "=")
        for label, its_values in values.items()
        for value in sorted(its_values, key=_natural)
    }
    if len(names) > MAX_CONDITIONS:
        raise InputError(
            f"{' and '.join(values)} would give {len(names):,} conditions, "
            f"and the limit is {MAX_CONDITIONS}."
        )
    uses = Counter(names.values())
    return {entry: name if uses[name] == 1 else "=".join(entry) for entry, name in names.items()}


def group_names(values: Iterable[str]) -> list[str]:
    """Return a label's values in natural order. Those who have none are no group."""
    return sorted(filter(None, values), key=_natural)


def _natural(value: str) -> list[tuple[float, str]]:
    parts = re.findall(r"(^-?[0-9]+(?:\.[0-9]+)?|[0-9]+)|([^0-9]+)", value)
    return [(float(number) if number else np.inf, word) for number, word in parts] + [
        (-np.inf, value)
    ]
