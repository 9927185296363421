"""`biofw import` of ten million rows in a random order, against `biofw metrics` on the same."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from timing import biofw, report

EACH = 10


def write_contest(folder: Path, rows: int) -> None:
    """Write all pairs of some samples, with their labels so that both commands can read them."""
    count, rng = round((2 * rows) ** 0.5) + 1, np.random.default_rng(0)
    names = [f"s{number // EACH:04}/{number % EACH}.png" for number in range(count)]
    manifest = "".join(f"{name},{name[:5]}\n" for name in names)
    (folder / "samples.csv").write_text("path,subject\n" + manifest)
    (folder / "contest.yaml").write_text(
        "dataset: {manifest: {path: samples.csv}}\nprotocol: {all-pairs: {permits: [outside-data]}}"
    )
    first, second = np.triu_indices(count, 1)
    with (folder / "scores.csv").open("w") as stream:
        stream.write("probe,reference,label,score\n")
        for part in np.array_split(rng.permutation(len(first)), 100):
            mated = first[part] // EACH == second[part] // EACH
            columns = first[part], second[part], mated, rng.standard_normal(len(part)) + 3 * mated
            stream.writelines(
                f"{names[one]},{names[other]},{label:d},{score:.7f}\n"
                for one, other, label, score in zip(*map(np.ndarray.tolist, columns), strict=True)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows, seconds = parser.parse_args().rows, {}
    with tempfile.TemporaryDirectory() as name:
        write_contest(folder := Path(name), rows)
        protocol, scores = folder / "contest.yaml", folder / "scores.csv"
        commands = {
            "trials": [protocol, "--blind", "--out", folder / "trials.csv"],
            "import": [scores, "--protocol", protocol, "--name", "entry", "--out", folder],
            "metrics": [scores],
        }
        for command, arguments in commands.items():
            run = biofw(command, *arguments)
            seconds[command] = run.processor_seconds
            print(f"{command}: {seconds[command]:.1f} s of processor time, {run.gigabytes:.2f} GB")
    report(
        "an import's time over that of metrics", seconds["import"] / seconds["metrics"], at_most=2
    )


if __name__ == "__main__":
    main()
