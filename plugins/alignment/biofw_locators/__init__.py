"""Aligners that learn to locate landmarks within a face box."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "mean-shape",
            "biofw_locators.mean_shape:MeanShape",
            "Put each landmark at its mean place in the box.",
        ),
        Plugin(
            "aligner",
            "lssvr",
            "biofw_locators.lssvr:LsSvr",
            "Locate landmarks by a lasso on the Gram columns of HOLD descriptors.",
        ),
        Plugin(
            "aligner",
            "cascade",
            "biofw_locators.cascade:Cascade",
            "Locate landmarks by several regressions on HOLD in turn, with restarts.",
        ),
    ]
