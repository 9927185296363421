"""The cascade's prediction, restarts included, against the HOLD maps of the same LFW images.

Usage: BIOFW_DATA=... python benchmarks/cascade_speed.py [TRAINING_IMAGES]
"""

import os
import sys
from pathlib import Path

import numpy as np
import PIL.Image

import biofw
from biofw.api import Image, Training
from biofw.engine.execution.threads import one_thread
from biofw.engine.graph.pipeline import BATCH
from biofw.numerics.captures.hold import hold_maps
from timing import report, seconds

TESTED = 10 * BATCH


def measure(count: int) -> None:
    listing = biofw.create("dataset", "lfw", view=1).read(Path(os.environ["BIOFW_DATA"]) / "lfw")
    split = listing.pair_splits[0]
    train, test = (
        [listing.samples[at] for at in np.unique(pairs) if listing.samples[at].box is not None][:n]
        for pairs, n in ((split.train[0], count), (split.test, TESTED))
    )
    known, unseen = (
        [Image(np.asarray(PIL.Image.open(each.file)), each.box) for each in samples]
        for samples in (train, test)
    )
    cascade = biofw.create("aligner", "cascade")
    with one_thread():
        cascade.fit(known, Training(landmarks=np.array([each.landmarks for each in train])))
        batches = [unseen[start : start + BATCH] for start in range(0, TESTED, BATCH)]
        greys = [image.grey() for image in unseen]
        windows = [cascade.window.grey(image) for image in unseen]
        mine = seconds(lambda: [cascade.apply(batch) for batch in batches], 5)
        whole, part = (
            seconds(lambda some=some: [hold_maps(g, sigma=cascade.sigma).shape for g in some], 5)
            for some in (greys, windows)
        )
    each = [f"{1000 * time / TESTED:.2f} ms" for time in (mine, whole, part)]
    print("cascade {}, maps of the image {}, maps of the face's window {}".format(*each))
    report("over the maps of the image", mine / whole, at_most=3)


if __name__ == "__main__":
    measure(int(sys.argv[1]) if len(sys.argv) > 1 else 3000)
