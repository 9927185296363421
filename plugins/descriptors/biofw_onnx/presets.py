"""How the makers of well-known networks prepare a picture's levels."""

from pathlib import Path
from typing import Literal, NamedTuple

Channels = Literal["rgb", "bgr", "grey"]
PresetName = Literal["insightface", "adaface", "sface", "imagenet"]


class Levels(NamedTuple):
    """A network takes (level - mean) / std, for levels from 0 to 255, in this order of channels."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    channels: Channels | None


PRESETS: dict[PresetName, Levels] = {
    # `ArcFaceONNX` in insightface's python-package/insightface/model_zoo/arcface_onnx.py.
    "insightface": Levels((127.5,), (127.5,), "rgb"),
    # `to_input` in AdaFace's inference.py.
    "adaface": Levels((127.5,), (127.5,), "bgr"),
    # `FaceRecognizerSF::feature` in OpenCV's modules/objdetect/src/face_recognize.cpp.
    "sface": Levels((0.0,), (1.0,), "rgb"),
    # 255 times the values in torchreid/utils/feature_extractor.py, which are torchvision's.
    "imagenet": Levels((123.675, 116.28, 103.53), (58.395, 57.12, 57.375), "rgb"),
}


def scales_its_own_input(model: Path) -> bool:
    """Tell whether a model subtracts and multiplies before its first convolution.

    insightface's models from MXNet do, and its loader then gives them plain levels. onnxruntime
    does not show the operators, but a file lists them first, each as its field's tag, its length
    and its name.
    """
    with model.open("rb") as file:
        before, convolution, _ = file.read(2**16).partition(b"\x22\x04Conv")
    return bool(convolution) and b"\x22\x03Sub" in before and b"\x22\x03Mul" in before
