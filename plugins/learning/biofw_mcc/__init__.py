"""Metric learning by collapsing classes."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "mcc",
            "biofw_mcc.mcc:Mcc",
            "A Mahalanobis distance learned by collapsing each subject to a point.",
        )
    ]
