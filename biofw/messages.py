"""Phrases that many error messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import groupby

from biofw.api import InputError

LISTED = 12


def nearest(name: str, choices: Iterable[str]) -> str:
    """Suggest the valid name closest to a wrong one, or list the valid ones.

    >>> nearest("cosin", ["cosine", "euclidean"])
    "Did you mean 'cosine'?"
    """
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[close[0]]}'?"
    if not by_lower_case:
        return "There are none to choose from."
    return f"Choose from: {some(by_lower_case.values())}."


def some(names: Iterable[str], most: int = LISTED) -> str:
    """Join the first few names, and count the rest.

    >>> some("abcd", most=2)
    'a, b and 2 more'
    """
    every = list(names)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def listed(things: Iterable[str]) -> str:
    """Join a few things as a sentence does.

    >>> listed("abc"), listed("a")
    ('a, b and c', 'a')
    """
    every = list(things)
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def cause(error: BaseException) -> str:
    """Say what went wrong without a traceback."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


class PluginError(InputError):
    """A failure whose message already names the plugin."""


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, in the singular or the plural.

    >>> counted(1, "pair"), counted(6000, "pair")
    ('1 pair', '6,000 pairs')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_ranges(numbers: Iterable[int]) -> str:
    """Write increasing whole numbers, with neighbours as a range.

    >>> in_ranges([0, 1, 2, 7])
    '0-2, 7'
    """
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    ranges = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in ranges)
