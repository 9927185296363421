"""NIST's minutiae extractor and matcher, through nbis-py."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "mindtct",
            "biofw_nbis.minutiae:Mindtct",
            "NIST's minutiae of a fingerprint, as an ISO/IEC 19794-2 template.",
        ),
        Plugin(
            "comparator",
            "bozorth3",
            "biofw_nbis.minutiae:Bozorth3",
            "NIST's matcher of minutiae.",
        ),
    ]
