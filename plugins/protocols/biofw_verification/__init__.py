"""The verification protocols."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "protocol",
            "verification",
            "biofw_verification.protocol:Verification",
            "Same person or not, on given or drawn pairs.",
        ),
        Plugin(
            "protocol",
            "all-pairs",
            "biofw_verification.all_pairs:AllPairs",
            "Same person or not, all against all, for low false match rates.",
        ),
    ]
