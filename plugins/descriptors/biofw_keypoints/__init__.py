"""A fingerprint baseline: keypoints on the ridges, and a matcher of them."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "ridge-keypoints",
            "biofw_keypoints.keypoints:RidgeKeypoints",
            "The points where a fingerprint's ridges end, fork or bend, each with its patch.",
        ),
        Plugin(
            "comparator",
            "keypoint-graph",
            "biofw_keypoints.matching:KeypointGraph",
            "How many alike keypoints of two fingerprints also lie alike.",
        ),
    ]
