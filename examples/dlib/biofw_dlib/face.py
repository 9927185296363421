from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import dlib
import numpy as np

from biofw.api import Aligner, Array, Failure, Image
from biofw_dlib.files import read_model

CHIP = 150
PADDING = 0.25
SEARCH_SIDE = 640
"""Larger images are searched at this size, which bounds the detectors' time and memory."""
LEAST_SIDE = 32
"""The network raises an error for images that are smaller than its filters."""


@dataclass
class Face(Aligner):
    """Detect the face, locate five points, and cut out the chip that 'dlib-resnet' expects.

    The fast HOG detector goes first, and the slower network (King 2015) looks where that finds no
    face. An image in which neither finds one is a counted failure.

    Args:
        models: The folder with shape_predictor_5_face_landmarks.dat and
            mmod_human_face_detector.dat.
        centred: Take only a face that covers the centre of the image, as LFW's subjects do. By
            default, the largest face.
    """

    outside_data = True
    models: Path
    centred: bool = False

    def load(self) -> None:
        points = self.models / "shape_predictor_5_face_landmarks.dat"
        network = self.models / "mmod_human_face_detector.dat"
        self.predictor = read_model(dlib.shape_predictor, points)
        self.hog = dlib.get_frontal_face_detector()
        self.network = read_model(dlib.cnn_face_detection_model_v1, network)

    def apply(self, images: Sequence[Image]) -> list[Image | Failure]:
        return [self._chip(image) for image in images]

    def _chip(self, image: Image) -> Image | Failure:
        pixels = np.clip(image.rgb(), 0, 255).round().astype(np.uint8)
        zoom = min(1, SEARCH_SIDE / max(pixels.shape))
        size = np.ceil(zoom * np.array(pixels.shape[1::-1])).astype(int).tolist()
        small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        for boxes in self._detections(small) if min(size) >= LEAST_SIDE else ():
            if self.centred:
                boxes = [box for box in boxes if box.contains(size[0] // 2, size[1] // 2)]
            if boxes:
                box = dlib.scale_rect(max(boxes, key=dlib.rectangle.area), 1 / zoom)
                points = self.predictor(pixels, box)
                return Image(dlib.get_face_chip(pixels, points, CHIP, PADDING))
        return Failure("no face was found")

    def _detections(self, pixels: Array) -> Iterator[list[Any]]:
        """Yield the boxes of each detector in turn, the cheapest first."""
        yield list(self.hog(pixels, 0))
        # The detectors' smallest face is 80 pixels wide, so a small image is doubled.
        doublings = int(max(pixels.shape) <= SEARCH_SIDE / 2)
        yield list(self.hog(pixels, doublings))
        yield [face.rect for face in self.network(pixels, 0)]
