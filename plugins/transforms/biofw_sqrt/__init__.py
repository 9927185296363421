"""The square-root transform."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "transform",
            "sqrt",
            "biofw_sqrt.sqrt:Sqrt",
            "The square root of each component of a histogram.",
        )
    ]
