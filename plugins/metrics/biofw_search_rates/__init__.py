"""The metrics of searches of a gallery."""

from biofw.api import Plugin, hookimpl

_METRICS = {
    "rank": ("Rank", "The share of probes whose mate is within a rank, as rank5."),
    "map": ("MeanAveragePrecision", "How early all of a probe's mates come."),
    "map-trapezoid": ("TrapezoidPrecision", "The same, as Market-1501's script computes it."),
    "minp": ("MeanInversePenalty", "How early a probe's last mate comes."),
    "fpir": ("Fpir", "The share of strangers' searches that find someone."),
    "fnir": ("Fnir", "The share of mated searches that miss, as fnir@fpir=0.01."),
}


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("metric", name, f"biofw_search_rates.metrics:{target}", summary)
        for name, (target, summary) in _METRICS.items()
    ]
