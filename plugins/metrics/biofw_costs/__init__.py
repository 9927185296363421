"""The metrics of costs and calibration."""

from biofw.api import Plugin, hookimpl

_METRICS = {
    "min-dcf": ("MinDcf", "The least detection cost of any threshold, as min-dcf@p=0.05."),
    "act-dcf": ("ActDcf", "The detection cost of log-likelihood ratios, as act-dcf@p=0.05."),
    "cllr": ("Cllr", "What the scores cost in bits, taken for log-likelihood ratios."),
    "min-cllr": ("MinCllr", "The least cllr of any increasing map of the scores."),
}


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("metric", name, f"biofw_costs.metrics:{target}", summary)
        for name, (target, summary) in _METRICS.items()
    ]
