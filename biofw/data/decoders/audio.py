"""From an audio file to its samples and back, through soundfile, which is the extra `audio`."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Array, Audio, Failure, InputError
from biofw.data.decoders.unreadable import UnreadableFileError, unreadable
from biofw.storage.npz import read_only

MAX_SAMPLES = 128_000_000
"""In all channels together. That is over two hours of one channel at 16 kHz."""
FORMATS = ("WAV", "WAVEX", "RF64", "W64", "FLAC", "OGG", "MP3", "AIFF", "AU", "NIST")
"""Those in which a file that was cut short can be told from a whole one."""

_CONVERT = "Replace it with a good copy in WAV or FLAC."
_STATED_SIZE = re.compile(
    r"^ *(riff|rifx|riff size|form|data|data size|ssnd) *: (\d+) \(should be (\d+)\)", re.I | re.M
)
_STREAMED = 0x7F000000
"""A program that writes to a pipe cannot know the size, and states one of at least this."""
_LOUDEST = 100
"""Floats may pass full scale a little. Past this, they are on another scale."""
_FAINT = 0.01
"""What is 40 dB below a clip's loudest channel is taken for dither, or a codec's noise."""


def library() -> Any:
    """Return the module `soundfile`, or say how to get it."""
    try:
        import soundfile
    except ImportError as error:
        raise InputError(
            "the samples are audio, which needs soundfile: pip install 'biofw[audio]'."
        ) from error
    return soundfile


def decode_audio(content: bytes, file: Path) -> Audio:
    """Return a whole clip, in float32.

    Channels that are silent, or that repeat the first, are dropped. If several remain, the samples
    are (samples, channels), and `why_unusable` keeps the clip from any stage.

    Args:
        content: The file's bytes.
        file: Its name, for errors.
    """
    soundfile = library()
    unknown = _unreadable(file, "it is damaged, or is no audio that biofw reads")
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as sound:
            if sound.format not in FORMATS:
                raise unknown
            if sound.format == "MP3" and not re.search(rb"Xing|Info", content):
                raise _unreadable(file, "it does not state its length, so a part could be lost")
            if sound.frames * sound.channels > MAX_SAMPLES:
                why = f"it states no length, or one past the limit of {MAX_SAMPLES:,} samples"
                raise _unreadable(file, why, "Save a shorter clip, in WAV or FLAC.")
            samples = sound.read(sound.frames, dtype="float32", always_2d=True)
            if len(samples) < sound.frames or _is_cut_short(sound, content):
                raise _unreadable(file, "it is cut short")
            if sound.format in ("WAV", "WAVEX") and _has_unlisted_samples(content, sound.frames):
                raise _unreadable(file, "it holds more than its header states")
            rate = int(sound.samplerate)
    except soundfile.SoundFileError as error:
        raise unknown from error
    if not len(samples):
        raise _unreadable(file, "it has no samples")
    if not np.isfinite(samples).all():
        raise _unreadable(file, "some of its samples are not finite")
    if max(samples.max(), -samples.min()) > _LOUDEST:
        why = "its floats are far past full scale, which is 1"
        raise _unreadable(file, why, "If they are 16-bit levels, divide them by 32,768.")
    first, *others = _distinct_channels(samples)
    kept = np.column_stack([first, *others]) if others else np.ascontiguousarray(first)
    return Audio(read_only(kept), rate)


def why_unusable(audio: Audio) -> Failure | None:
    """Return the failure of a clip that is whole, and that no stage is given."""
    if audio.samples.ndim > 1:
        return Failure(
            "its channels differ, and may hold different people. Save one, or their mix, as mono"
        )
    return Failure("it is silent") if is_silent(audio) else None


def is_silent(audio: Audio) -> bool:
    """Tell whether a clip stays at one level, which in A-law is never zero."""
    return bool((audio.samples == audio.samples[:1]).all())


def save_wav(audio: Audio, target: Path) -> None:
    """Write a file that decodes to the same clip, and that holds nothing else."""
    from scipy.io import wavfile  # soundfile would add the time of writing to a file of floats.

    levels = (audio.samples.clip(-1, 1 - 2**-15) * 2**15).astype(np.int16)
    is_exact = np.array_equal(levels / 2**15, audio.samples)
    wavfile.write(target, audio.rate, levels if is_exact else audio.samples.astype(np.float32))


def _distinct_channels(samples: Array) -> list[Array]:
    """Return the channels that are not silent and do not repeat the first such, or else any one."""
    channels = list(samples.T)
    if len(channels) == 1:
        return channels
    levels = [channel.std(dtype=float) for channel in channels]
    faint = _FAINT * max(levels)
    heard = [channel for channel, level in zip(channels, levels, strict=True) if level > faint]
    first, *others = heard or channels[:1]
    return [first, *(other for other in others if (other - first).std(dtype=float) > faint)]


def _is_cut_short(sound: Any, content: bytes) -> bool:
    """Hold a file to its header. The decoder gives what is left, and notes that only in its log."""
    if sound.format == "NIST":
        stated = re.search(rb"sample_count -i (\d{1,18})", content[:4096])
        return stated is not None and int(stated[1]) > sound.frames
    for part, said, found in _STATED_SIZE.findall(sound.extra_info):
        # Some programs count the first 8 bytes into the size of the whole.
        slack = 0 if part.lower().startswith(("data", "ssnd")) else 8
        if int(found) + slack < int(said) < _STREAMED:
            return True
    return sound.format == "OGG" and not _ends_its_stream(content)


def _has_unlisted_samples(content: bytes, frames: int) -> bool:
    """Tell whether a WAV goes on after its samples with no tag, as when a recorder was killed."""
    start = 12
    while content[:4] == b"RIFF" and start < len(content):
        name, size = content[start : start + 4], content[start + 4 : start + 8]
        start += 8 + int.from_bytes(size, "little")
        if name == b"data":
            rest = content[start:].lstrip(b"\0")
            # The decoder reads some files of an unset length to their end.
            return (any(size) or not frames) and len(rest) > 8 and not _is_tag(rest)
        start += start % 2
    return False


def _is_tag(rest: bytes) -> bool:
    """Samples may spell a chunk's name by chance, but hardly a size that fits as well."""
    if re.match(rb"[A-Za-z_][\w ]{3}", rest) and int.from_bytes(rest[4:8], "little") <= len(rest):
        return True
    return rest.startswith((b"TAG", b"ID3", b"APETAGEX"))


def _ends_its_stream(content: bytes) -> bool:
    """Tell whether an Ogg file's last page is whole, and is marked as the last."""
    page = content[content.rfind(b"OggS\0") :]
    if len(page) < 27:
        return False
    sizes = page[27 : 27 + page[26]]
    return bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(sizes)


def _unreadable(file: Path, why: str, fix: str = _CONVERT) -> UnreadableFileError:
    return unreadable(file, why, fix, "clip")
