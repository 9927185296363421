"""The metrics of verification."""

from biofw.api import Plugin, hookimpl

_METRICS = {
    "eer": ("Eer", "The error rate at which false matches and misses are equally common."),
    "auc": ("Auc", "The chance that a mated score exceeds a non-mated one."),
    "accuracy@eer": ("AccuracyAtEer", "One minus the equal error rate."),
    "accuracy": ("Accuracy", "The share of right decisions, at a threshold fixed beforehand."),
    "hter": ("Hter", "The mean of the two error rates, at a threshold fixed beforehand."),
    "fmr": ("Fmr", "The false match rate, at a threshold fixed beforehand."),
    "fnmr": ("Fnmr", "The false non-match rate, at a threshold or as fnmr@fmr=0.01."),
    "tar": ("Tar", "The true accept rate at a false accept rate, as tar@far=1e-4."),
    "zero-fmr": ("ZeroFmr", "The lowest false non-match rate with no false match."),
    "zero-fnmr": ("ZeroFnmr", "The lowest false match rate with no false non-match."),
    "d-prime": ("DPrime", "How many standard deviations lie between the two classes of scores."),
}


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("metric", name, f"biofw_error_rates.metrics:{target}", summary)
        for name, (target, summary) in _METRICS.items()
    ]
