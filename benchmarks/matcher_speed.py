"""One fold of a slow matcher on two workers against one, from the start of a run to its result.

The matcher sleeps, so other work on the machine changes little, and the time is the wall's.
"""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

import biofw
from biofw.api import Array, Comparator, Dataset, Listing, Sample
from timing import report, seconds

SUBJECTS, EACH, SECONDS = 10, 4, 0.1


class People(Dataset):
    def read(self, folder: object) -> Listing:
        features = np.random.default_rng(0).normal(size=(SUBJECTS * EACH, 8))
        return Listing(
            [Sample(str(row), str(row // EACH), features=each) for row, each in enumerate(features)]
        )


@dataclass
class Sleeper(Comparator):
    def compare(self, probe: Array, reference: Array) -> float:
        time.sleep(SECONDS)
        return float(probe @ reference)


def main() -> None:
    file = {"name": "slow", "dataset": People(), "protocol": "all-pairs"}
    scores = []

    def run(jobs: int) -> None:
        result = biofw.run(file, {"m": {"comparator": Sleeper()}}, jobs=jobs, cache=False)["m"]
        scores.append(result.outcomes[0].scores)
        print(f"{result.counts['comparisons']} comparisons on {jobs}", end=", ")

    two, one = (seconds(partial(run, jobs), repeats=1) for jobs in (2, 1))
    np.testing.assert_array_equal(*scores)
    print(f"in {two:.1f} s and {one:.1f} s")
    report("two workers, times as fast as one", one / two, at_least=1.8)


if __name__ == "__main__":
    main()
