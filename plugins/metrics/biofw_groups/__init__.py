"""The metrics of who bears the errors, among groups of people."""

from biofw.api import Plugin, hookimpl

_METRICS = {
    "fmr-ratio": ("FmrRatio", "The highest group's FMR over the groups' geometric mean."),
    "fnmr-ratio": ("FnmrRatio", "The highest group's FNMR over the groups' geometric mean."),
    "garbe": ("Garbe", "The mean Gini coefficient of the groups' FMRs and FNMRs."),
    "fdr": ("Fdr", "One less the mean range of the groups' FMRs and FNMRs."),
}


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("metric", name, f"biofw_groups.metrics:{target}", summary)
        for name, (target, summary) in _METRICS.items()
    ]
