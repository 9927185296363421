"""Linear subspaces."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "transform",
            "pca",
            "biofw_subspace.pca:Pca",
            "Principal components, optionally whitened.",
        ),
        Plugin(
            "transform", "fisher", "biofw_subspace.fisher:Fisher", "Fisher's linear discriminant."
        ),
    ]
