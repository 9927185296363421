"""What `--by gender` adds to a run over all pairs of LFW's embeddings. Needs BIOFW_DATA."""

import json
import os
import tempfile
from pathlib import Path

from timing import biofw, report


def processor_seconds(*options: str) -> float:
    data = Path(os.environ["BIOFW_DATA"], "lfw-embeddings").absolute()
    manifest = {"path": str(data / "faces.csv"), "features": str(data / "ms1m.npz")}
    protocol = {
        "format": 1,
        "name": "faces",
        "dataset": {"manifest": manifest},
        "protocol": {"all-pairs": {"fmr": [0.0001]}},
        "methods": {"cosine": {"comparator": "cosine"}},
    }
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "faces.yaml")).write_text(json.dumps(protocol))
        run = biofw("run", file, "--out", folder, *options, BIOFW_CACHE=f"{folder}/cache")
    return run.processor_seconds


if __name__ == "__main__":
    for name, options in (("every score", ()), ("a tally", ("--max-scores", "1000000"))):
        runs = [[processor_seconds(*options, *by) for by in ((), ("--by", "gender"))] for _ in "12"]
        plain, by_gender = map(min, zip(*runs, strict=True))
        print(f"{name}: {plain:.1f} s, and {by_gender:.1f} s by gender")
        report("times as long", by_gender / plain, at_most=1.3)
