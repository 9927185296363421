"""`hamming` on generated codes, against a slow twin on single bits and the binomial law."""

import json

import numpy as np
import pytest
from scipy.stats import binom

import biofw
from biofw import testing
from biofw.api import InputError
from biofw.cli import main

RNG = np.random.default_rng


def hamming(**settings):
    return biofw.create("comparator", "hamming", **settings)


def block(features, **settings):
    comparator = hamming(**settings)
    templates = comparator.embed(testing.rows(features))
    return comparator.score_block(templates, templates)


def masked_codes(count, rows, width):
    rng = RNG(0)
    shares = rng.uniform(0.2, 1, (count, 1, 1))
    shape = (count, rows, width)
    return np.stack([rng.random(shape) < 0.5, rng.random(shape) < shares], axis=1)


def slow(bits, max_shift, step, least):
    best = np.full((len(bits), len(bits)), np.nan)
    for shift in range(-max_shift, max_shift + 1):
        turned = np.roll(bits, shift * step, axis=-1)[:, None]
        valid = turned[:, :, 1] & bits[:, 1]
        wrong = ((turned[:, :, 0] != bits[:, 0]) & valid).sum(axis=(2, 3))
        count = valid.sum(axis=(2, 3))
        best = np.fmin(best, wrong / np.where(count >= least, count, np.nan))
    return -best


@pytest.mark.parametrize("mask", ["valid", "occluded", "none"])
@pytest.mark.parametrize(
    ("count", "rows", "angles", "step", "max_shift"),
    [
        (12, 8, 128, 2, 8),
        (131, 3, 7, 1, 3),
        (12, 5, 13, 3, 6),
        (12, 1, 64, 1, 32),
        (9, 1, 65, 1, 0),
    ],
)
def test_blocks_and_pairs_equal_the_slow_twin(count, rows, angles, step, max_shift, mask):
    bits = masked_codes(count, rows, angles * step)
    given = {"valid": bits, "none": bits[:, 0], "occluded": bits ^ [[[False]], [[True]]]}[mask]
    bits[:, 1] |= mask == "none"
    expected = slow(bits, max_shift, step, bits[0, 0].size / 4)
    comparator = hamming(
        angles=angles, bits_per_angle=step, max_shift=max_shift, mask=mask, min_valid=0.25
    )
    templates = comparator.embed(testing.rows(given))
    np.testing.assert_array_equal(comparator.score_block(templates, templates), expected)
    first, second = np.indices((count, count)).reshape(2, -1)
    scores = comparator.score_pairs(templates[first], templates[second])
    np.testing.assert_array_equal(scores, expected.ravel())
    assert np.isnan(expected).any() == (mask != "none")


@pytest.mark.parametrize(
    ("order", "stored"),
    [
        (None, lambda bits: bits.astype(np.int64)),
        (None, lambda bits: bits.reshape(-1, 2, 3, 64, 2)),
        ("big", lambda bits: np.packbits(bits, axis=-1)),
        ("big", lambda bits: np.packbits(bits, axis=-1).view(np.int8)),
        ("little", lambda bits: np.packbits(bits, axis=-1, bitorder="little")),
        ("big-bytes", lambda bits: np.packbits(bits, axis=-1).view("<u8")),
        ("big-words", lambda bits: np.packbits(bits, axis=-1).view(">i4")),
        ("big-words", lambda bits: words(bits, np.arange(64)[::-1])),
        ("little", lambda bits: words(bits, np.arange(64))),
    ],
)
def test_every_way_to_store_the_bits_gives_the_same_scores(order, stored):
    bits = masked_codes(10, 3, 128)
    settings = {"angles": 64, "bits_per_angle": 2, "max_shift": 3, "mask": "valid"}
    scores = block(stored(bits), **settings, bit_order=order)
    np.testing.assert_array_equal(scores, slow(bits, 3, 2, 0.2 * 384))


def words(bits, places):
    return (bits.reshape(-1, 2, 3, 2, 64).astype(np.uint64) << places.astype(np.uint64)).sum(-1)


@pytest.mark.parametrize("max_shift", [0, 8])
def test_strangers_follow_the_binomial_law(max_shift):
    codes = RNG(1).integers(0, 256, (300, 8, 32), np.uint8)
    scores = block(codes, angles=256, max_shift=max_shift, mask="none", bit_order="big")
    counts = np.rint(-2048 * scores[np.triu_indices(300, 1)])
    levels = np.arange(940, 1100)
    law = 1 - binom.sf(levels, 2048, 0.5) ** (2 * max_shift + 1)
    assert (counts[:, None] <= levels).mean(axis=0) == pytest.approx(law, abs=0.01)


