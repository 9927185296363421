"""The metrics of located landmarks."""

from biofw.api import Plugin, hookimpl

_METRICS = {
    "landmarks-within": ("LandmarksWithin", "The share of close points, as landmarks-within-0.1."),
    "landmark-error": ("LandmarkError", "The mean error, in distances between the eyes."),
}


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("metric", name, f"biofw_landmark_errors.metrics:{target}", summary)
        for name, (target, summary) in _METRICS.items()
    ]
