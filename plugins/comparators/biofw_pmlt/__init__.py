"""Probabilistic mapping with local transformations."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "pmlt",
            "biofw_pmlt.pmlt:Pmlt",
            "The likelihood that the probe is a deformed, relit template.",
        )
    ]
