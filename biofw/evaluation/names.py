"""Turn a metric's name into its plugin with its parameters. Nothing else reads a name.

A name is a plugin's, then perhaps a number, then perhaps parameters: `eer`, `rank5`,
`landmarks-within-0.1`, `fnmr@fmr=1e-4` or `cost@p=0.05,miss=10`.
"""

import re
import typing
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import lru_cache
from types import NoneType, UnionType
from typing import Any

from biofw.api import InputError, Metric
from biofw.messages import cause, nearest
from biofw.metrics.pair_figures import rate
from biofw.registry import Registry, registry

_NUMBER = re.compile(r"-?((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e-?[0-9]+)?)", re.IGNORECASE)
_AT_A_TARGET = re.compile(r"@\s*(fmr|far|fpir)", re.IGNORECASE)


class UnknownMetricError(InputError):
    """No installed plugin has a metric's name."""


@dataclass(frozen=True, eq=False)
class NamedMetric:
    """A metric with its parameters, and its name in the one spelling that biofw writes."""

    name: str
    metric: Metric


def resolve_metric(name: str) -> NamedMetric:
    """Return the installed metric that a name stands for.

    Raises:
        InputError: If no plugin has the name, or if its parameters are wrong.

    >>> resolve_metric("fnmr@fmr=1e-4").name, resolve_metric("rank5").metric
    ('fnmr@fmr=0.0001', Rank(rank=5))
    """
    if isinstance(found := _resolved(registry(), name), InputError):
        raise type(found)(str(found))
    return found


def known_metric(name: str) -> Metric | None:
    """Return the metric that a figure's name stands for, or None if it is a protocol's own."""
    found = _resolved(registry(), name)
    return None if isinstance(found, InputError) else found.metric


def kin_of(name: str) -> Iterator[type[Metric]]:
    """Return the plugins whose names start a figure's, which a protocol may spell as `rank_1`."""
    for plugin in filter(name.startswith, registry().names("metric")):
        with suppress(InputError):  # A broken plugin costs only those who ask for it.
            yield _plugin_class(registry(), plugin)


def has_target(name: str) -> bool:
    """Tell whether a figure picks a threshold to meet a target, as `fnmr@fmr=0.01` does."""
    if metric := known_metric(name):
        return metric.has_target
    return bool(_AT_A_TARGET.search(name))  # A protocol's own figure has only its name to go by.


def spelled_as_in(names: Iterable[str], name: str) -> str:
    """Return a metric's name, with any `/condition`, as it stands or would stand among others."""
    whole, slash, part = name.partition("/")
    wholes = [other for other in names if "/" not in other]
    if whole not in wholes:
        whole = _spelled(whole)
        whole = next((other for other in wholes if _spelled(other) == whole), whole)
    return whole + slash + part


def plugin_names(name: str | None, figures: Iterable[str] = ()) -> list[str]:
    """Return the metric to measure so that a name can rank, unless it is among the figures.

    It is left out if no plugin has it, so that the caller can suggest one of the figures.
    """
    if name is None or (whole := name.partition("/")[0]) in figures:
        return []
    try:
        return [resolve_metric(whole).name]
    except UnknownMetricError:
        return []


def _spelled(name: str) -> str:
    return resolve_metric(name).name if known_metric(name) else name


@lru_cache(maxsize=1024)
def _resolved(installed: Registry, name: str) -> NamedMetric | InputError:
    try:
        plugin, number, texts = _split(installed, name)
        component = _plugin_class(installed, plugin)
        if number is not None:
            if (key := str(component.numbered_by)) in texts:
                raise InputError(f"'{name}' gives its '{key}' twice.")
            texts[key] = number
        parameters = _parameters(component, texts, name)
        return NamedMetric(
            _name(plugin, component, parameters), _built(component, parameters, name)
        )
    except InputError as error:
        return error


