"""The layouts of ASVspoof's score files and keys, which have no header."""

import re

from biofw.data import Coded
from biofw.scores.formats.request import FIXED_FORMATS, SKIPPED

_UTTERANCE, _TRIAL = ("claimed_id", "probe"), ("reference", "probe")
_AFTER_2021 = ("species", "label", "trim", "subset")
_SUBJECT_OF_2021 = re.compile(r"(LA_\d{4})-\w+-.+")

OF_DETECTORS = [
    FIXED_FORMATS["asvspoof-detector"],
    (*_UTTERANCE, "label", "score"),
    (*_UTTERANCE, "score", "label"),
]
OF_VERIFIERS = [FIXED_FORMATS["asvspoof-verifier"], (SKIPPED, "label", "score")]
UNLABELLED = [("probe", "score"), ("score", "probe"), (*_UTTERANCE, "score")]
"""A detector's scores, of which a key has the labels."""
DETECTORS_KEYS = [
    ("probe", "label"),
    (*_UTTERANCE, "environment", "species", "label"),  # 2019
    (*_UTTERANCE, "codec", "transmission", *_AFTER_2021),  # 2021, logical access
    (*_UTTERANCE, "codec", "source", *_AFTER_2021, "vocoder", *[SKIPPED] * 4),  # 2021, deepfakes
    (*_UTTERANCE, "gender", "codec", *[SKIPPED] * 3, "species", "label", SKIPPED),  # ASVspoof 5
]
VERIFIERS_KEYS = [(*_TRIAL, "species", "label"), (*_TRIAL, "codec", "transmission", *_AFTER_2021)]

DETECTORS = [*OF_DETECTORS, *DETECTORS_KEYS]
ALL = [*DETECTORS, *OF_VERIFIERS, *VERIFIERS_KEYS]
"""Those with labels."""


def subjects_of(references: Coded) -> Coded | None:
    """Return the subjects, if all references are named with a codec and a channel, as in 2021.

    >>> subjects_of(Coded.of(["LA_0007-alaw-ita_tx", "LA_0007-none--"])).names
    ['LA_0007']
    """
    subjects = []
    for name in references.names:
        if not (found := _SUBJECT_OF_2021.fullmatch(name)):
            return None
        subjects.append(found[1])
    return Coded.of(subjects, references.codes)
