"""What a gallery's kept templates save `biofw identify`, with a face network. Needs BIOFW_DATA.

The gallery is some of LFW's raw photos, and the networks are those of network_speed.py. Each figure
is the processor time of the whole command, on one core.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import yaml

from timing import biofw

DATA = Path(os.environ["BIOFW_DATA"]).absolute()
NETWORK = {"model": str(DATA / "networks" / "mobilefacenet.onnx"), "mean": 127.5, "std": 128}
METHOD = {
    "aligner": [{"yunet": {"model": str(DATA / "networks" / "yunet_n_dynamic.onnx")}}, "arcface"],
    "descriptor": {"onnx": NETWORK},
    "comparator": "cosine",
}


def timed(title: str, folder: Path, *probes: object) -> str:
    """Print the processor time of one search, and return its JSON."""
    arguments = folder / "model.npz", *probes, "--gallery", folder / "gallery", "--json"
    run = biofw("identify", *arguments, BIOFW_CACHE=str(folder / "cache"))
    print(f"{title}: {run.processor_seconds:.1f} s", flush=True)
    return run.output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=1000, help="in the gallery")
    count = parser.parse_args().photos
    photos = sorted((DATA / "lfw" / "lfw").glob("*/*.jpg"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "method.yaml").write_text(yaml.safe_dump(METHOD))
        method, model = folder / "method.yaml", folder / "model.npz"
        biofw("train", "demo", "--method", method, "--threshold", 0.5, "--out", model, "--jobs", 1)
        for photo in photos[:count]:
            (subject := folder / "gallery" / photo.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, subject)
        first = timed("The first search", folder, photos[-1])
        assert timed("The second", folder, photos[-1]) == first
        timed("100 probes", folder, *photos[-100:])
        shutil.copy(photos[count], folder / "gallery" / photos[count // 2].parent.name)
        timed("With one more photo", folder, photos[-1])


if __name__ == "__main__":
    main()
