"""The voice baseline on `librispeech` against the bare libraries, in one core's processor time.

The peer decodes each file, computes the same features and scores all pairs. It checks nothing,
and gives no figure. Neither side's imports are timed. It needs BIOFW_DATA.
"""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import kaldi_native_fbank as kaldi
import numpy as np
import soundfile

import biofw
from biofw.api import Array, Audio
from timing import seconds

SETTINGS = {"bands": 30, "high": 7600, "coefficients": 30, "energy": False, "drop_quiet": 30}
timed = partial(seconds, repeats=5, clock=time.process_time)


def bare(samples: Array) -> Array:
    options = kaldi.MfccOptions()
    options.frame_opts.dither, options.num_ceps = 0, 30
    options.mel_opts.num_bins, options.mel_opts.high_freq = 30, 7600
    extractor = kaldi.OnlineMfcc(options)
    extractor.accept_waveform(16000, (samples * 32768).tolist())
    extractor.input_finished()
    frames = np.array([extractor.get_frame(each) for each in range(extractor.num_frames_ready)])
    frames = frames[frames[:, 0] >= frames[:, 0].max() - np.log(1000), 1:]
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])


def bare_scores(files: list[Path]) -> Array:
    vectors = np.array([bare(soundfile.read(file, dtype="float32")[0]) for file in files])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


def whole_run() -> None:
    with tempfile.TemporaryDirectory() as out:
        str(biofw.run("librispeech", out=out, jobs=1, cache=False))


def main() -> None:
    files = sorted(Path(os.environ["BIOFW_DATA"], "librispeech").glob("*/*.flac"))
    clips = [Audio(*soundfile.read(file, dtype="float32")) for file in files]
    mfcc = biofw.create("descriptor", "mfcc", **SETTINGS)
    pool = biofw.create("transform", "mean-deviation")

    def ours() -> list[Array]:
        return pool.apply(mfcc.apply(clips))

    def theirs() -> list[Array]:
        return [bare(clip.samples) for clip in clips]

    np.testing.assert_allclose(ours(), theirs(), atol=1e-3)
    print(f"{len(clips)} clips, {sum(clip.seconds for clip in clips):.0f} s of audio")
    for job, mine, peer in [
        ("samples to vectors", ours, theirs),
        ("files to table", whole_run, partial(bare_scores, files)),
    ]:
        took, peers = timed(mine), timed(peer)
        print(f"{job}: {took:.2f} s, {took / peers:.2f} times the bare libraries")


if __name__ == "__main__":
    main()
