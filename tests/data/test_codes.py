"""Binary codes, which get no cosine by default, and are repeats only where they are long."""

import numpy as np
import pytest

import biofw
from biofw.api import InputError
from biofw.data.codes import is_short_code
from biofw.data.embeddings import first_values

LEVELS = np.random.default_rng(0).normal(size=(12, 2048))
BITS, SUBJECTS = LEVELS > 0, np.arange(12) // 3
FORMS = {
    "booleans": lambda bits: bits,
    "zeros and ones": lambda bits: bits.astype(int),
    "bytes": lambda bits: np.packbits(bits, axis=-1),
    "bytes from a list": lambda bits: np.packbits(bits, axis=-1).astype(int),
    "words": lambda bits: np.packbits(bits, axis=-1).view(np.uint64),
    "signed words": lambda bits: np.packbits(bits, axis=-1).view(np.int32),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
def test_codes_need_a_stated_comparator(form):
    with pytest.raises(InputError, match=r"may be binary codes.*Give a comparator"):
        biofw.evaluate(form(BITS), SUBJECTS)


@pytest.mark.parametrize("levels", [np.sign(LEVELS), np.rint(20 * LEVELS)])
def test_signs_and_quantised_embeddings_get_cosine(levels):
    whole, real = (biofw.evaluate(levels.astype(kind), SUBJECTS) for kind in (np.int8, float))
    assert whole.outcomes[0].scores == pytest.approx(real.outcomes[0].scores, abs=1e-6)


@each_form
def test_only_a_code_that_holds_little_is_short(form):
    assert not is_short_code(form(BITS)[0])
    assert is_short_code(form(BITS[:, :128])[0])
    assert is_short_code(form(np.arange(4096) == 7))


@each_form
def test_a_long_code_that_is_given_twice_counts_once(form):
    rows = [*range(12), 0]
    twice = biofw.evaluate(form(BITS[rows]), SUBJECTS[rows], comparator="cosine")
    assert len(twice.experiment.samples) == 12


def test_the_first_values_of_any_file(tmp_path):
    np.save(tmp_path / "a.npy", codes := np.packbits(BITS))
    np.savez_compressed(tmp_path / "a.npz", features=codes)
    np.savez(tmp_path / "other.npz", rows=codes)
    (tmp_path / "text").write_text("no array")
    for name, values in {"a.npy": codes, "a.npz": codes, "other.npz": [], "text": []}.items():
        np.testing.assert_array_equal(first_values(tmp_path / name), values)
