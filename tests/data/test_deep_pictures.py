"""Pictures of more than 8 bits, alone and as a dataset."""

import io
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

import biofw
import toys
from biofw import InputError
from biofw.api import Sample
from biofw.data.decoders.bit_depth import with_depths
from biofw.data.decoders.decoding import content_digest, decode, pixels_of
from biofw.numerics.samples import Samples

GREY = toys.noise(0, (40, 36))
COLOUR = toys.noise(1, (40, 36, 3))
LTP = {"descriptor": {"ltp": {"grid": [2, 2]}}, "comparator": "euclidean"}


def tiff(pixels, planar=False, **options):
    options.setdefault("photometric", "rgb" if pixels.ndim == 3 else "minisblack")
    if planar and pixels.ndim == 3:
        pixels, options["planarconfig"] = pixels.transpose(2, 0, 1), "separate"
    tifffile.imwrite(stream := io.BytesIO(), pixels, **options)
    return stream.getvalue()


def pnm(pixels, highest=65535, plain=False):
    kind = (2 if plain else 5) + (pixels.ndim == 3)
    body = " ".join(map(str, pixels.ravel())).encode() if plain else pixels.astype(">u2").tobytes()
    return f"P{kind}\n# a note\n{pixels.shape[1]} {pixels.shape[0]}\n{highest}\n".encode() + body


def by_opencv(extension, *options):
    return lambda x: cv2.imencode(extension, x[..., ::-1] if x.ndim == 3 else x, options)[1].data


png = by_opencv(".png")
WRITERS = {
    "png": png,
    "pnm": pnm,
    "plain pnm": lambda pixels: pnm(pixels, plain=True),
    "lzw tiff": by_opencv(".tif"),
    "big-endian tiff": lambda pixels: tiff(pixels, byteorder=">"),
    "planar tiff": lambda pixels: tiff(pixels, planar=True),
    "planar lzw tiles": lambda pixels: tiff(pixels, True, compression="lzw", tile=(16, 16)),
    "jp2": by_opencv(".jp2", cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000),
    "j2k": lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True),
}


def deepened(pixels, bits):
    """Put noise below a picture's 8 bits, as a camera would."""
    low = np.random.default_rng(0).integers(2 ** (bits - 8), size=pixels.shape)
    return (pixels.astype(int) * 2 ** (bits - 8) + low).astype(np.uint16)


