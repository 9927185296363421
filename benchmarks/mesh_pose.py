"""What the aligner 'mesh' adds to its start, on the unseen people of LFW's view 1.

For each start: the landmarks' mean error in eye distances, and the rank correlation of the yaw
with the annotated pose. "placed" is the 3D face laid on the start without a look at the image.
The last start is that of a raw photo. Its cascade learns from all the training images.

    python benchmarks/mesh_pose.py [IMAGES]

IMAGES limits both the training and the test images. By default, all are used.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

import biofw
from biofw.api import Failure, Image, Training
from biofw.data.decoders.decoding import content_digest, pixels_of
from biofw.engine.loading import read_dataset
from biofw_mesh.compiled import project
from biofw_mesh.posed import placed
from timing import report

STARTS = {
    "annotated": [],
    "noise 0.1": [biofw.create("aligner", "landmark-noise", distance=0.1)],
    "noise 0.2": [biofw.create("aligner", "landmark-noise", distance=0.2)],
    "mean-shape": [biofw.create("aligner", "mean-shape")],
    "detector, cascade": [
        biofw.create("aligner", "face-detector", expect_face=True, thorough=True),
        biofw.create("aligner", "cascade"),
    ],
}


def annotated(listing, pairs, most):
    """Return some of the pairs' images that have landmarks, and their annotated poses."""
    order = np.random.default_rng(0).permutation(np.unique(pairs))
    samples = [listing.samples[at] for at in order if listing.samples[at].landmarks is not None]
    images = [Image(pixels_of(s, content_digest(s)), s.box, s.landmarks) for s in samples[:most]]
    return images, [float(each.conditions["pose"]) for each in samples[:most]]


def error(found, truth):
    """A failure counts as one eye distance."""
    if isinstance(found, Failure):
        return 1.0
    eyes = np.linalg.norm(truth.landmarks[:2].mean(axis=0) - truth.landmarks[6:8].mean(axis=0))
    return np.linalg.norm(found.landmarks - truth.landmarks, axis=1).mean() / eyes


def through(aligner, images):
    """Apply an aligner to the images that have not failed yet."""
    return [each if isinstance(each, Failure) else aligner.apply([each])[0] for each in images]


def started(aligners, train, test):
    """Return the test images after a chain of aligners, each fitted on the training images."""
    for aligner in aligners:
        train = [each for each in train if not isinstance(each, Failure)]
        aligner.fit(train, Training(landmarks=np.array([each.landmarks for each in train])))
        test = through(aligner, test)
        if aligner is not aligners[-1]:
            train = through(aligner, train)
    return test


def main(most):
    listing = read_dataset(biofw.create("dataset", "lfw", view=1), None)
    (split,) = listing.pair_splits
    train, _ = annotated(listing, split.train[0], most)
    test, poses = annotated(listing, split.test, most)
    mesh = biofw.create("aligner", "mesh")
    mesh.fit(train, Training(landmarks=np.array([each.landmarks for each in train])))
    print(f"{len(train)} training and {len(test)} test images")
    print("start       error: start placed fitted   |rho|: start fitted   failed")
    figures = {}
    for name, start in STARTS.items():
        before = started(start, train, test)
        after = through(mesh, before)
        laid = [
            each
            if isinstance(each, Failure)
            else replace(
                each, landmarks=project(placed(mesh.shape_, each.landmarks)[0], mesh.shape_)
            )
            for each in before
        ]
        errors = [np.mean(list(map(error, each, test))) for each in (before, laid, after)]
        yaws = [np.nan_to_num(mesh.angles(each)[:, 0]).round(1) for each in (before, after)]
        rhos = [abs(spearmanr(yaw, poses)[0]) if np.ptp(yaw) else 0 for yaw in yaws]
        failed = sum(isinstance(each, Failure) for each in after)
        print(
            f"{name:18} {errors[0]:.3f}  {errors[1]:.3f}  {errors[2]:.3f}"
            f"{rhos[0]:15.3f}  {rhos[1]:.3f} {failed:8}",
            flush=True,
        )
        figures[name] = errors[2] / errors[1], rhos[1]
    report("error from noise 0.2, fitted over placed", figures["noise 0.2"][0], at_most=1)
    for name, (_, rho) in figures.items():
        report(f"|rho| from {name}", rho, at_least=0.8)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else None)
