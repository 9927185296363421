"""Tell what a sample is: a picture, audio, features, or bytes that only a plugin can read."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from biofw.api import Audio, Form, Sample
from biofw.messages import listed
from biofw.numerics.samples import Samples

NOUNS: dict[Form, str] = {
    "images": "image",
    "audio": "clip",
    "bytes": "file",
    "features": "embedding",
}
"""What a message calls one sample."""
IN_WORDS: dict[Form, str] = {
    "images": "images",
    "audio": "audio",
    "bytes": "files in a format that biofw does not decode",
    "features": "features",
}
"""What a message says that the samples are."""
OTHER_AUDIO = re.compile(r"\.(m4a|aac|wma|amr|ac3|caf|ape|wv|mka|weba|spx|3ga)\Z", re.IGNORECASE)
"""Matches the extensions of audio that biofw does not decode."""

_EXTENSIONS: dict[Form, re.Pattern[str]] = {
    "images": re.compile(
        r"\.(jpe?g|jpe|jfif|mpo|a?png|bmp|gif|tiff?|webp|avif|p[bgpnf]m|jp[2x]|j2[kc])\Z", re.I
    ),
    "audio": re.compile(r"\.(wave?|w64|rf64|flac|og[ga]|opus|mp3|aif[fc]?|au|snd|sph)\Z", re.I),
}
_SIGNATURES: dict[Form, re.Pattern[bytes]] = {
    "images": re.compile(
        rb"""
          \xff\xd8\xff | \x89PNG | GIF8[79]a | BM.{12}[\x0c-\x7c]\0\0\0 | RIFF....WEBP
        | P[1-6f]\s+(\#|[0-9]+\s+[0-9]) | II[*+]\0 | MM\0[*+]
        | \0\0\0\x0cjP | \xff\x4f\xff\x51 | ....ftyp(avi[fs]|mif1.*avif)
        """,
        re.VERBOSE | re.DOTALL,
    ),
    "audio": re.compile(rb"(RIF[FX]|RF64)....WAVE|fLaC|FORM....AIF[FC]|NIST_1A|\.snd", re.DOTALL),
}
_ASKED = 25


def form_of_file(file: Path) -> Form:
    """Return the form to which biofw decodes a file, by its extension or else its first bytes."""
    for form, extension in _EXTENSIONS.items():
        if extension.search(file.name):
            return form
    try:
        with file.open("rb") as stream:
            head = stream.read(132)
    except OSError:  # That is reported where the file is read.
        return "images"
    return next((form for form, start in _SIGNATURES.items() if start.match(head)), "bytes")


def form_of(sample: Sample) -> Form:
    """Return what a sample is. One with no content counts as a picture that is absent."""
    if sample.features is not None:
        return "features"
    if sample.file is not None:
        return form_of_file(sample.file)
    if sample.content is None:
        return "images"
    return "audio" if isinstance(sample.content, Audio) else "bytes"


def usual_form(samples: Samples) -> Form:
    """Return what most of some samples are, judging by a few. A damaged one does not change it."""
    if "features" in samples.columns:
        return "features"
    forms = Counter(map(form_of, samples[:: len(samples) // _ASKED + 1]))
    return max(NOUNS, key=forms.__getitem__)


def forms_by_modality(samples: Samples) -> dict[str, Form]:
    """Return the `usual_form` of each modality that some samples have."""
    names, codes = samples.coded("modality")
    return {name: usual_form(samples[codes == code]) for code, name in enumerate(names) if name}


def forms_in_words(forms: Mapping[str, Form]) -> str:
    """Say which form each modality has, for a message."""
    return listed([f"{form} as '{name}'" for name, form in forms.items()])
