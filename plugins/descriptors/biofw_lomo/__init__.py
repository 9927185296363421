"""Local maximal occurrence."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "lomo",
            "biofw_lomo.lomo:Lomo",
            "The most that each colour and pattern occurs along each row of windows.",
        )
    ]
