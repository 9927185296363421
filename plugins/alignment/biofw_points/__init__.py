"""Aligners that change the landmarks and leave the pixels alone."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "landmark-noise",
            "biofw_points.noise:LandmarkNoise",
            "Move each landmark by a set distance in a random direction.",
        ),
        Plugin(
            "aligner",
            "landmark-means",
            "biofw_points.means:LandmarkMeans",
            "Replace the landmarks by the means of groups of them.",
        ),
    ]
