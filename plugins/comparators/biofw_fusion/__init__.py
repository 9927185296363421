"""Comparators that nest whole methods: fusion, calibration, mirrors, cohorts and members."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "fusion",
            "biofw_fusion.fusion:Fusion",
            "A weighted sum of several methods' scores, learned on held-out training data.",
        ),
        Plugin(
            "comparator",
            "calibrated",
            "biofw_fusion.calibrated:Calibrated",
            "A method's scores as log-likelihood ratios, learned on held-out training data.",
        ),
        Plugin(
            "comparator",
            "mirror",
            "biofw_fusion.mirror:Mirror",
            "A method's scores, pooled over the images and their mirror images.",
        ),
        Plugin(
            "descriptor",
            "mirrored",
            "biofw_fusion.mirror:Mirrored",
            "The mean of an image's features and its mirror image's.",
        ),
        Plugin(
            "comparator",
            "cohort",
            "biofw_fusion.cohort:Cohort",
            "A method's scores, normalised by each sample's scores against training samples.",
        ),
        Plugin(
            "comparator",
            "member-scores",
            "biofw_fusion.member_scores:MemberScores",
            "A method's scores between the members of two templates, pooled into one.",
        ),
    ]
