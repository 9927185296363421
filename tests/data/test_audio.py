"""Decoding audio files, whole or not at all, and finding them in a folder."""

import io
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile

from biofw.api import InputError
from biofw.data.decoders.audio import decode_audio, save_wav, why_unusable
from biofw.data.decoders.unreadable import UnreadableFileError
from biofw.data.finding import find_samples

LEVELS = np.random.default_rng(0).integers(-9000, 9000, 24000).astype(np.int16)
LOSSLESS = ["WAV", "WAVEX", "RF64", "W64", "FLAC", "AIFF", "AU", "NIST"]


def encoded(samples=LEVELS, format="WAV", subtype=None):
    soundfile.write(stream := io.BytesIO(), samples, 16000, subtype, format=format)
    return stream.getvalue()


def decoded(content):
    return decode_audio(content, Path("clip"))


@pytest.mark.parametrize("format", LOSSLESS)
def test_every_lossless_format_gives_the_levels(format):
    clip = decoded(encoded(format=format))
    assert (clip.rate, clip.samples.dtype, clip.samples.flags.writeable) == (16000, "f4", False)
    assert np.array_equal(clip.samples * 32768, LEVELS)


@pytest.mark.parametrize("format", [*LOSSLESS, "OGG", "MP3"])
def test_a_file_that_is_cut_short_is_never_a_shorter_clip(format):
    content = encoded(format=format)
    assert len(decoded(content).samples) == len(LEVELS)
    for kept in (20, len(content) // 3, len(content) * 2 // 3, len(content) - 300):
        with pytest.raises(UnreadableFileError, match="cannot read the clip clip"):
            decoded(content[:kept])


def test_a_header_that_was_never_brought_up_to_date_is_refused():
    stale = encoded(LEVELS[:8000])[:44] + LEVELS.tobytes()
    unset = encoded(LEVELS[:0]) + LEVELS.tobytes()
    like_a_chunk = encoded(LEVELS[:8000], subtype="ULAW") + b"zyxw" * 99
    for content in (stale, unset, like_a_chunk):
        with pytest.raises(UnreadableFileError, match="more than its header states"):
            decoded(content)


def test_a_wav_from_a_pipe_or_with_a_tag_at_its_end_is_whole():
    piped = bytearray(encoded())
    piped[4:8] = piped[40:44] = b"\xff" * 4
    chunk = b"LIST\x10\0\0\0INFOIART\4\0\0\0Ann\0"
    for content in (bytes(piped), encoded() + b"TAG" + bytes(125), encoded() + chunk):
        assert np.array_equal(decoded(content).samples * 32768, LEVELS)


def test_no_samples_and_nan_are_errors():
    with pytest.raises(UnreadableFileError, match="it has no samples"):
        decoded(encoded(LEVELS[:0]))
    with pytest.raises(UnreadableFileError, match="not finite"):
        decoded(encoded(np.array([0.1, np.nan]), subtype="FLOAT"))


def test_floats_on_the_scale_of_integers_are_refused():
    assert decoded(encoded(LEVELS / 3000, subtype="FLOAT")).samples.max() > 2
    with pytest.raises(UnreadableFileError, match="divide them by 32,768"):
        decoded(encoded(LEVELS / 1, subtype="FLOAT"))


def test_a_silent_channel_in_a_law_is_dropped_though_it_is_not_zero():
    mono, stereo = (encoded(each, subtype="ALAW") for each in (LEVELS, np.c_[0 * LEVELS, LEVELS]))
    assert np.array_equal(decoded(stereo).samples, decoded(mono).samples)


def test_only_channels_that_differ_and_silence_are_unusable():
    dither = LEVELS % 3 - 1
    for channels in ([LEVELS, LEVELS + dither], [0 * LEVELS, LEVELS], [dither, LEVELS]):
        clip = decoded(encoded(np.column_stack(channels)))
        assert np.array_equal(clip.samples * 32768, LEVELS) and why_unusable(clip) is None
    assert "channels differ" in why_unusable(decoded(encoded(np.c_[LEVELS, LEVELS[::-1]]))).reason
    assert why_unusable(decoded(encoded(np.c_[LEVELS, LEVELS] * 0))).reason == "it is silent"


def test_a_saved_clip_is_the_same_clip():
    save_wav(decoded(encoded(format="FLAC")), Path("a.wav"))
    with wave.open("a.wav") as file:
        assert file.readframes(10**6) == LEVELS.astype("<i2").tobytes()
    save_wav(clip := decoded(encoded(LEVELS / 7000, subtype="FLOAT")), Path("b.wav"))
    assert np.array_equal(decoded(Path("b.wav").read_bytes()).samples, clip.samples)


def test_without_soundfile_the_error_names_the_extra(monkeypatch):
    content = encoded()
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(InputError, match=r"pip install 'biofw\[audio\]'"):
        decoded(content)


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({"png": 2, "wav": 20, "xyz": 30}, "png"),
        ({"png": 1, "wav": 11, "txt": 30}, "wav"),
        ({"xyz": 3, "abc": 1, "txt": 9}, "xyz"),
        ({"txt": 3}, "none"),
    ],
)
def test_a_folder_has_samples_of_one_kind(files, kind):
    (folder := Path("data")).mkdir()
    names = [f"{number}.{extension}" for extension in files for number in range(files[extension])]
    for name in names:
        (folder / name).write_text("something")
    samples, strays = find_samples(folder)
    assert [each.name for each in samples] == [name for name in names if name.endswith(kind)]
    assert len(samples) + len(strays) == len(names)


def test_a_file_beside_each_sample_is_not_taken_for_it():
    (folder := Path("data")).mkdir()
    for name in ("1.meta", "1.vnd", "2.meta", "2.vnd"):
        (folder / name).write_text("something")
    with pytest.raises(InputError, match=r"as many \.meta files as \.vnd files"):
        find_samples(folder)
    assert [each.name for each in find_samples(folder, ["*.meta"])[0]] == ["1.vnd", "2.vnd"]


def test_the_baseline_of_a_trial_list_has_the_rate_of_its_clips(cli):
    for number in range(3):
        Path(f"{number}.wav").write_bytes(encoded(LEVELS[number:]))
    Path("list.txt").write_text("1 0.wav 1.wav\n0 0.wav 2.wav\n")
    assert cli("init", "list.txt", "--task", "verification", "--out", "my.yaml")[0] == 0
    assert "rate: 16000" in Path("my.yaml").read_text()
