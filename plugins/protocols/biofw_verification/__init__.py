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
            "pair-list",
            "biofw_verification.pair_list:ListedPairs",
            "Same person or not, on a dataset's list of pairs, with no training.",
        ),
        Plugin(
            "protocol",
            "all-pairs",
            "biofw_verification.all_pairs:AllPairs",
            "Same person or not, all against all, for low false match rates.",
        ),
    ]
