"""Try a fitted method on a few samples, to learn what it takes and whether it survives saving."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Array, Form, InputError, Method, Pairs, Sample
from biofw.data.decoders.decoding import content_digest, pixels_of
from biofw.data.forms import usual_form
from biofw.engine.folds.fitting import FoldTask
from biofw.engine.methods.forms import first_readers
from biofw.engine.plan import Plan
from biofw.models.model import Model, scored
from biofw.numerics.samples import Samples

TRIAL_SAMPLES = 8


def trial_samples(plan: Plan, task: FoldTask) -> list[Sample]:
    """Return a few samples on which to try the model. Nothing is learned from them."""
    positions = np.r_[task.fold.train, task.fold.test.samples][:TRIAL_SAMPLES].astype(int)
    return [plan.experiment.samples[position] for position in plan.layout.order[positions]]


def trial_scores(method: Method, samples: Sequence[Sample]) -> Array:
    """Return the score of each sample against the one before it."""
    every = np.arange(len(samples))
    return scored(method, samples, Pairs(every, np.roll(every, 1)))[0]


def form_taken(method: Method, samples: Samples) -> Form:
    """Return the form in which a method reads samples like these."""
    reads_bytes = {part.takes for part in first_readers(method)} == {"bytes"}
    return "bytes" if reads_bytes else usual_form(samples)


def only_size(method: Method, trial: Sequence[Sample]) -> tuple[int, int] | None:
    """Return the images' (width, height), if the method cannot compare them with larger ones."""
    if form_taken(method, Samples.of(trial)) != "images":
        return None
    if any(part.takes == "bytes" for part in first_readers(method)):
        return None  # The larger pictures below have no files.
    images = [pixels_of(sample, content_digest(sample)) for sample in trial]
    margins = [[(0, each.shape[0]), (0, each.shape[1]), (0, 0)][: each.ndim] for each in images]
    larger = [
        replace(sample, file=None, pixels=np.pad(pixels, margin, "edge"))
        for sample, pixels, margin in zip(trial, images, margins, strict=True)
    ]
    if len({each.shape[:2] for each in images}) > 1:
        return None
    try:
        trial_scores(method, [*trial, *larger])
    except InputError:
        return images[0].shape[1], images[0].shape[0]
    return None


def check_survival(model: Model, trial: Sequence[Sample], expected: Array) -> None:
    """Refuse a model that no longer gives the expected `trial_scores`, once saved and loaded."""
    advice = "Keep all that `fit` learns in attributes of self whose names end in an underscore."
    try:
        scores = trial_scores(model.method, trial)
    except InputError as error:
        raise InputError(f"once saved and loaded, {error} {advice}") from error
    if not are_same_scores(scores, expected):
        raise InputError(f"once saved and loaded, it gives other scores. {advice}")


def are_same_scores(scores: Array, expected: Array) -> bool:
    """Allow for rounding, which in float32 differs with the shape of a Gram block."""
    slack = 1e-3 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(scores, expected, rtol=0, atol=slack, equal_nan=True)
