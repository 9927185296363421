import contextlib
import io
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import toys
from biofw import InputError
from biofw.data.decoders.decoding import decode

GREY = toys.noise(0)
COLOUR = toys.noise(1, (24, 20, 3))


def read(file):
    return decode(file.read_bytes(), file)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.png", GREY),
        ("grey.pgm", GREY),
        ("rgb.bmp", np.dstack([GREY] * 3)),
        ("opaque.png", np.dstack([GREY] * 3 + [np.full_like(GREY, 255)])),
        ("deep.png", GREY.astype(np.uint16) * 257),
        ("deep.tif", GREY.astype(np.uint16) * 257),
        ("deep.pgm", GREY.astype(np.uint16) * 257),
    ],
)
def test_a_picture_is_the_same_however_it_is_stored(tmp_path, name, pixels):
    assert np.array_equal(read(toys.save_image(tmp_path / name, pixels)), np.dstack([GREY] * 3))


def stored(image, kind, **options):
    image = image if isinstance(image, PIL.Image.Image) else PIL.Image.fromarray(image)
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def decoded(content):
    return decode(bytes(content), "a picture")


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "TIFF", "WEBP", "JPEG2000"])
@pytest.mark.parametrize("name", ["no extension", "wrong.jpg", "é [1]*?.txt"])
def test_the_content_decides_the_format_and_the_name_does_not(tmp_path, kind, name):
    (tmp_path / name).write_bytes(stored(COLOUR, kind, lossless=True))
    assert np.array_equal(read(tmp_path / name), COLOUR)


@pytest.mark.parametrize("kind", ["PNG", "GIF", "BMP", "TIFF"])
def test_a_palette_gives_its_colours(kind):
    palette, indices = toys.noise(2, (16, 3)), GREY % 16
    image = PIL.Image.fromarray(indices)
    image.putpalette(palette.tobytes())
    assert np.array_equal(decoded(stored(image, kind)), palette[indices])


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "TIFF"])
def test_one_bit_is_black_and_white(kind):
    assert np.array_equal(decoded(stored(GREY > 127, kind))[..., 1], 255 * (GREY > 127))


@pytest.mark.parametrize(
    ("kind", "mode", "error"), [("TIFF", "CMYK", 0), ("JPEG", "CMYK", 2), ("AVIF", "RGB", 3)]
)
def test_other_colour_spaces_give_the_same_colour(kind, mode, error):
    image = PIL.Image.new("RGB", (16, 16), (200, 120, 30)).convert(mode)
    assert (
        abs(decoded(stored(image, kind, **{"quality": 95} if error else {})) - [200, 120, 30]).max()
        <= error
    )


@pytest.mark.parametrize("extension", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("high", [GREY, COLOUR], ids=["grey", "colour"])
def test_sixteen_bits_give_their_high_byte_in_every_format(extension, high):
    deep = high.astype(np.uint16) * 256 + toys.noise(3, high.shape)
    content = cv2.imencode(extension, deep[..., ::-1] if deep.ndim == 3 else deep)[1]
    assert np.array_equal(decoded(content), decoded(stored(high, "PNG")))


@pytest.mark.parametrize("depth", [1, 257])
def test_a_tiff_in_which_zero_is_white_is_not_a_negative(depth):
    negative = (255 - GREY).astype(np.uint8 if depth == 1 else np.uint16) * depth
    black_is_zero, white_is_zero = (struct.pack("<HHII", 262, 3, 1, value) for value in (1, 0))
    content = stored(negative, "TIFF").replace(black_is_zero, white_is_zero)
    assert np.array_equal(decoded(content)[..., 0], GREY)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_pixels_without_a_fixed_scale_are_refused_rather_than_read_as_black(dtype):
    with pytest.raises(InputError, match="no fixed scale"):
        decoded(stored(GREY.astype(dtype), "TIFF"))


def test_transparency_is_black_however_it_is_stored():
    clear = GREY[0, 0]
    alpha = np.where(np.equal(GREY, clear), 0, 255).astype(np.uint8)
    for content in (
        stored(np.dstack([GREY, alpha]), "PNG"),
        stored(np.dstack([GREY] * 3 + [alpha]), "TIFF"),
        stored(np.dstack([GREY] * 3 + [alpha]), "WEBP", lossless=True),
        stored(GREY, "PNG", transparency=int(clear)),
        stored(GREY.astype(np.uint16) * 257, "PNG", transparency=int(clear) * 257),
        stored(PIL.Image.fromarray(GREY).convert("P"), "PNG", transparency=int(clear)),
    ):
        assert np.array_equal(decoded(content)[..., 0], GREY * (alpha > 0))


TURNED = {
    1: lambda x: x,
    2: np.fliplr,
    3: lambda x: np.rot90(x, 2),
    4: np.flipud,
    5: lambda x: x.swapaxes(0, 1),
    6: np.rot90,
    7: lambda x: np.rot90(x, 2).swapaxes(0, 1),
    8: lambda x: np.rot90(x, -1),
}


@pytest.mark.parametrize("orientation", TURNED)
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP", "JPEG", "AVIF"])
def test_an_image_rotated_by_its_metadata_comes_upright(kind, orientation):
    blocks = np.kron(40 * np.arange(6, dtype=np.uint8).reshape(3, 2), np.ones((8, 8), np.uint8))
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    content = stored(TURNED[orientation](blocks).copy(), kind, exif=exif, lossless=True)
    error = abs(decoded(content)[..., 0] - blocks.astype(int))
    assert error.max() <= (10 if kind in ("JPEG", "AVIF") else 0)


def test_malformed_metadata_does_not_spoil_a_rotated_photo():
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 4, b"abc\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    assert np.array_equal(decoded(stored(np.rot90(GREY).copy(), "PNG", exif=exif))[..., 0], GREY)
    assert np.array_equal(decoded(stored(GREY, "PNG", exif=b"Exif\0\0rubbish"))[..., 0], GREY)


def test_a_format_that_cannot_be_decoded_is_named_with_the_fix():
    with pytest.raises(InputError, match="a picture: .*format.*JPEG or PNG"):
        decoded(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))


@given(
    st.sampled_from(["PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF", "JPEG"]),
    st.dictionaries(st.integers(0, 150), st.integers(0, 255), min_size=1, max_size=3),
)
def test_a_damaged_file_gives_pixels_or_a_clear_error(kind, changes):
    content = bytearray(stored(COLOUR, kind))
    for at, value in changes.items():
        content[at] = value
    with contextlib.suppress(InputError):
        pixels = decoded(content)
        assert (pixels.dtype, pixels.shape[2:]) == (np.uint8, (3,))


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    content = bytearray(toys.save_image(tmp_path / "a.png", GREY).read_bytes())
    content[16:24] = struct.pack(">II", 9000, 9000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(InputError, match="a.png: it is larger than the limit of 64,000,000"):
        decode(bytes(content), tmp_path / "a.png")


@pytest.mark.parametrize("kept", [0, 5, 100])
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_unreadable_image_stops_the_run_and_is_named(tmp_path, kept, jobs):
    file = toys.orl_folder(tmp_path) / "orl/s2/3.pgm"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(InputError, match="^cannot read the image .*s2/3.pgm"):
        toys.run_all({"m": toys.PIXELS}, "orl", toys.ONE_SHOT, data=tmp_path, jobs=jobs)
