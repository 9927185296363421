"""Notice that a plugin no longer scores as it did when a model was trained.

A model's threshold suits the code that set it. An editable plugin, its libraries, or weights at a
path in its code can all change under one version number. So a model keeps its scores for a few
samples of noise, which show nobody, and gives them again whenever it is opened.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, ROW_ANNOTATIONS, Array, Audio, InputError, Method, Sample
from biofw.components.recipe import family
from biofw.components.versions import distributions_of
from biofw.data.decoders.decoding import content_digest, decoded_as
from biofw.engine.methods.forms import first_readers
from biofw.models.trying import are_same_scores, trial_scores

SAMPLES = 3
_ANNOTATIONS: tuple[str, ...] = (*IMAGE_ANNOTATIONS, *ROW_ANNOTATIONS)

Reference = Mapping[str, Any]
"""The `samples`, each as its form, shape, dtype and annotations, and their `scores`."""


def reference_for(method: Method, trial: Sequence[Sample]) -> Reference | None:
    """Return a fitted method's scores for noise in the form of the trial samples.

    It is None for a method that cannot score noise, and for one of bundled plugins alone, whose
    saved models keep their scores in every later version.
    """
    if {name for part in family(method) for name in distributions_of(type(part))} <= {"biofw"}:
        return None
    if any(part.takes == "bytes" for part in first_readers(method)):
        return None  # Noise is no file of any format.
    outlines = [_outline(sample) for sample in trial[:SAMPLES]]
    try:
        return {"samples": outlines, "scores": _noise_scores(method, outlines)}
    except InputError:
        return None


def check_reference(method: Method, reference: Reference) -> None:
    """Refuse a method that no longer gives the scores of its `reference_for`."""
    if not are_same_scores(_noise_scores(method, reference["samples"]), reference["scores"]):
        raise InputError(
            "a plugin, or a file or library that it uses, has changed since training, and gives "
            "other scores. Restore it, or train the model again."
        )


def _outline(sample: Sample) -> dict[str, Any]:
    outline = {name: getattr(sample, name) for name in _ANNOTATIONS}
    form, content = "features", sample.features
    if content is None:
        decoded = decoded_as(None, sample, content_digest(sample))
        if isinstance(decoded, Audio):
            outline["rate"], decoded = decoded.rate, decoded.samples
        form, content = "content" if "rate" in outline else "pixels", np.asarray(decoded)
    content = np.asarray(content)
    return {"form": form, "shape": content.shape, "dtype": content.dtype.name, **outline}


def _noise_scores(method: Method, outlines: Sequence[Mapping[str, Any]]) -> Array:
    rng = np.random.RandomState(0)  # Unlike a Generator's, its numbers are the same in any NumPy.
    samples = []
    for outline in outlines:
        noise = rng.randint(1, 128, outline["shape"], np.uint8).astype(outline["dtype"])
        content: Any = noise / 128 if noise.dtype.kind == "f" else noise
        if "rate" in outline:
            content = Audio(content - 0.5, outline["rate"])
        annotations = {name: outline[name] for name in _ANNOTATIONS}
        samples.append(Sample("", "", **{outline["form"]: content}, **annotations))
    return trial_scores(method, samples)
