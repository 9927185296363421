"""Homogeneous additive kernels through their density: explicit maps, and a learned density."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "transform",
            "feature-map",
            "biofw_feature_maps.feature_map:FeatureMap",
            "Features whose dot product approximates a homogeneous additive kernel.",
        ),
        Plugin(
            "kernel",
            "learned-density",
            "biofw_feature_maps.learned_density:LearnedDensity",
            "A homogeneous additive kernel learned from pairs, for histograms.",
        ),
    ]
