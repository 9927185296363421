"""`biofw metrics` against `bob bio metrics` on a million rows, and its memory with a large key."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from timing import biofw, command, report

# bob does not import with a current scikit-learn, and it needs setuptools' pkg_resources.
PEERS = ("bob.bio.base", "scikit-learn==1.5.2", "setuptools<80")
MODELS = 500
SPEAKERS, UTTERANCES = 5_000, 30


def installed_bob(folder: Path) -> Path:
    bob = folder / "bin" / "bob"
    if not bob.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", *PEERS], check=True)
    return bob


def write_scores(file: Path, rows: int) -> None:
    """Compare every probe with every model, in the columns that bob's pipelines write."""
    rng = np.random.default_rng(0)
    with file.open("w") as stream:
        stream.write("probe_template_id,probe_subject_id,bio_ref_template_id,")
        stream.write("bio_ref_subject_id,score\n")
        for probe in range(rows // MODELS):
            subject = probe % MODELS
            scores = rng.standard_normal(MODELS) + 3 * (np.arange(MODELS) == subject)
            stream.writelines(
                f"s{subject}/probe{probe},s{subject},s{model}/enrol,s{model},{score!r}\n"
                for model, score in enumerate(scores.tolist())
            )


def write_keyed(scores: Path, key: Path, trials: int) -> None:
    """Write a key as VoxCeleb's is, and Kaldi's scores for the same trials in another order."""
    rng, count = np.random.default_rng(0), SPEAKERS * UTTERANCES
    names = [
        f"id{n // UTTERANCES:05}/{rng.bytes(6).hex()}/{n % UTTERANCES:05}.wav" for n in range(count)
    ]
    # Each utterance meets the next two, which are mostly its speaker's, and others far away.
    first, turn = np.arange(trials) % count, np.arange(trials) // count
    second = (first + np.where(turn < 2, turn + 1, 37 * turn)) % count
    mated = first // UTTERANCES == second // UTTERANCES
    values = rng.standard_normal(trials) + 3 * mated
    for file, row in ((key, "{3:d} {0} {1}\n"), (scores, "{0} {1} {2:.7f}\n")):
        with file.open("w") as stream:
            for part in np.array_split(rng.permutation(trials), 100):
                columns = (each[part].tolist() for each in (first, second, values, mated))
                stream.writelines(
                    row.format(names[one], names[other], value, label)
                    for one, other, value, label in zip(*columns, strict=True)
                )


def against_bob(bob: Path, rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_scores(file := Path(folder, "scores.csv"), rows)
        # Taking turns gives both a warm disk cache and the same share of any other load.
        turns = [
            (
                command([bob, "bio", "metrics", file], PYTHONWARNINGS="ignore"),
                biofw("metrics", file),
            )
            for _ in range(3)
        ]
        eer = json.loads(biofw("metrics", file, "--json").output)["results"][0]["metrics"]["eer"]
    theirs, ours = (min(runs, key=lambda run: run.seconds) for runs in zip(*turns, strict=True))
    percent = re.findall(r"Half Total Error Rate\s+([\d.]+)%", theirs.output)[0]
    print(f"EER: biofw {eer['mean']:.1%}, bob {percent}%")
    for name, run in (("biofw", ours), ("bob", theirs)):
        print(f"{name}, {rows:,} rows: {run.seconds:.2f} s, {run.gigabytes:.2f} GB")
    report("times as fast as bob", theirs.seconds / ours.seconds, at_least=10)


def with_a_key(trials: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_keyed(scores := Path(folder, "scores"), key := Path(folder, "key"), trials)
        size = (scores.stat().st_size + key.stat().st_size) / 1e9
        run = biofw("metrics", scores, "--key", key, "--json")
    eer = json.loads(run.output)["results"][0]["metrics"]["eer"]["mean"]
    # Two unit normals three apart cross at 1.5, with 6.68% of each beyond.
    print(
        f"{trials:,} trials with a key, {size:.2f} GB of text: {run.seconds:.1f} s, EER {eer:.2%}"
    )
    report("peak memory in GB", run.gigabytes, at_most=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="bob's environment, or a new one")
    parser.add_argument("--rows", type=int, default=1_000_000, help="for bob, with --peers")
    parser.add_argument("--trials", type=int, default=15_000_000, help="with a key; 0 for none")
    options = parser.parse_args()
    if options.peers:
        against_bob(installed_bob(options.peers), options.rows)
    if options.trials:
        with_a_key(options.trials)


if __name__ == "__main__":
    main()
