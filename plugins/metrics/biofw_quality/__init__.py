"""The metric that judges a measure of the samples' quality."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    summary = "The area under error against discard for a quality, as edc@fnmr=0.05."
    return [Plugin("metric", "edc", "biofw_quality.metrics:Edc", summary)]
