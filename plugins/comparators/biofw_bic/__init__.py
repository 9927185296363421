"""Moghaddam and Pentland's Bayesian matching."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "bic",
            "biofw_bic.bic:Bic",
            "A Gaussian model of the differences within a subject.",
        )
    ]
