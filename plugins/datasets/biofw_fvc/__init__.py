"""The sets, the protocol and the EER of the Fingerprint Verification Competitions."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "fvc",
            "biofw_fvc.reader:Fvc",
            "A fingerprint set of FVC2000, 2002, 2004 or 2006.",
        ),
        Plugin(
            "protocol",
            "fvc-pairs",
            "biofw_fvc.protocol:FvcPairs",
            "FVC's test: all pairs within a finger, and first impressions across fingers.",
        ),
        Plugin(
            "metric",
            "fvc-eer",
            "biofw_fvc.metric:FvcEer",
            "The equal error rate as FVC reads it, at a threshold and with no interpolation.",
        ),
    ]
