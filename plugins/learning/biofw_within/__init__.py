"""Methods that model how two samples of one subject differ."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "transform",
            "wccn",
            "biofw_within.wccn:Wccn",
            "Whiten the differences within mated pairs.",
        ),
        Plugin(
            "comparator",
            "joint-bayesian",
            "biofw_within.joint_bayesian:JointBayesian",
            "The likelihood ratio of a pair, with Gaussian identity and variation.",
        ),
    ]
