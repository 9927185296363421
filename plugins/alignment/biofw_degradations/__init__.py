"""Aligners that spoil a picture and keep its size, for a protocol's `degrade`."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    stages = [
        ("blur", "Blur", "Blur with a Gaussian."),
        ("resolution", "Resolution", "Shrink, and enlarge again to the same size."),
        ("jpeg", "Jpeg", "Compress as JPEG, and decode again."),
        ("noise", "Noise", "Add Gaussian noise."),
        ("occlusion", "Occlusion", "Cover a rectangle at a random place."),
    ]
    return [
        Plugin("aligner", name, f"biofw_degradations.pictures:{component}", summary)
        for name, component, summary in stages
    ]
