"""The Gaussian kernel."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "kernel",
            "rbf",
            "biofw_rbf.rbf:Rbf",
            "exp(-alpha Σ (x-y)² / m), where m is the training samples' mean of that sum.",
        )
    ]
