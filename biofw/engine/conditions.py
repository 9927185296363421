"""Give samples the conditions that a protocol file defines from their own labels."""

import numpy as np

from biofw.api import Array
from biofw.components.place import Place
from biofw.engine.benchmark import Conditions
from biofw.messages import nearest
from biofw.numerics.samples import OWN_LABELS, Samples


def with_conditions(samples: Samples, conditions: Conditions, place: Place) -> Samples:
    """A sample gets the one value whose selection it matches, or else none."""
    added: dict[str, Array] = {}
    for name, values in conditions.items():
        if name in OWN_LABELS or name in samples.label_names:
            (place / name).fail(f"'{name}' is a label already. Give the condition another name.")
        column, taken = np.full(len(samples), None), np.zeros(len(samples), bool)
        for value, selector in values.items():
            here = place / name / value
            matches = _matching(samples, selector, here)
            for at in np.flatnonzero(matches & taken)[:1].tolist():
                here.fail(
                    f"the {name} of '{samples[at].id}' would be both '{column[at]}' and '{value}'. "
                    "Narrow one of the two."
                )
            column[matches], taken = value, taken | matches
        added[name] = column
    return Samples(samples.columns, {**samples.conditions, **added}) if added else samples


def _matching(samples: Samples, selector: dict[str, list[str]], place: Place) -> Array:
    """A label or a value that no sample has is taken for a slip."""
    found = np.ones(len(samples), bool)
    for name, values in selector.items():
        if not (present := set(samples.label(name).tolist()) - {None}):
            known = samples.label_names
            (place / name).fail(f"the samples have no label '{name}'. {nearest(name, known)}")
        for value in sorted(set(values) - present):
            (place / name).fail(f"no sample has the {name} '{value}'. {nearest(value, present)}")
        found &= samples.where(name, values)
    if not found.any():
        place.fail("no sample has all of these labels.")
    return found
