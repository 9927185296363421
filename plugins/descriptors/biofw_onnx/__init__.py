"""Any image-embedding model in ONNX format."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "onnx",
            "biofw_onnx.descriptor:Onnx",
            "Run an image-embedding model from an ONNX file.",
        )
    ]
