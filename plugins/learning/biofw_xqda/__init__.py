"""Cross-view quadratic discriminant analysis."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "xqda",
            "biofw_xqda.xqda:Xqda",
            "A discriminant subspace with a distance in it, linear or with a kernel.",
        )
    ]
