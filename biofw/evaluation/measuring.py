"""Call metric plugins on one set of trials, and hold what they return to its contract."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from biofw.api import InputError, Metric, NoFigureError
from biofw.evaluation.names import resolve_metric
from biofw.messages import PluginError, cause
from biofw.metrics import Measure, mean_of_parts
from biofw.metrics.inference.measure import with_parts
from biofw.trials import Scored


@dataclass(frozen=True)
class Wanted:
    """A metric to measure, by the name that its figure will have."""

    name: str
    if_it_applies: bool = False
    """Whether trials of another kind just go without it. Otherwise they get the reason."""
    in_parts: bool = True
    """Whether a mean over modalities is also given for each two of them."""


def measures_of(scored: Scored, wanted: Iterable[Wanted]) -> dict[str, Measure]:
    """Return each metric's figure by its name, and then the figures of parts as `name/part`."""
    measures: dict[str, Measure] = {}
    by_modality: dict[str, Measure] = {}
    for request in wanted:
        name, metric = request.name, resolve_metric(request.name).metric
        try:
            if scored.parts is None:
                measures[name] = measured(name, metric, scored)
                continue
            parts = {part: measured(name, metric, trials) for part, trials in scored.parts.items()}
        except NoFigureError as reason:
            if not request.if_it_applies:
                measures[name] = _declared(Measure(None, str(reason)), metric)
            continue
        measures[name] = _declared(mean_of_parts(list(parts.values())), metric)
        if request.in_parts and len(parts) > 1:
            by_modality |= {f"{name}/{part}": measure for part, measure in parts.items()}
    return with_parts(measures) | by_modality


def measured(name: str, metric: Metric, scored: Scored) -> Measure:
    """Return one metric's figure, with its direction and its unit.

    Raises:
        NoFigureError: If the metric does not apply to these trials.
        PluginError: If it fails.
    """
    with blaming_metric(name):
        measure = metric.measure(scored)
        if not isinstance(measure, Measure):
            raise InputError(f"it returned a {type(measure).__name__}. Return a Measure(value).")
        if metric.when_unbalanced:
            measure = measure.of_classes(*_class_sizes(scored))
        return _declared(measure, metric)


@contextmanager
def blaming_metric(name: str) -> Iterator[None]:
    """Turn a fault in a metric's code into a `PluginError` that names the metric."""
    try:
        yield
    except (NoFigureError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        hint = " Inputs are shared: copy one before changing it." * ("read-only" in str(error))
        raise PluginError(f"the metric '{name}': {cause(error)}{hint}") from error


def _class_sizes(scored: Scored) -> tuple[int, int]:
    """Count the mated and the non-mated comparisons, of which there may be none."""
    try:
        return len(scored.errors.mated_subjects), scored.errors.non_mated_count
    except NoFigureError:
        return 0, 0


def _declared(measure: Measure, metric: Metric) -> Measure:
    """Give a figure and its parts the metric's direction and unit. NaN is no figure."""
    if measure.value is not None and not math.isfinite(measure.value):
        measure = Measure(None, f"the metric gave {measure.value}")
    parts: Mapping[str, Measure] = {
        name: _declared(part, metric) for name, part in measure.parts.items()
    }
    return replace(
        measure,
        lower_is_better=metric.lower_is_better,
        is_rate=metric.is_rate,
        is_false_match_rate=metric.is_false_match_rate,
        parts=parts,
    )
