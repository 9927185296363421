"""Re-ranking: comparators that score two samples by their neighbours in the test."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "k-reciprocal",
            "biofw_reranking.k_reciprocal:KReciprocal",
            "Re-ranking by the k-reciprocal neighbours that two samples share. Transductive.",
        )
    ]
