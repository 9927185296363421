"""The worst of several rates, such as those of the species of attack.

The highest of many estimates is too high on average, so its own interval would often miss.
"""

from collections.abc import Mapping
from dataclasses import replace

from biofw.metrics.inference.measure import Measure, summarise
from biofw.metrics.inference.student import t_quantile
from biofw.metrics.inference.uncertainty import LEVEL, Evidence, interval


def worst_of(parts: Mapping[str, Measure]) -> Measure:
    """Return the highest of some rates, with bounds that allow for its having been picked.

    Its upper bound is the highest of theirs. So is its lower one, after Bonferroni's correction
    among the rates that could be the highest. It has a paired test only where one alone could be.

    Args:
        parts: Rates with their evidence, by the names that a doubt calls them. The first of
            equal ones is taken.
    """
    worst = max(parts.values(), key=lambda part: part.value or 0)
    if len(parts) == 1:
        return worst
    assert worst.evidence is not None
    subjects = worst.evidence().subjects
    known: dict[str, tuple[float, Evidence, tuple[float, float]]] = {}
    for name, part in parts.items():
        summary = summarise([part])
        evidence = summary.evidence()
        assert part.value is not None and evidence is not None
        if summary.interval is None:
            why = f"{evidence.doubt}, for {name}"
            return replace(worst, bounds=None, evidence=lambda: Evidence.doubted(subjects, why))  # noqa: B023
        known[name] = part.value, evidence, summary.interval
    floor = max(low for _, _, (low, _) in known.values())
    rivals = [each for each in known.values() if each[2][1] >= floor]
    low = max(_lower_bound(*rival, len(rivals)) for rival in rivals)
    worst = replace(worst, bounds=(low, max(high for _, _, (_, high) in rivals)))
    if len(rivals) == 1:
        return worst
    why = "no one species is clearly the worst"
    return replace(worst, evidence=lambda: Evidence.doubted(subjects, why))


def _lower_bound(value: float, evidence: Evidence, own: tuple[float, float], rivals: int) -> float:
    """Among equal rivals the upper bound hardly ever fails, so the lower ones share the 5%."""
    rivals = max(rivals, 2)
    if evidence.doubt:
        return own[0] * 2 / rivals
    degrees = evidence.degrees_of_freedom
    wider = t_quantile(degrees, 1 - (1 - LEVEL) / rivals) / t_quantile(degrees, (1 + LEVEL) / 2)
    bulk = evidence.bulk and evidence.bulk.scaled(wider)
    bounds = interval(
        value, replace(evidence, influence=evidence.influence * wider, bulk=bulk), True
    )
    assert bounds is not None
    return bounds[0]
