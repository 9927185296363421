"""Call a plugin, and hold what it returns to its contract."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from biofw.api import Aligner, Array, Component, Failure, Image, InputError, Stage
from biofw.components.recipe import label
from biofw.messages import PluginError, cause
from biofw.numerics.blocks import as_floats
from biofw.numerics.mapped import as_supplied


@contextmanager
def blaming(component: Component) -> Iterator[None]:
    """Name the innermost component in any error raised within."""
    try:
        yield
    except PluginError:
        raise
    except (Exception, SystemExit) as error:
        hint = " Inputs are shared: copy one before changing it." * ("read-only" in str(error))
        raise PluginError(f"{label(component)}: {cause(error)}{hint}") from error


def applied(stage: Stage, inputs: Sequence[Image] | Array) -> list[Any]:
    """Call a stage on a batch. Return an image, features or a failure for each input."""
    if len(parts := batches(len(inputs), stage)) > 1:
        return [output for part in parts for output in applied(stage, inputs[part])]
    with blaming(stage):
        outputs = stage.apply(inputs)
        if outputs is None or len(outputs := list(outputs)) != len(inputs):
            raise InputError(
                f"it returned {'nothing' if outputs is None else len(outputs)} for {len(inputs)} "
                "samples. Return one output for each, or a Failure in its place."
            )
        check = _image if isinstance(stage, Aligner) else as_features
        outputs = [output if isinstance(output, Failure) else check(output) for output in outputs]
    if isinstance(stage, Aligner) and "box" not in stage.provides:
        outputs = list(map(_with_confidence_of, inputs, outputs))
    return [
        Failure(f"{label(stage)}: {output.reason}") if isinstance(output, Failure) else output
        for output in outputs
    ]


def batches(count: int, component: Component) -> list[slice]:
    """Cut some samples into batches that are no larger than a component takes."""
    size = max(count, 1) if component.max_batch is None else component.max_batch
    if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < 1:
        raise PluginError(f"{label(component)}: `max_batch` must be 1 or more, not {size!r}.")
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def in_blocks(
    component: Component, compute: Callable[[slice, slice], Array], shape: tuple[int, ...]
) -> Array:
    """Compute scores or a kernel's values, with no more on a side than a component takes.

    Args:
        component: The comparator or the kernel.
        compute: Gives the values for a part of the first side and a part of the second.
        shape: (rows, columns) for a block, or (pairs,) for sides that go together.
    """
    sides = [batches(count, component) for count in shape]
    if all(len(side) == 1 for side in sides):
        return compute(slice(None), slice(None))
    if len(sides) == 1:
        return np.concatenate([compute(part, part) for part in sides[0]])
    return np.block([[compute(rows, columns) for columns in sides[1]] for rows in sides[0]])


def stacked(arrays: Sequence[Array], maker: str, join: Any = np.stack) -> Array:
    """Join arrays into one, or say who is to blame if their shapes differ.

    Args:
        arrays: An array for each sample or, with `np.concatenate`, a stack for each chunk.
        maker: What made them, for the error.
        join: `np.stack` or `np.concatenate`.
    """
    shapes = sorted({array.shape[join is np.concatenate :] for array in arrays})
    if len(shapes) > 1:
        raise PluginError(
            f"{maker} gave arrays of shapes {shapes[0]} and {shapes[-1]}, and all must have one "
            "shape. If the images differ in size, put an aligner first."
        )
    return np.asarray(join(arrays)) if arrays else np.empty((0, 0), np.float32)


def shaped(value: Any, shape: tuple[int, ...], function: str) -> Array:
    """Return what a plugin's function gave, as floats of the required shape."""
    array = _floats(value)
    if array.shape != shape:
        raise InputError(f"{function} returned shape {array.shape}, and must return {shape}.")
    return array


def _image(output: Any) -> Image | Failure:
    if not isinstance(output, Image):
        raise InputError(f"it returned a {type(output).__name__}. Return biofw.api.Image(pixels).")
    pixels = np.asarray(output.pixels)
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or pixels.size == 0:
        raise InputError(
            f"it returned pixels of shape {pixels.shape}, "
            "and must return (height, width) or (height, width, 3)."
        )
    box = None if output.box is None else shaped(output.box, (4,), "for a box, it")
    points = output.landmarks
    if points is not None:
        points = shaped(points, (len(points), 2), "for landmarks, it")
    if pixels.dtype != np.uint8 and not np.isfinite(pixels := _floats(pixels)).all():
        return Failure("its pixels are not finite")
    confidence = output.confidence
    if confidence is not None:
        confidence = float(shaped(confidence, (), "for a confidence, it"))
        if not 0 <= confidence <= 1:
            raise InputError(f"it returned a confidence of {confidence}, and must give 0 to 1.")
    return Image(pixels, box, points, confidence)


def _with_confidence_of(given: Image, output: Image | Failure) -> Image | Failure:
    """Pass a detector's confidence on, so that no other aligner need know of it."""
    if isinstance(output, Failure) or output.confidence is not None:
        return output
    return replace(output, confidence=given.confidence)


def as_features(output: Any) -> Array | Failure:
    """Return one sample's output as read-only features, or a `Failure` if it is not finite."""
    array = as_supplied(_numbers(output))
    if array.ndim == 0 or array.size == 0:
        raise InputError(
            f"it returned shape {array.shape} for a sample. Return a vector or a grid for each."
        )
    return array if np.isfinite(array).all() else Failure("its output is not finite")


def _floats(value: Any) -> Array:
    return as_floats(_numbers(value))


def _numbers(value: Any) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"it returned {type(value).__name__} ({array.dtype}), not real numbers.")
    return array
