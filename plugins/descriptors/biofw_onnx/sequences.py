"""Run a model on sequences of any length. Each goes alone, so none is padded or cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from biofw.api import Array, Failure, InputError
from biofw_onnx.session import FLOATS, output_of

FrameLayout = Literal["frames-first", "frames-last"]


@dataclass
class SequenceModel:
    """A model whose one input is a batch of waveforms, or of sequences of frames.

    Args:
        session: The open model.
        output: The output to take, where it has several.
        min_length: The fewest samples or frames that it is given.
    """

    session: Any
    output: str | None
    min_length: int | None

    def __post_init__(self) -> None:
        inputs = self.session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in FLOATS:
            takes = ", ".join(f"{each.name}: {each.type} {each.shape}" for each in inputs)
            raise InputError(f"the model must have one input, of floats, not: {takes}.")
        self.input, self.name = inputs[0], output_of(self.session, self.output)
        # None is an axis of any size.
        sizes = [each if isinstance(each, int) and each > 0 else None for each in self.input.shape]
        self.batch, self.sizes = (sizes[:1], sizes[1:]) if len(sizes) > 1 else ([], sizes)
        self.axes = [size for size in self.sizes if size != 1]

    def of_waveform(self, samples: Array) -> Array | Failure:
        """Return the output for (samples,)."""
        if len(self.axes) != 1:
            raise InputError(
                f"the model takes {self.input.shape}, which is no batch of waveforms. If it takes "
                "frames, use the transform 'onnx-frames', after a descriptor that gives them."
            )
        return self._run(samples, 0, "samples")

    def of_frames(self, frames: Array, layout: FrameLayout | None) -> Array | Failure:
        """Return the output for (frames, features)."""
        width = frames.shape[1]
        if len(self.axes) != 2:
            raise InputError(
                f"the model takes {self.input.shape}, which is no batch of frames. If it takes "
                "waveforms or images, use the descriptor 'onnx'."
            )
        sizes: dict[FrameLayout, int | None] = {
            "frames-first": self.axes[1],
            "frames-last": self.axes[0],
        }
        fitting = [name for name, size in sizes.items() if size == width]
        if layout is None and len(fitting) != 1 and set(self.axes) <= {None, width}:
            raise InputError(
                f"the model's input {self.input.shape} does not show its 'layout'. Give that."
            )
        chosen = layout or next(iter(fitting), None)
        if chosen is None or sizes[chosen] not in (None, width):
            raise InputError(
                f"the model takes {self.input.shape}, and the frames have {width} features. "
                "Correct the descriptor's settings, or 'layout'."
            )
        is_last = chosen == "frames-last"
        return self._run(frames.T if is_last else frames, int(is_last), "frames")

    def _run(self, values: Array, time: int, unit: str) -> Array | Failure:
        length = values.shape[time]
        if length < (self.min_length or 1):
            return Failure(f"it has fewer than {self.min_length} {unit}")
        if self.axes[time] not in (None, length):
            raise InputError(
                f"the model takes exactly {self.axes[time]} {unit}, and a sample has {length}. "
                "Export it with an axis of any length, or cut the clips."
            )
        own = iter(values.shape)
        values = values.reshape([1 if size == 1 else next(own) for size in self.sizes])
        rows: Sequence[int] = [size or 1 for size in self.batch]
        filled = np.broadcast_to(values, (*rows, *values.shape))
        given = np.ascontiguousarray(filled, FLOATS[self.input.type])
        try:
            (output,) = self.session.run([self.name], {self.input.name: given})
        except Exception as error:
            raise InputError(
                f"the model fails on a sample of {length} {unit}. If that is too few, set "
                "'min_length', and shorter samples are counted failures. onnxruntime says: "
                f"{' '.join(str(error).split())}"
            ) from error
        if rows and np.ndim(output) > 1 and len(output) == rows[0]:
            return np.asarray(output[0])
        if given.size > values.size:
            raise InputError(
                f"the output '{self.name}' has shape {np.shape(output)} for {rows[0]} samples, and "
                "must have one row for each. Choose another 'output'."
            )
        return np.asarray(output)
