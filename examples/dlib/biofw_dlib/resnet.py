from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import dlib
import numpy as np

from biofw.api import Array, Descriptor, Image, InputError
from biofw_dlib.face import CHIP
from biofw_dlib.files import read_model


@dataclass
class Resnet(Descriptor):
    """dlib's 29-layer residual network (King 2017), trained on about three million faces.

    Compare its vectors with 'euclidean'. dlib's jittering is left out: it draws from a generator
    that cannot be seeded, so a face's vector would depend on the faces before it.

    Args:
        models: The folder with dlib_face_recognition_resnet_model_v1.dat.
    """

    outside_data = True
    check_input = (CHIP, CHIP)
    models: Path

    def load(self) -> None:
        file = self.models / "dlib_face_recognition_resnet_model_v1.dat"
        self.network = read_model(dlib.face_recognition_model_v1, file)

    def apply(self, images: Sequence[Image]) -> list[Array]:
        if any(image.pixels.shape[:2] != (CHIP, CHIP) for image in images):
            raise InputError(
                f"it takes faces of {CHIP} × {CHIP} pixels. Put the aligner 'dlib-face' before it."
            )
        chips = [np.clip(image.rgb(), 0, 255).round().astype(np.uint8) for image in images]
        return [np.array(each, np.float32) for each in self.network.compute_face_descriptor(chips)]
