"""Which labels mean mated."""

import functools
from collections.abc import Callable

import numpy as np

from biofw.api import Array, InputError
from biofw.data.tables.values import MISSING, Coded
from biofw.messages import some
from biofw.storage.long_arrays import looked_up

MATED, NON_MATED, ATTACK = 1, 0, -1
"""The classes of trial. A presentation attack on a verifier is neither of the others."""
MOST = 100
"""A column with more spellings than this holds no labels."""

# Each usual label for mated, with those that go with it for non-mated.
_OPPOSITES = {
    "1": ("0", "-1"),
    "true": ("false",),
    "t": ("f",),
    "yes": ("no",),
    "y": ("n",),
    "genuine": ("impostor", "imposter"),
    "client": ("impostor", "imposter"),
    "mated": ("nonmated", "unmated"),
    "match": ("nonmatch", "nomatch", "mismatch"),
    "same": ("different",),
    "target": ("nontarget",),
    "tgt": ("imp",),
    "positive": ("negative",),
    "bonafide": ("spoof", "attack"),
}
_NON_MATED = {word for words in _OPPOSITES.values() for word in words}


def is_label(text: str, mated_label: str | None = None) -> bool:
    """Tell whether a text is a usual label, or the one that the user calls mated."""
    spelt = word(text)
    return spelt in _OPPOSITES or spelt in _NON_MATED or (spelt == word(mated_label or "1"))


def is_mated(text: str, mated_label: str | None = None) -> bool:
    """Tell whether a label is the one that the user calls mated or, by default, a usual one."""
    return word(text) in _OPPOSITES if mated_label is None else word(text) == word(mated_label)


def go_together(one: str, other: str) -> bool:
    """Tell whether two usual labels are of one set, as `same` and `different` are."""
    words = {word(one), word(other)}
    return any(words <= {mated, *others, "spoof"} for mated, others in _OPPOSITES.items())


def names_an_attack(text: str) -> bool:
    """Tell whether a cell of bob's `probe_attack_type` makes its row a presentation attack."""
    return text.lower() not in MISSING and word(text) != "bonafide"


def is_attack(text: str) -> bool:
    """Tell whether a label is `spoof` or `attack`."""
    return word(text) in _OPPOSITES["bonafide"]


def classes_of(
    labels: Coded,
    mated_label: str | None,
    where: Callable[[int], str],
    if_unknown: str = "Correct it, or name the mated one with --mated-label VALUE.",
) -> Array:
    """Return each row's class.

    Beside mated and non-mated trials there may be attacks. Any other third label may be a slip or
    mean "unknown", so it is refused.

    Args:
        labels: The column.
        mated_label: The label that the user calls mated. By default, the usual ones are.
        where: Names the place of a row, for messages.
        if_unknown: What to advise where a label is not a usual one.
    """
    codes, names = labels

    def refuse(code: int, why: str) -> InputError:
        row = int(np.argmax(codes == code))
        return InputError(f"{where(row)}: the label {names[code][:60]!r} {why}")

    if names and not names[0]:
        raise refuse(0, "is empty. Fill it in, or delete the row.")
    if len(names) > MOST:
        raise refuse(codes[0], f"is one of over {MOST} values in a column that should have two.")
    words, listed = list(map(word, names)), some((repr(name[:60]) for name in names), 6)
    classes = [MATED if is_mated(name, mated_label) else NON_MATED for name in names]
    if mated_label is not None and MATED not in classes:
        raise refuse(codes[0], f"is not {mated_label!r}, nor is any other: they are {listed}.")
    for code, name in enumerate(names):
        if mated_label is None and not is_label(name):
            why = f"is not known as mated or non-mated. The labels are {listed}. {if_unknown}"
            raise refuse(code, why)
        # In a detector's file, the attacks are the second class.
        if classes[code] != MATED and is_attack(name) and len(set(words)) > 2:
            classes[code] = ATTACK
    others = [code for code, kind in enumerate(classes) if kind == NON_MATED]
    if len({words[code] for code in others}) > 1:
        rarest = others[int(np.argmin(np.bincount(codes)[others]))]
        raise refuse(rarest, f"makes a third class among {listed}. Relabel or delete such rows.")
    return looked_up(np.array(classes, np.int8), codes)


@functools.lru_cache(maxsize=4096)
def word(label: str) -> str:
    """Make `1`, `+1` and `1.0` alike, and `Non-Mated` and `nonmated`."""
    try:
        return format(float(label.replace(",", ".").replace("−", "-")) + 0.0, ".17g")
    except ValueError:
        return "".join(label.casefold().replace("-", " ").replace("_", " ").split())
