"""How many copies the check finds, how many photos it takes for copies, and what it costs.

    BIOFW_DATA=/path/to/data python benchmarks/copies.py

Each kind of copy is made of `--copies` pictures of each set, and hidden in the whole set. It is
found if it is grouped with its original. Any other picture that joins a group is a false find.
"""

import argparse
import io
import os
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import biofw
from biofw.api import Array
from biofw.data.copies import OUTLINE, originals, outline
from biofw.data.decoders.decoding import decode

SETS = ("orl", "yaleb", "pointing04", "viper", "cufs", "fvc2002", "lfw", "generated")
Change = Callable[[Array], Array]


def size(pixels: Array, scale: float) -> tuple[int, int]:
    return round(pixels.shape[1] * scale), round(pixels.shape[0] * scale)


def pillow(scale: float, how: Image.Resampling = Image.Resampling.BICUBIC) -> Change:
    return lambda pixels: np.asarray(Image.fromarray(pixels).resize(size(pixels, scale), how))


def opencv(scale: float) -> Change:
    return lambda pixels: cv2.resize(pixels, size(pixels, scale))


def saved(form: str, quality: int, before: Change = np.asarray) -> Change:
    def change(pixels: Array) -> Array:
        Image.fromarray(before(pixels)).save(stream := io.BytesIO(), form, quality=quality)
        return decode(stream.getvalue(), Path())

    return change


def grey(*weights: float) -> Change:
    return lambda pixels: (pixels @ np.array(weights)).round().astype(np.uint8)


CHANGES: dict[str, Change] = {
    **{f"Pillow x{scale}": pillow(scale) for scale in (0.25, 0.5, 0.75, 1.5, 2)},
    **{f"OpenCV x{scale}": opencv(scale) for scale in (0.25, 0.5, 2)},
    "nearest x0.5": pillow(0.5, Image.Resampling.NEAREST),
    "to 112x112": lambda pixels: cv2.resize(pixels, (112, 112)),
    **{f"JPEG {quality}": saved("JPEG", quality) for quality in (30, 50, 75, 95)},
    **{f"WebP {quality}": saved("WEBP", quality) for quality in (50, 80)},
    "grey BT.601": grey(0.299, 0.587, 0.114),
    "grey BT.709": grey(0.2126, 0.7152, 0.0722),
    "grey mean": grey(1 / 3, 1 / 3, 1 / 3),
    "x0.5, JPEG 75": saved("JPEG", 75, pillow(0.5)),
    "x0.5, JPEG 30": saved("JPEG", 30, pillow(0.5)),
    "x0.25, JPEG 75": saved("JPEG", 75, pillow(0.25)),
    "x0.25, JPEG 30": saved("JPEG", 30, pillow(0.25)),
}


def read(file: Path) -> Array:
    return decode(file.read_bytes(), file)


def pictures_of(name: str, data: Path) -> list[Callable[[], Array]]:
    if name == "generated":
        samples = biofw.create("dataset", "synthetic-faces", subjects=150).read(data).samples
        return [partial(np.asarray, sample.pixels) for sample in samples]
    files = sorted((data / name).rglob("*"))
    return [partial(read, f) for f in files if f.suffix in (".jpg", ".pgm", ".bmp", ".tif")]


def grouped(outlines: Array, pictures: list[Callable[[], Array]]) -> Array:
    return originals(outlines, np.arange(len(outlines)), lambda position: pictures[position]())


def measure(name: str, data: Path, count: int) -> tuple[dict[str, float], Array]:
    """Print a set's false finds. Return the share of each kind of copy found, and the outlines."""
    pictures, records, decoding, outlining = pictures_of(name, data), [], 0.0, 0.0
    for picture in pictures:
        start, pixels, middle = time.process_time(), picture(), time.process_time()
        records.append(outline(pixels))
        decoding, outlining = decoding + middle - start, outlining + time.process_time() - middle
    outlines, start = np.array(records, OUTLINE), time.process_time()
    alone = grouped(outlines, pictures)
    cost = (outlining + time.process_time() - start) / len(pictures)
    flagged = np.flatnonzero(alone != np.arange(len(alone)))
    chosen = np.random.default_rng(0).permutation(len(pictures))[:count]
    sources, found, false = [pictures[each]() for each in chosen], {}, {}
    for kind, change in CHANGES.items():
        copies = [change(pixels) for pixels in sources]
        both = np.concatenate([outlines, np.array(list(map(outline, copies)), OUTLINE)])
        groups = grouped(both, [*pictures, *(partial(np.asarray, each) for each in copies)])
        found[kind] = float(np.mean(groups[len(pictures) :] == groups[chosen]))
        truth = np.concatenate([alone, alone[chosen]])
        if wrong := int(np.sum(truth[groups] != truth)):
            false[kind] = wrong
    for scale, step in product((0.5, 0.25), (1, 2)):
        shrunk = [partial(np.asarray, pillow(scale)(each())) for each in pictures[:2000:step]]
        mixed, both = list(pictures), outlines.copy()
        mixed[:2000:step], both[:2000:step] = shrunk, [outline(each()) for each in shrunk]
        if wrong := int(np.sum(alone[grouped(both, mixed)] != alone)):
            false[f"one in {step} replaced by its x{scale}"] = wrong
    print(
        f"{name}: {len(pictures):,} pictures, {len(flagged)} taken for copies; false finds with "
        f"copies added: {false or 0}; {cost * 1e3:.2f} ms a picture, and "
        f"{decoding / len(pictures) * 1e3:.2f} to read and decode it"
    )
    return found, outlines


def scaling(outlines: Array) -> None:
    """Time the search among outlines drawn with the mean and covariance of a real set's."""
    rng, real = np.random.default_rng(0), outlines["luma"].reshape(len(outlines), -1).astype(float)
    mean, root = (
        real.mean(axis=0),
        np.linalg.cholesky(np.cov(real.T) + 1e-6 * np.eye(real.shape[1])),
    )
    for count in (10_000, 30_000, 100_000, 300_000):
        many = np.resize(outlines[:1], count)
        for start in range(0, count, 10_000):
            drawn = mean + rng.standard_normal((10_000, len(mean))) @ root.T
            many["luma"][start : start + 10_000] = drawn.reshape(-1, *many["luma"].shape[1:])
        began = time.process_time()
        grouped(many, [])
        print(f"  {count:,} pictures: {(time.process_time() - began) / count * 1e6:.0f} µs each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=80)
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--scale", nargs="*", default=("lfw", "orl"), choices=SETS)
    options, found = parser.parse_args(), {}
    grouped(np.zeros(2, OUTLINE), [])  # Importing is no part of the cost.
    for name in options.sets:
        found[name], outlines = measure(name, Path(os.environ["BIOFW_DATA"]), options.copies)
        if name in options.scale:
            scaling(outlines)
    print(f"{'% found':16}", *(f"{name:>10}" for name in found))
    for kind in CHANGES:
        print(f"{kind:16}", *(f"{100 * each[kind]:10.0f}" for each in found.values()))


if __name__ == "__main__":
    main()
