"""KISSME."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "kissme",
            "biofw_kissme.kissme:Kissme",
            "A Mahalanobis distance from the covariances of mated and non-mated differences.",
        )
    ]
