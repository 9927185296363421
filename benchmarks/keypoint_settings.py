"""Try settings of the fingerprint baseline on distorted impressions, and on none of FVC's pairs.

    python benchmarks/keypoint_settings.py $BIOFW_DATA/fvc2002/DB1_B

A mated pair is two distortions of one picture. A non-mated pair is two fingers, and never their
first impressions. Two real impressions of one finger are never compared. Each row changes one
setting from its default.
"""

import argparse
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from biofw.api import Array, Failure, Image
from biofw.metrics import roc
from biofw_keypoints.keypoints import RidgeKeypoints
from biofw_keypoints.matching import KeypointGraph

IMPRESSIONS = (2, 4, 6)
COPIES = 4
DESCRIPTOR = {"most": (300, 2000), "radius": (2, 3), "smoothing": (0.25, 0.45)}
MATCHER = {"matches": (50, 400), "slack": (0.4, 1.5), "stretch": (0.1, 0.3), "turn": (10, 30)}

Key = tuple[str, int, int]
"""A finger, an impression and a copy."""


def distorted(grey: Array, rng: np.random.Generator) -> Array:
    """Press the same skin again: moved, stretched, in part, wetter or drier, and with noise."""
    height, width = grey.shape

    def field(scale: float) -> Array:
        """Smooth noise with a deviation of 1, whose bumps are `scale` pixels apart."""
        coarse = rng.standard_normal((int(height / scale) + 2, int(width / scale) + 2))
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    y, x = np.indices(grey.shape)
    centre = (width + 1j * height) / 2
    here = x + 1j * y - centre
    there = here * np.exp(1j * np.radians(rng.uniform(-25, 25))) + rng.uniform(-30, 30, 2) @ [1, 1j]
    there += centre + 4 * (field(130) + 1j * field(130)) + 0.6 * (field(25) + 1j * field(25))
    maps = there.real.astype(np.float32), there.imag.astype(np.float32)
    ink = cv2.remap(255 - grey.astype(np.float32), *maps, cv2.INTER_LINEAR)

    pressure = np.clip(rng.uniform(-0.8, 0.8) + 0.4 * field(60), -1, 1)
    thick, thin = (change(ink, np.ones((3, 3))) for change in (cv2.dilate, cv2.erode))
    ink = ink + np.abs(pressure) * (np.where(pressure > 0, thick, thin) - ink)
    ink *= np.clip(1.2 + 0.4 * pressure + rng.uniform(0.2, 0.7) * field(4), 0, 1)
    for _ in range(rng.integers(4)):
        ends = rng.integers(0, [width, height], (2, 2)).tolist()
        cv2.line(ink, *ends, 0, int(rng.integers(2, 6)))

    offset = here - rng.uniform(-55, 55, 2) @ [0.6, 1j]
    reach = np.hypot(offset.real / rng.uniform(75, 120), offset.imag / rng.uniform(95, 150))
    ink *= np.clip(8 * (1 - reach), 0, 1) * rng.uniform(0.5, 1)
    noisy = 250 - cv2.GaussianBlur(ink, (0, 0), 0.8) + rng.normal(0, 4, grey.shape)
    return np.clip(noisy, 0, 255).astype(np.uint8)


def pictures(folder: Path, seed: int) -> dict[Key, Image]:
    rng = np.random.default_rng(seed)
    return {
        (file.stem.partition("_")[0], impression, copy): Image(distorted(grey, rng))
        for impression in IMPRESSIONS
        for file in sorted(folder.glob(f"*_{impression}.*"))
        for grey in [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)]
        for copy in range(COPIES)
    }


def figures(templates: dict[Key, Array | Failure], matcher: KeypointGraph) -> str:
    mated, non_mated = [], []
    for first, second in combinations(templates, 2):
        is_mated = first[:2] == second[:2]
        if is_mated or first[1:] == second[1:]:
            pair = templates[first], templates[second]
            failed = any(isinstance(each, Failure) for each in pair)
            (mated if is_mated else non_mated).append(np.nan if failed else matcher.compare(*pair))
    curve = roc(mated, non_mated)
    return f"EER {curve.eer:6.2%}   FNMR at an FMR of 1% {curve.at_fmr(0.01).fnmr:6.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="one of FVC's sets")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    images = pictures(options.folder, options.seed)

    def described(**settings: float) -> dict[Key, Array | Failure]:
        templates = RidgeKeypoints(**settings).apply(list(images.values()))
        return dict(zip(images, templates, strict=True))

    usual = described()
    print(f"{'defaults':16}", figures(usual, KeypointGraph()))
    for name, values in (MATCHER | DESCRIPTOR).items():
        for value in values:
            if name in MATCHER:
                row = figures(usual, KeypointGraph(**{name: value}))
            else:
                row = figures(described(**{name: value}), KeypointGraph())
            print(f"{f'{name} {value}':16}", row, flush=True)


if __name__ == "__main__":
    main()
