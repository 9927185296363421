"""Approximate principal components."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "transform",
            "randomised-pca",
            "biofw_randomised_pca.pca:RandomisedPca",
            "Approximate principal components, for thousands of long vectors.",
        )
    ]