def rgb(pixels):
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def read(*contents, known=None):
    """Return the pixels of some files, as one dataset."""
    samples = []
    for index, content in enumerate(contents):
        Path(str(index)).write_bytes(content)
        samples.append(Sample(str(index), "", Path(str(index))))
    samples = with_depths(Samples.of(samples), known)
    return [pixels_of(sample, content_digest(sample)) for sample in samples]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_every_depth_gives_the_8_bit_picture_and_a_dark_one_stays_dark(kind, pixels):
    pictures = [pixels, pixels[::-1], 255 - pixels, pixels // 5, pixels // 20]
    for bits in (8, 10, 12, 14, 16):
        found = read(*(WRITERS[kind](deepened(each, bits)) for each in pictures))
        assert np.array_equal(found, list(map(rgb, pictures))), bits


@pytest.mark.parametrize("factor", [256, 257])
def test_a_picture_widened_from_8_bits_gets_them_back_in_any_company(factor):
    dark = png((GREY // 20).astype(np.uint16) * factor)
    assert np.array_equal(read(dark)[0], rgb(GREY // 20))
    found = read(png(GREY.astype(np.uint16) * factor), png(deepened(GREY, 12)), png(GREY))
    assert np.array_equal(found, [rgb(GREY)] * 3)


@pytest.mark.parametrize("pixels", [GREY // 5, COLOUR // 5], ids=["grey", "colour"])
def test_a_declared_depth_is_kept_however_dark_the_picture(pixels):
    deep = deepened(pixels, 12)
    jp2 = imagecodecs.jpeg2k_encode(deep, bitspersample=12, reversible=True)
    for content in (pnm(deep, 4095), pnm(deep, 4095, plain=True), jp2):
        assert np.array_equal(read(content)[0], rgb(pixels))


@pytest.mark.parametrize(("deeper", "copies"), [(16, 1), (14, 10)])
def test_two_depths_in_one_dataset_are_refused(deeper, copies):
    with pytest.raises(InputError, match=f"two depths: 0 uses {deeper} bits, .* at most 12"):
        read(png(deepened(GREY, deeper)), *[png(deepened(GREY, 12))] * copies)


def test_dark_pictures_that_lose_nothing_are_not_taken_for_another_depth():
    found = read(png(GREY.astype(np.uint16) * 16), *[png((GREY // 16).astype(np.uint16) * 16)] * 3)
    assert np.array_equal(found[1], rgb(GREY // 16))


def test_a_known_depth_gives_way_only_to_a_picture_that_it_cannot_hold():
    found = read(png(deepened(GREY // 5, 12)), png(deepened(GREY, 16)), known=12)
    assert np.array_equal(found, [rgb(GREY // 5), rgb(GREY)])


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_deep_transparency_is_black(opaque):
    alpha = np.where(GREY > 99, opaque, 0).astype(np.uint16)
    colour, grey = (np.dstack([deepened(each, 12), alpha]) for each in (COLOUR, GREY))
    shown = (GREY > 99)[..., None]
    for content in (imagecodecs.png_encode(colour), tiff(colour, extrasamples=["unassalpha"])):
        assert np.array_equal(read(content)[0], COLOUR * shown)
    assert np.array_equal(read(imagecodecs.png_encode(grey))[0], rgb(GREY) * shown)


def test_a_deep_picture_is_turned_upright_and_a_negative_is_not_kept():
    turned, exif = np.rot90(deepened(GREY, 12)).copy(), PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(turned).save(stream := io.BytesIO(), "PNG", exif=exif)
    negative = tiff(deepened(255 - GREY, 12), photometric="miniswhite")
    for content in (stream.getvalue(), tiff(turned, extratags=[(274, "H", 1, 6)]), negative):
        assert np.array_equal(read(content)[0], rgb(GREY))


def test_signed_pixels_are_read_in_8_bits_and_refused_in_16():
    signed = GREY.astype(np.int16) - 128
    assert np.array_equal(read(tiff(signed.astype(np.int8)))[0], rgb(GREY))
    for content in (tiff(signed), imagecodecs.jpeg2k_encode(signed, reversible=True)):
        with pytest.raises(InputError, match="no fixed scale"):
            read(content)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_deep_file_that_is_cut_short_is_named(kind):
    content = bytes(WRITERS[kind](deepened(COLOUR, 12)))
    with pytest.raises(InputError, match="cannot read the image half"):
        decode(content[: len(content) // 2], Path("half"))
    with pytest.raises(InputError, match="cannot read the image 1"):
        read(content, content[: len(content) // 2])


def faces(folder, bits):
    """Write six people of four pictures, some of them dark, and return their protocol."""
    drawn = biofw.create("dataset", "synthetic-faces", subjects=6).read(None).samples
    for subject in sorted({sample.subject for sample in drawn}):
        (folder / subject).mkdir(parents=True)
        for index, sample in enumerate([each for each in drawn if each.subject == subject][:4]):
            pixels = sample.pixels[::2, ::2] // (5 if index == 3 else 1)
            content = png(pixels if bits == 8 else deepened(pixels, bits))
            (folder / subject / f"{index}.png").write_bytes(content)
    dataset = {"folders": {"path": str(folder)}}
    return {"format": 1, "name": "deep", "dataset": dataset, "protocol": {"all-pairs": {}}}


def sorted_scores(protocol):
    run = biofw.run(protocol, {"ltp": LTP}, jobs=1)
    (result,) = run.results
    scores = np.concatenate([outcome.scores.ravel() for outcome in result.outcomes])
    return np.sort(scores), run.experiment.fingerprint


def test_a_run_has_the_8_bit_scores(tmp_path):
    expected, _ = sorted_scores(faces(tmp_path / "8", 8))
    for bits in (10, 12):
        found, _ = sorted_scores(faces(tmp_path / str(bits), bits))
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_one_file_at_two_depths_has_two_digests(tmp_path):
    (file := tmp_path / "a.png").write_bytes(png(deepened(GREY, 10)))
    digests = [content_digest(Sample("a", "", file, bits=bits)) for bits in (10, 12, 16, None)]
    assert len(set(digests)) == 3 and digests[2] == digests[3]


def test_a_model_reads_new_pictures_as_it_read_its_training_pictures(tmp_path):
    models, dark = {}, {}
    for bits in (8, 12):
        protocol = faces(tmp_path / str(bits), bits)
        biofw.train(protocol, {"ltp": LTP}, out=f"{bits}.npz", fold="all")
        models[bits] = biofw.load_model(f"{bits}.npz")
        dark[bits] = sorted((tmp_path / str(bits)).glob("*/3.png"))[:2]
    assert (models[8].about.bits, models[12].about.bits) == (None, 12)
    # Alone, these two dark pictures would pass for 10 bits.
    expected = models[8].verify(*dark[8]).score
    assert models[12].verify(*dark[12]).score == pytest.approx(expected)
    assert models[12].verify(dark[12][0], dark[8][1]).score == pytest.approx(expected)
    searches = [
        [each.score for each in models[model].identify(dark[bits][0], str(bits)).candidates]
        for model, bits in ((8, 8), (12, 12), (8, 12))
    ]
    np.testing.assert_allclose(searches[1:], [searches[0]] * 2, atol=1e-6)


def test_a_model_does_not_read_a_shallower_cameras_pictures_as_black(tmp_path):
    protocols = {bits: faces(tmp_path / str(bits), bits) for bits in (16, 10)}
    model = biofw.train(protocols[16], {"ltp": LTP}, out="m.npz", fold="all", jobs=1)
    deep, shallow = (
        model.verify(*sorted((tmp_path / str(bits)).glob("*/1.png"))[:2]) for bits in protocols
    )
    assert shallow.score == pytest.approx(deep.score)


def test_a_model_of_format_1_keeps_the_high_byte():
    file = Path(__file__).parents[1] / "models/stored/format-1.npz"
    assert biofw.load_model(file).about.bits == 16
