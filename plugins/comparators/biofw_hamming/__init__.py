"""The comparator of binary codes."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "hamming",
            "biofw_hamming.hamming:Hamming",
            "Minus the share of bits that differ, with masks and circular shifts, as for irises.",
        )
    ]
