"""Find the captures that are identical only because they hold nothing.

A scanner with nothing on it saves the same file each time, and so does a muted microphone. Those
are failures to capture, and not copies. Left out as copies, they would lower the error rates.
"""

from collections import defaultdict

import numpy as np

from biofw.api import Array, Audio, Sample
from biofw.data.decoders.audio import is_silent
from biofw.data.decoders.decoding import content_digest, decoded_as
from biofw.data.decoders.unreadable import UnreadableFileError
from biofw.numerics.samples import Samples

WHY_BLANK = "it is blank"


def repeated_blanks(samples: Samples, content: Array) -> Array:
    """Return a mask of the pictures of one colour, and of the silent clips, that occur again.

    Args:
        samples: The samples. One of each group that repeats is decoded.
        content: (samples,) integers that are equal where the samples' content is.
    """
    found = np.zeros(len(samples), bool)
    if "features" in samples.columns:
        return found
    groups = defaultdict(list)
    for position in np.flatnonzero(np.bincount(content)[content] > 1).tolist():
        groups[content[position]].append(position)
    files, modalities = samples.column("file"), samples.codes("modality")
    for group in groups.values():
        # A set may have every picture stand in each modality. That is one capture.
        if len(set(files[group])) > 1 or len(set(modalities[group])) < len(group):
            found[group] = _is_blank(samples[group[0]])
    return found


def each_alone(content: Array, blanks: Array | None) -> Array:
    """Return (samples,) `content` in which each sample of a mask is equal to no other."""
    if blanks is None or not blanks.any():
        return content
    own = content.max() + 1 + np.arange(len(content))
    return np.unique(np.where(blanks, own, content), return_inverse=True)[1]


def _is_blank(sample: Sample) -> bool:
    try:
        decoded = decoded_as(None, sample, content_digest(sample))
    except UnreadableFileError:  # That is reported where the file is read.
        return False
    if isinstance(decoded, Audio):
        return is_silent(decoded)
    return not isinstance(decoded, bytes) and bool((decoded == decoded[:1, :1]).all())
