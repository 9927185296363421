"""A sample's features as a sequence in time."""

from biofw.api import Array, InputError
from biofw.numerics.blocks import as_floats


def as_frames(features: Array | bytes) -> Array:
    """Return one sample's features as (frames, features) floats, or refuse what is not that."""
    if isinstance(features, bytes) or features.ndim != 2:
        got = "bytes" if isinstance(features, bytes) else f"the shape {features.shape}"
        raise InputError(
            f"it takes (frames, features) for each sample, and got {got}. Put it after a "
            "descriptor that gives frames, and before any pooling."
        )
    return as_floats(features)
