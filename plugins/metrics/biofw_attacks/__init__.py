"""The metrics of presentation attacks, on detectors and on verifiers."""

from biofw.api import Plugin, hookimpl

_METRICS = {
    "apcer": ("Apcer", "The share of attacks that a detector accepts, in the worst species."),
    "bpcer": ("Bpcer", "The share of bona fide samples rejected, also as bpcer@apcer=0.05."),
    "iapar": ("Iapar", "The share of attacks that a verifier accepts, also as iapar@fmr=0.01."),
    "min-a-dcf": ("MinADcf", "A verifier's least cost of misses, false matches and attacks."),
}


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("metric", name, f"biofw_attacks.metrics:{target}", summary)
        for name, (target, summary) in _METRICS.items()
    ]
