"""Transforms of a sequence of frames."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "transform",
            "centre-frames",
            "biofw_frames.frames:CentreFrames",
            "Subtract from each frame the mean of its sample's frames.",
        ),
        Plugin(
            "transform",
            "mean-deviation",
            "biofw_frames.frames:MeanDeviation",
            "Pool any number of frames into their means and deviations.",
        ),
    ]
