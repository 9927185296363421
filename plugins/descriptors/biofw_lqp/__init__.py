"""Local quantised patterns."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "lqp",
            "biofw_lqp.lqp:Lqp",
            "Local patterns over several circles, quantised by a learned codebook.",
        )
    ]
