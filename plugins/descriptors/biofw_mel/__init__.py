"""Frames of audio on the mel scale, as Kaldi computes them."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "log-mel",
            "biofw_mel.mel:LogMel",
            "Log energies in mel bands, for each frame of a clip.",
        ),
        Plugin(
            "descriptor",
            "mfcc",
            "biofw_mel.mel:Mfcc",
            "Mel-frequency cepstral coefficients, for each frame of a clip.",
        ),
    ]
