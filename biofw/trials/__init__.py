"""Which comparisons count, and the scores that they got. Public, for plugins too."""

from biofw.trials.rules import AcrossModalities, EachPairOnce, OtherCameras

__all__ = ["AcrossModalities", "EachPairOnce", "OtherCameras"]
