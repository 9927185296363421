"""A cold run of a face network on LFW's raw photos, against a plain script. Needs BIOFW_DATA.

It reads networks/yunet_n_dynamic.onnx and networks/mobilefacenet.onnx there. Both sides use one
core, and are compared by processor time. All of LFW takes about two minutes on each side.
"""

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import yaml
from skimage.transform import SimilarityTransform

from biofw.api import Array
from timing import biofw, report

DATA = Path(os.environ["BIOFW_DATA"]).absolute()
METHOD = Path(__file__).resolve().parents[1] / "examples" / "mobilefacenet" / "method.yaml"
TEMPLATE = np.column_stack(
    [[38.2946, 73.5318, 56.0252, 41.5493, 70.7299], [51.6963, 51.5014, 71.7366, 92.3655, 92.2041]]
)
FOLDS, PAIRS = 10, 300


def shortened_lfw(folder: Path, count: int) -> list[list[str]]:
    """Lay out a data folder with each fold's first `count` pairs of either kind. Return those."""
    lines = (DATA / "lfw" / "pairs.txt").read_text().splitlines()[1:]
    kept = [line for number, line in enumerate(lines) if number % PAIRS < count]
    (folder / "lfw").mkdir(parents=True)
    (folder / "lfw" / "pairs.txt").write_text("\n".join([f"{FOLDS}\t{count}", *kept, ""]))
    for name in ("lfw/lfw", "networks"):
        (folder / name).symlink_to(DATA / name)
    return [line.split() for line in kept]


def photos_of(pair: list[str]) -> list[str]:
    first, one, second, other = pair if len(pair) == 4 else (*pair[:2], pair[0], pair[2])
    return [
        f"{name}/{name}_{int(number):04}.jpg" for name, number in ((first, one), (second, other))
    ]


def plain_features(photos: list[str]) -> tuple[dict[str, Array], Counter[str]]:
    """Return each photo's features at unit length, and the seconds in the detector and network."""
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(DATA / "networks" / "mobilefacenet.onnx", options)
    weights = str(DATA / "networks" / "yunet_n_dynamic.onnx")
    detector = cv2.FaceDetectorYN.create(weights, "", (250, 250), 0.6)
    features, spent = {}, Counter[str]()
    for photo in photos:
        pixels = cv2.imread(str(DATA / "lfw" / "lfw" / photo))
        start = time.thread_time()
        faces = detector.detect(pixels)[1]
        spent["detector"] += time.thread_time() - start
        if faces is None:
            features[photo] = np.full(128, np.nan)
            continue
        face = faces[np.linalg.norm(faces[:, :2] + faces[:, 2:4] / 2 - 125, axis=1).argmin()]
        warp = SimilarityTransform.from_estimate(face[4:14].reshape(5, 2), TEMPLATE)
        crop = cv2.warpAffine(pixels, warp.params[:2], (112, 112))
        blob = cv2.dnn.blobFromImage(crop, 1 / 128, mean=(127.5,) * 3, swapRB=True)
        start = time.thread_time()
        (vector,) = network.run(None, {"data": blob})[0]
        spent["network"] += time.thread_time() - start
        features[photo] = vector / np.linalg.norm(vector)
    return features, spent


def plain_accuracy(pairs: list[list[str]], features: dict[str, Array]) -> float:
    """Test each fold at the threshold that is best on the other nine."""
    scores = np.array([np.dot(*map(features.get, photos_of(pair))) for pair in pairs])
    mated = np.array([len(pair) == 3 for pair in pairs])
    right = (scores >= np.linspace(-1, 1, 401)[:, None]) == mated
    by_fold = right.reshape(len(right), FOLDS, -1).mean(axis=2)
    best = (by_fold.sum(axis=1, keepdims=True) - by_fold).argmax(axis=0)
    return float(by_fold[best, np.arange(FOLDS)].mean())


def cold_run(folder: Path, out: Path) -> tuple[float, float]:
    """Return the example method's accuracy and processor time, from the start of the command."""
    method = yaml.safe_load(METHOD.read_text())
    method["descriptor"]["onnx"]["model"] = str(DATA / "networks" / "mobilefacenet.onnx")
    (folder / "method.yaml").write_text(yaml.safe_dump(method))
    run = biofw(
        *("run", "lfw", "--method", folder / "method.yaml", "--data", folder / "data"),
        *("--jobs", 1, "--out", out, "--json"),
        BIOFW_CACHE=str(folder / "cache"),
    )
    figures = json.loads(run.output)["results"][0]["metrics"]
    return figures["accuracy"]["mean"], run.processor_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=PAIRS, help="of each kind in each fold")
    parser.add_argument("--out", type=Path, help="where to keep the result folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        pairs = shortened_lfw((folder := Path(name)) / "data", options.pairs)
        photos = sorted({photo for pair in pairs for photo in photos_of(pair)})
        # The run goes on beside the script, so that both meet the same load on the machine.
        with ThreadPoolExecutor(1) as beside:
            running = beside.submit(cold_run, folder, options.out or folder / "results")
            start = time.thread_time()
            features, spent = plain_features(photos)
            script = time.thread_time() - start
            accuracy, ours = running.result()
    print(f"{len(photos):,} photos: biofw {ours:.1f} s, the script {script:.1f} s, of which")
    print(f"the detector {spent['detector']:.1f} s and the network {spent['network']:.1f} s")
    print(f"accuracy: biofw {accuracy:.2%}, the script {plain_accuracy(pairs, features):.2%}")
    print(f"cold run over the script: {ours / script:.3g}")
    report("cold run over the bare detector and network", ours / spent.total(), at_most=1.15)


if __name__ == "__main__":
    main()
