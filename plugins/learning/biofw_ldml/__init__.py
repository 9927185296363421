"""Logistic Discriminant Metric Learning."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    summary = "A full Mahalanobis matrix, by logistic regression on pairs."
    return [Plugin("comparator", "ldml", "biofw_ldml.ldml:Ldml", summary)]
