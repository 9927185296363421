"""k-reciprocal re-ranking at Market-1501's size, against torchreid's, on one core each.

Each side is charged the processor time from the features to the matrix of re-ranked scores. For
biofw that is what a run with an empty cache records for the method. Its memory is that of the whole
command, whose time is printed too. The peer takes about 9 GB. It needs only NumPy, so it is
installed without its dependencies into `--peers DIR`, and runs from this file too.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from timing import Measured, biofw, command, report

PEER = "torchreid==0.2.5"
PROBES, GALLERY, SUBJECTS, DIMENSIONS, CAMERAS = 3368, 15913, 750, 512, 6
DISTRACTORS = 2798 / GALLERY
ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
PROTOCOL = """name: market-sized
dataset: {manifest: {path: list.csv}}
protocol: reidentification
methods:
  reranked: {features: features.npz, comparator: k-reciprocal}
"""


def generated(share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return unit features, subjects and cameras, the probes' first, and the number of probes."""
    rng = np.random.default_rng(0)
    probes, gallery, people = (round(share * count) for count in (PROBES, GALLERY, SUBJECTS))
    strangers = round(DISTRACTORS * gallery)
    enrolled = rng.integers(people, size=gallery - strangers)
    subjects = np.r_[rng.integers(people, size=probes), enrolled, people : people + strangers]
    cameras = rng.integers(CAMERAS, size=len(subjects))
    x = rng.standard_normal((people + strangers, DIMENSIONS), np.float32)[subjects]
    x += 0.3 * rng.standard_normal((CAMERAS, DIMENSIONS), np.float32)[cameras]
    x += 2.7 * rng.standard_normal(x.shape, np.float32)
    return x / np.linalg.norm(x, axis=1, keepdims=True), subjects, cameras, probes


def write(folder: Path, x: np.ndarray, subjects: np.ndarray, cameras: np.ndarray, probes: int):
    ids = [f"image{row:05}" for row in range(len(x))]
    np.savez(folder / "features.npz", ids=ids, features=x)
    lines = [
        f"{ids[row]},person{subjects[row]},c{cameras[row]},{'probe' if row < probes else 'gallery'}"
        for row in range(len(x))
    ]
    (folder / "list.csv").write_text("\n".join(["id,subject,camera,role", *lines, ""]))
    (folder / "protocol.yaml").write_text(PROTOCOL)


def run_peer(peers: Path, folder: Path, probes: int) -> None:
    """Save torchreid's distances, and print the seconds that they took."""
    re_ranking = runpy.run_path(str(peers / "torchreid/reid/utils/rerank.py"))["re_ranking"]
    q, g = np.split(np.load(folder / "features.npz")["features"], [probes])
    start = time.process_time()
    blocks = [np.sqrt(np.maximum(2 - 2 * (a @ b.T), 0)) for a, b in ((q, g), (q, q), (g, g))]
    distances = re_ranking(*blocks)
    print(time.process_time() - start)
    np.save(folder / "peer.npy", distances)


def figures(scores: np.ndarray, subjects: np.ndarray, cameras: np.ndarray) -> dict[str, float]:
    """Return rank 1 and mAP by Market-1501's rule, without biofw."""
    probes, firsts, precisions = len(scores), [], []
    for row, subject, camera in zip(scores, subjects, cameras, strict=False):
        mated = subjects[probes:] == subject
        counted = ~(mated & (cameras[probes:] == camera))
        if len(ranks := 1 + np.flatnonzero(mated[counted][np.argsort(-row[counted])])):
            firsts.append(ranks[0] == 1)
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return {"rank1": float(np.mean(firsts)), "map": float(np.mean(precisions))}


def stored_scores(result_folder: str, probes: int) -> np.ndarray:
    """Return a result's scores in the order of the manifest."""
    from biofw import load

    result = load(result_folder)
    rows = np.array([int(sample.id.removeprefix("image")) for sample in result.experiment.samples])
    (outcome,) = result.outcomes
    first, second = outcome.fold.test.sides
    scores = np.empty_like(outcome.scores)
    scores[rows[first], rows[second] - probes] = outcome.scores
    return scores


def run_biofw(folder: Path) -> Measured:
    """Run the protocol in a folder."""
    arguments = folder / "protocol.yaml", "--jobs", 1, "--out", folder / "out", "--json"
    return biofw("run", *arguments, BIOFW_CACHE=str(folder / "cache"), **ONE_CORE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, metavar="DIR")
    parser.add_argument("--share", type=float, default=1, help="of the full size")
    parser.add_argument("--as-peer", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        return run_peer(options.peers, Path(options.as_peer[0]), int(options.as_peer[1]))
    if not (options.peers / "torchreid").exists():
        install = "-m", "pip", "install", "--no-deps", "--target", options.peers, PEER
        subprocess.run([sys.executable, *install], check=True)
    with tempfile.TemporaryDirectory() as name:  # So that nothing is left to compile.
        write(Path(name), *generated(0.01))
        run_biofw(Path(name))
    x, subjects, cameras, probes = generated(options.share)
    with tempfile.TemporaryDirectory() as name:
        write(folder := Path(name), x, subjects, cameras, probes)
        ours = run_biofw(folder)
        (result,) = json.loads(ours.output)["results"]
        found = {name: result["metrics"][name]["mean"] for name in ("rank1", "map")}
        our_seconds, whole_seconds = result["timings"]["total"], ours.processor_seconds
        print(f"biofw: {our_seconds:.1f} s, {ours.gigabytes:.2f} GB, {found}")
        print(f"From the manifest to the stored result and its intervals: {whole_seconds:.1f} s")
        arguments = __file__, "--peers", options.peers, "--as-peer", folder, probes
        peer = command([sys.executable, *arguments], **ONE_CORE)
        theirs, their_seconds = -np.load(folder / "peer.npy"), float(peer.output)
        expected = figures(theirs, subjects, cameras)
        print(f"torchreid: {their_seconds:.1f} s, {peer.gigabytes:.2f} GB, {expected}")
        gaps = np.abs(stored_scores(result["folder"], probes) - theirs)
    print(f"Without re-ranking: {figures(x[:probes] @ x[probes:].T, subjects, cameras)}")
    print(f"{np.mean(gaps > 1e-5):.2g} of the scores differ by over 1e-5, at most {gaps.max():.2g}")
    difference = max(abs(found[name] - expected[name]) for name in found)
    report("Largest difference in a figure", difference, at_most=1e-4)
    report("torchreid's time over biofw's", their_seconds / our_seconds, at_least=5)
    return report("Peak memory of all processes, in GB", ours.gigabytes, at_most=2)


if __name__ == "__main__":
    main()
