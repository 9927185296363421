"""A face detector."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "face-detector",
            "biofw_detector.detector:FaceDetector",
            "Find the box of an upright face. Needs no download.",
        )
    ]
