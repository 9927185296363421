"""Protocols in which probes search a gallery."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "protocol",
            "identification",
            "biofw_identification.closed_set:Identification",
            "Which enrolled subject each probe shows (closed set).",
        ),
        Plugin(
            "protocol",
            "reidentification",
            "biofw_identification.reidentification:Reidentification",
            "Find each probe's subject in other cameras' images.",
        ),
        Plugin(
            "protocol",
            "open-set",
            "biofw_identification.open_set:OpenSet",
            "Identification in which some probes are of strangers.",
        ),
    ]
