"""Draw det.svg, from generated embeddings: python docs/pictures/det.py"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import biofw
from biofw.api import Array, Comparator, Dataset, Listing, Sample
from biofw.reports.plots.style import rendered


class Clusters(Dataset):
    def read(self, folder: Path | None) -> Listing:
        rng = np.random.default_rng(0)
        centres = rng.standard_normal((400, 1, 80))
        vectors = (centres + 0.9 * rng.standard_normal((400, 5, 80))).astype(np.float32)
        return Listing(
            [
                Sample(f"{subject}-{number}", f"s{subject}", features=vectors[subject, number])
                for subject, number in np.ndindex(400, 5)
            ]
        )


@dataclass
class CosineOfTheFirst(Comparator):
    dimensions: int

    def score_block(self, probes: Array, gallery: Array) -> Array:
        sides = (side[:, : self.dimensions] for side in (probes, gallery))
        one, other = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in sides)
        return one @ other.T


if __name__ == "__main__":
    methods = {f"{n} dimensions": {"comparator": CosineOfTheFirst(n)} for n in (80, 56, 36, 20)}
    protocol = {"dataset": Clusters(), "protocol": {"verification": {"folds": 5}}}
    run = biofw.run({"name": "generated", **protocol, "methods": methods}, jobs=1)
    figure = biofw.leaderboard(*run.results).plot("det").figure
    Path(__file__).with_name("det.svg").write_bytes(rendered(figure, "svg"))
