"""Any embedding model in ONNX format."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "onnx",
            "biofw_onnx.descriptor:Onnx",
            "Run a model from an ONNX file on images or on waveforms.",
        ),
        Plugin(
            "transform",
            "onnx-frames",
            "biofw_onnx.transform:OnnxFrames",
            "Run a model from an ONNX file on any number of frames.",
        ),
    ]
