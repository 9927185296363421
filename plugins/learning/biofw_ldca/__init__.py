"""Logistic Discriminant Component Analysis."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    summary = "A low-rank distance, by logistic regression on pairs."
    return [Plugin("comparator", "ldca", "biofw_ldca.ldca:Ldca", summary)]
