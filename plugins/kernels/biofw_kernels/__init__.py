"""The linear kernel, kernels on histograms, and weighted sums of kernels."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("kernel", "linear", "biofw_kernels.kernels:Linear", "Σ xy"),
        Plugin(
            "kernel",
            "bhattacharyya",
            "biofw_kernels.kernels:Bhattacharyya",
            "Σ √(xy), for histograms.",
        ),
        Plugin("kernel", "chi2", "biofw_kernels.kernels:Chi2", "Σ 2xy/(x+y), for histograms."),
        Plugin(
            "kernel",
            "intersection",
            "biofw_kernels.kernels:Intersection",
            "Σ min(x,y), for histograms.",
        ),
        Plugin(
            "kernel",
            "power-mean",
            "biofw_kernels.kernels:PowerMean",
            "Σ ((x^-gamma + y^-gamma)/2)^(-1/gamma), for histograms.",
        ),
        Plugin(
            "kernel",
            "rbf-chi2",
            "biofw_kernels.kernels:RbfChi2",
            "exp(-alpha Σ (x-y)²/(x+y)), for histograms.",
        ),
        Plugin(
            "kernel",
            "weighted-sum",
            "biofw_kernels.weighted_sum:WeightedSum",
            "A weighted sum of other kernels.",
        ),
    ]
