"""Give the qualities that a user names to the metrics that take one."""

from collections.abc import Iterable, Sequence

from biofw.api import InputError
from biofw.evaluation.names import resolve_metric

DEFAULT = "edc@fnmr=0.05"


def for_each_quality(metrics: Sequence[str], qualities: Sequence[str]) -> list[str]:
    """Repeat each metric whose parameter `quality` is still open, once for each quality.

    >>> for_each_quality(["eer"], ["blur"])
    ['eer', 'edc@fnmr=0.05,quality=blur']
    """
    if not qualities:
        return list(metrics)
    for quality in qualities:
        if not quality.strip() or set(quality) & set(",/@"):
            raise InputError(
                f"a quality needs a name without a comma, / or @, and {quality!r} is none. Give "
                "--quality once for each."
            )
    names = []
    for name in metrics if any(map(_is_open, metrics)) else [*metrics, DEFAULT]:
        start = f"{name}{',' if '=' in name else '@'}quality="
        names += [start + quality for quality in qualities] if _is_open(name) else [name]
    return names


def qualities_in(metrics: Iterable[str]) -> list[str]:
    """Return the qualities that some metrics read."""
    named = (getattr(resolve_metric(name).metric, "quality", None) for name in metrics)
    return list(dict.fromkeys(quality for quality in named if isinstance(quality, str)))


def _is_open(name: str) -> bool:
    return getattr(resolve_metric(name).metric, "quality", "") is None
