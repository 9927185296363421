"""Which comparisons count, and the scores that they got. Public, for plugins too."""

from biofw.trials.rules import AcrossModalities, AmongMates, EachPairOnce, OtherCameras
from biofw.trials.scored import Scored, ScoredArrays

__all__ = [
    "AcrossModalities",
    "AmongMates",
    "EachPairOnce",
    "OtherCameras",
    "Scored",
    "ScoredArrays",
]
