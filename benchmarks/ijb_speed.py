"""IJB-C's size on generated embeddings, from files to tar@far=1e-6, against a plain script.

    python benchmarks/ijb_speed.py [SHARE]

A share of 0.1 has a tenth of the pictures and of the pairs. The plain script does as insightface's
does, with NumPy and scikit-learn, except that it never passes a target rate. Both run on one core,
and their times are of the processor, workers included.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from timing import Measured, biofw, command, report

PICTURES, ENROLLED, PROBES, PAIRS, DIMENSION = 469_375, 3_531, 19_593, 15_658_489, 512
TARGETS = (1e-4, 1e-5, 1e-6, 1e-3)
METHOD = "{name: net, features: net.npz, pooling: {quality: true}, comparator: cosine}"


def generate(folder: Path, share: float) -> None:
    """Write insightface's three lists, and embeddings whose noise grows as their quality falls."""
    rng, meta = np.random.default_rng(0), folder / "IJBC" / "meta"
    meta.mkdir(parents=True)
    pictures, pairs = int(PICTURES * share), int(PAIRS * share)
    enrolled, probes = int(ENROLLED * share**0.5), int(PROBES * share**0.5)
    subjects = np.r_[np.arange(enrolled), rng.integers(enrolled, size=probes)]
    odds = rng.lognormal(size=len(subjects))
    sizes = 1 + rng.multinomial(pictures - len(subjects), odds / odds.sum())
    templates = np.arange(len(subjects)).repeat(sizes)
    media = np.cumsum((rng.random(pictures) < 0.2) | (np.diff(templates, prepend=-1) > 0))
    quality, ids = rng.uniform(0.3, 1, pictures).round(3), [f"{n}.jpg" for n in range(pictures)]
    rows = zip(ids, (templates + 1).tolist(), media.tolist(), strict=True)
    (meta / "ijbc_face_tid_mid.txt").write_text("".join(f"{i} {t} {m}\n" for i, t, m in rows))
    points = " 46.1 62.0 87.8 60.3 68.9 77.6 52.7 99.0 86.1 98.9 "
    lines = (f"{name}{points}{score}\n" for name, score in zip(ids, quality.tolist(), strict=True))
    (meta / "ijbc_name_5pts_score.txt").write_text("".join(lines))
    is_mated = subjects[:enrolled, None] == subjects[enrolled:]
    listed = is_mated | (rng.random(is_mated.shape, np.float32) < (pairs - probes) / is_mated.size)
    with (meta / "ijbc_template_pair_label.txt").open("w") as file:
        for first, (row, mates) in enumerate(zip(listed, is_mated, strict=True), 1):
            cells = zip((np.flatnonzero(row) + enrolled + 1).tolist(), mates[row], strict=True)
            file.write("".join(f"{first} {second} {mate:d}\n" for second, mate in cells))
    features = rng.standard_normal((pictures, DIMENSION), np.float32)
    features *= (2.5 / quality[:, None]).astype(np.float32)
    features += rng.standard_normal((enrolled, DIMENSION), np.float32)[subjects[templates]]
    np.savez(folder / "net.npz", ids=np.array(ids), features=features)
    (folder / "net.yaml").write_text(METHOD)


def plain_script(folder: Path) -> dict[float, float]:
    from sklearn.metrics import roc_curve
    from sklearn.preprocessing import normalize

    meta = folder / "IJBC" / "meta"
    templates, media = np.loadtxt(meta / "ijbc_face_tid_mid.txt", int, usecols=(1, 2)).T.copy()
    quality = np.loadtxt(meta / "ijbc_name_5pts_score.txt", np.float32, usecols=11)
    first, second, mated = np.loadtxt(meta / "ijbc_template_pair_label.txt", int).T
    features = np.load(folder / "net.npz")["features"] * quality[:, None]
    pooled = np.zeros((templates.max() + 1, DIMENSION))
    for template in np.unique(templates):
        (rows,) = np.where(templates == template)
        for medium in np.unique(media[rows]):
            pooled[template] += features[rows[media[rows] == medium]].mean(axis=0)
    pooled, scores = normalize(pooled), np.zeros(len(mated))
    for start in range(0, len(scores), 100_000):
        batch = slice(start, start + 100_000)
        scores[batch] = np.sum(pooled[first[batch]] * pooled[second[batch]], axis=1)
    far, tar, _ = roc_curve(mated, scores)
    return {target: tar[far <= target].max() for target in TARGETS}


def shown(name: str, measured: Measured) -> float:
    used = measured.processor_seconds
    print(
        f"{name}: {used:.1f} s ({measured.seconds:.1f} by the clock), {measured.gigabytes:.2f} GB"
    )
    return used


def main(share: float) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        generate(folder, share)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        ours = biofw(
            *("run", "ijb-c", "--data", folder, "--method", folder / "net.yaml", "--jobs", 1),
            *("--out", folder / "results", "--json"),
            BIOFW_CACHE=str(folder / "cache"),
        )
        seconds = shown("biofw, cold", ours)
        theirs = command([sys.executable, __file__, "--plain", folder])
        plain = shown("the plain script", theirs)
    figures = json.loads(ours.output)["results"][0]["metrics"]
    for (name, own), peer in zip(figures.items(), json.loads(theirs.output).values(), strict=True):
        print(f"{name}: {own['mean']:.6f}, and by the script {peer:.6f}")
        assert abs(own["mean"] - peer) < 1e-9
    report("The plain script's time over biofw's", plain / seconds, at_least=5)
    report("biofw's memory in GB", ours.gigabytes, at_most=3)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--plain"]:
        print(json.dumps(plain_script(Path(sys.argv[2]))))
    else:
        main(float(sys.argv[1]) if sys.argv[1:] else 1)
