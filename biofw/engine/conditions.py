"""Give samples the conditions that a protocol file defines from their own labels."""

import numpy as np

from biofw.api import Array
from biofw.components.place import Place
from biofw.data.selection import SelectionError, Selector, selected
from biofw.engine.benchmark import Conditions
from biofw.numerics.samples import OWN_LABELS, Samples


def with_conditions(samples: Samples, conditions: Conditions, place: Place) -> Samples:
    """Return the samples with a further label for each of a protocol file's `conditions`.

    A sample gets the value whose selector it matches, or no value. Matching two is an error.

    Args:
        samples: All of a dataset.
        conditions: For each new label, the selector of each of its values.
        place: Where the conditions were written, for messages.
    """
    added: dict[str, Array] = {}
    for name, values in conditions.items():
        if name in OWN_LABELS or name in samples.label_names:
            (place / name).fail(f"'{name}' is a label already. Give the condition another name.")
        column, taken = np.full(len(samples), None), np.zeros(len(samples), bool)
        for value, selector in values.items():
            here = place / name / value
            matches = _matching(samples, selector, f"{name}: {value}", here)
            for row in np.flatnonzero(matches & taken)[:1].tolist():
                here.fail(
                    f"the {name} of '{samples[row].id}' would be both '{column[row]}' and "
                    f"'{value}'. Narrow one of the two."
                )
            column[matches], taken = value, taken | matches
        added[name] = column
    return Samples(samples.columns, {**samples.conditions, **added}) if added else samples


def _matching(samples: Samples, selector: Selector, setting: str, place: Place) -> Array:
    """Select samples, and give a slip the line on which it was written."""
    try:
        return selected(samples, selector, setting)
    except SelectionError as error:
        (place if error.label is None else place / error.label).fail(str(error))
