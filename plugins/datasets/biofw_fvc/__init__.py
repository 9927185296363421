"""The sets and the protocol of the Fingerprint Verification Competitions."""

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
    ]
