"""Comparators that bring several modalities into one space."""

from biofw.api import Plugin, hookimpl

_COMPARATORS = {
    "cmml": (
        "cmml:Cmml",
        "A distance across modalities learned from pairs, linear or with kernels.",
    ),
    "cca": ("correlation:Cca", "The directions in which two modalities correlate most."),
    "pls": ("correlation:Pls", "The directions in which two modalities covary most."),
    "cdfe": ("cdfe:Cdfe", "A space for two modalities with mated pairs near and the others far."),
    "centred-cosine": (
        "centred_cosine:CentredCosine",
        "The cosine once each modality is centred on its own training mean.",
    ),
}


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("comparator", name, f"biofw_latent.{target}", summary)
        for name, (target, summary) in _COMPARATORS.items()
    ]
