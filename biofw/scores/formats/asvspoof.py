"""The layouts of ASVspoof's score files and keys, which have no header."""

from biofw.scores.formats.request import FIXED_FORMATS, SKIPPED

_UTTERANCE, _TRIAL = ("claimed_id", "probe"), ("reference", "probe")
_AFTER_2021 = ("species", "label", "trim", "subset")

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
