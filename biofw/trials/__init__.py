"""Which comparisons count, and the scores that they got. Public, for plugins too."""

from biofw.trials.rules import EachPairOnce, OtherCameras

__all__ = ["EachPairOnce", "OtherCameras"]