def test_a_turned_code_matches_only_within_the_shifts():
    code = RNG(0).random((4, 100)) < 0.5
    codes = np.stack([np.roll(code, shift, axis=1) for shift in (0, 6, -6, 8, 1)])
    scores = block(codes, angles=50, bits_per_angle=2, max_shift=3, mask="none")[0]
    assert scores[:3].tolist() == [0, 0, 0] and (scores[3:] < -0.4).all()


def test_too_few_valid_bits_are_a_failure_and_never_a_perfect_match():
    bits = np.ones((3, 2, 100), bool)
    bits[:, 1] = np.arange(100) < np.array([[7], [6], [0]])
    scores = block(bits, angles=100, max_shift=1, mask="valid", min_valid=0.07)
    assert scores[0, 0] == 0 and np.isnan(scores.ravel()[1:]).all()


BITS = masked_codes(4, 4, 64)
PACKED = np.packbits(BITS, axis=-1)


@pytest.mark.parametrize(
    ("features", "settings", "message"),
    [
        (BITS.astype(np.float32), {}, "booleans or integers"),
        (BITS.astype(np.uint8), {"angles": 512, "bit_order": "big"}, "only 0 and 1"),
        (BITS.astype(np.uint8) * 255, {"angles": 512, "bit_order": "big"}, "only 0 and 255"),
        (BITS.astype(np.uint8) * 255, {}, "one is 255"),
        (PACKED, {}, "need 'bit_order'"),
        (PACKED.view(np.uint64), {"bit_order": "big"}, "big-words"),
        (PACKED.astype(np.int64), {"bit_order": "little"}, "does not end in such a row"),
        (PACKED.reshape(4, 2, -1), {"bit_order": "big"}, "does not end in such a row"),
        (BITS.swapaxes(2, 3), {}, "does not end in such a row"),
        (BITS[:, 0], {}, "its code and then its mask"),
        (BITS, {"mask": True}, "'valid', 'occluded' or 'none'"),
        (BITS, {"max_shift": 33}, "at most 32"),
        (BITS, {"min_valid": 0}, "min_valid"),
    ],
)
def test_nothing_is_guessed(features, settings, message):
    with pytest.raises(InputError, match=message):
        block(features, **{"angles": 64, "max_shift": 2, "mask": "valid", **settings})


def test_codes_of_two_sizes_are_not_compared():
    comparator = hamming(angles=64, max_shift=2, mask="valid")
    one, other = (comparator.embed(testing.rows(bits)) for bits in (BITS, BITS[:, :, :2]))
    with pytest.raises(InputError, match="256 bits cannot meet one of 128"):
        comparator.score_block(one, other)


def test_a_run_on_a_file_of_packed_codes_counts_its_failures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bits = masked_codes(4, 4, 64).repeat(3, axis=0)
    bits[:, 1] = RNG(1).random((12, 4, 64)) < 0.9
    bits[:, 0] ^= RNG(2).random((12, 4, 64)) < 0.1
    bits = np.stack([np.roll(code, row % 3, axis=-1) for row, code in enumerate(bits)])
    bits[0, 1] = False
    ids = [f"eye{row}" for row in range(12)]
    np.savez("codes.npz", ids=ids, features=np.packbits(bits, axis=-1))
    rows = "".join(f"{name},{row // 3}\n" for row, name in enumerate(ids))
    (tmp_path / "eyes.csv").write_text(f"id,subject\n{rows}")
    (tmp_path / "eyes.yaml").write_text(
        "name: eyes\ndataset: {manifest: {path: eyes.csv, features: codes.npz}}\n"
        "protocol: all-pairs\nmethods:\n  daugman:\n    comparator:\n"
        "      hamming: {angles: 64, max_shift: 2, mask: valid, bit_order: big}\n"
    )
    assert main(["run", "eyes.yaml", "--jobs", "1", "--no-cache", "--json"]) == 0
    (result,) = json.loads(capsys.readouterr().out)["results"]
    # The masked eye fails its 2 mated comparisons of 12, and its 9 others of 54 tie with those.
    assert result["metrics"]["auc"]["mean"] == pytest.approx(10 / 12 + 2 / 12 * 9 / 54 / 2)