def _split(installed: Registry, name: str) -> tuple[str, str | None, dict[str, str]]:
    """Return the plugin's name, the number that follows it, and the parameters after `@`."""
    head, at, tail = name.rpartition("@")
    if not at or "=" not in tail:
        head, tail = name, ""
    settings = [setting.partition("=") for setting in tail.split(",") if tail]
    texts = {key.strip(): value.strip() for key, _, value in settings}
    if len(texts) < len(settings) or not all(texts.values()) or "/" in tail:
        raise InputError(f"'{name}' must give each parameter once, as in fnmr@fmr=0.01.")
    readings = [
        (plugin, number[1] if number else None)
        for plugin in installed.names("metric")
        if head.startswith(plugin)
        and ((number := _NUMBER.fullmatch(head, len(plugin))) or head == plugin)
        and (not number or _plugin_class(installed, plugin).numbered_by)
    ]
    if not readings:
        raise _unknown(installed, name)
    if len(readings) > 1:
        plugins = " and ".join(f"'{plugin}'" for plugin, _ in readings)
        raise InputError(f"the metrics {plugins} both answer to '{name}'. Uninstall or rename one.")
    return *readings[0], texts


def _unknown(installed: Registry, name: str) -> UnknownMetricError:
    hint = nearest(name.partition("@")[0], installed.names("metric"))
    broken = "".join(f" Note that {problem}" for problem in installed.broken)
    return UnknownMetricError(f"no metric is named '{name}'. {hint}{broken}")


def _plugin_class(installed: Registry, plugin: str) -> type[Metric]:
    component = installed.load("metric", plugin)
    assert issubclass(component, Metric)
    return component


def _parameters(component: type[Metric], texts: dict[str, str], name: str) -> dict[str, Any]:
    """Return the given parameters as values, in the order in which the plugin declares them."""
    declared: dict[str, Any] = {}
    if is_dataclass(component):
        declared = {field.name: field for field in fields(component) if field.init}
    for key in texts.keys() - declared.keys():
        raise InputError(f"the metric '{name}' has no parameter '{key}'. {nearest(key, declared)}")
    for key, field in declared.items():
        if key not in texts and field.default is field.default_factory is MISSING:
            example = f"{name}NUMBER" if key == component.numbered_by else f"{name}@{key}=VALUE"
            raise InputError(f"the metric '{name}' needs its '{key}', as in {example}.")
    hints = typing.get_type_hints(component, include_extras=True) if texts else {}
    return {
        key: _value(texts[key], hints[key], f"in the metric '{name}', '{key}'")
        for key in declared
        if key in texts
    }


def _value(text: str, hint: Any, label: str) -> Any:
    options = typing.get_args(hint) if isinstance(hint, UnionType) else (hint,)
    kind, *others = (option for option in options if option is not NoneType)
    if not others and kind in (int, float, str):
        try:
            return kind(text)
        except ValueError:
            what = "a whole number" if kind is int else "a number"
            raise InputError(f"{label} must be {what}, not '{text}'.") from None
    # Plain numbers are spared pydantic, whose import would slow every `biofw metrics`.
    from biofw.components.place import Place
    from biofw.components.validation import validated

    return validated(text, hint, label, Place())


def _built(component: type[Metric], parameters: dict[str, Any], name: str) -> Metric:
    try:
        metric = component(**parameters)
        metric.load()
    except Exception as error:
        raise InputError(f"the metric '{name}': {cause(error)}") from error
    if not isinstance(getattr(metric, "lower_is_better", None), bool):
        raise InputError(f"the metric '{name}' must set lower_is_better to True or False.")
    return metric


def _name(plugin: str, component: type[Metric], parameters: dict[str, Any]) -> str:
    texts = {
        key: rate(value) if isinstance(value, float) else str(value)
        for key, value in parameters.items()
    }
    if (key := component.numbered_by) in texts:
        plugin += "-" * isinstance(parameters[key], float) + texts.pop(key)
    settings = ",".join(f"{key}={text}" for key, text in texts.items())
    return f"{plugin}@{settings}" if settings else plugin
