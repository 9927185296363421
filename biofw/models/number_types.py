"""Give a model's method new features in the kind of number that it was trained on.

Training checks a method's arithmetic on the training features alone. One that is right on floats
may wrap round on `uint8`, and packed codes of another width are other bits.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import InputError, Sample
from biofw.engine.graph.values import are_integers


def integer_type(samples: Sequence[Sample]) -> str | None:
    """Return the name of the dtype that the samples' features share, if they are integers."""
    arrays = [np.asarray(each.features) for each in samples if each.features is not None]
    integers = [array.dtype for array in arrays if are_integers(array)]
    return np.result_type(*integers).name if integers else None


def as_in_training(sample: Sample, integers: str | None) -> Sample:
    """Return a sample with the same features, as floats or in the training set's integer type.

    Args:
        sample: A new sample. An image is returned as it is.
        integers: The dtype of the training features, or None if they were floats.

    Raises:
        InputError: If that dtype cannot hold the features.
    """
    if sample.features is None:
        return sample
    features = np.asarray(sample.features)
    if integers is None:
        if not are_integers(features):
            return sample
        return replace(sample, features=features.astype(np.result_type(features, np.float32)))
    if not np.isfinite(features).all():  # A failed sample, which is reported as one.
        return sample
    with np.errstate(invalid="ignore"):
        converted = features.astype(integers)
    if not np.array_equal(converted, features):
        raise InputError(
            f"the model was trained on features of {integers}, which cannot hold the "
            f"{features.dtype.name} values of '{sample.id}'. Make them as the training set's were."
        )
    return replace(sample, features=converted)
