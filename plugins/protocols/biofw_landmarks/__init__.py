"""The landmarks protocol."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "protocol",
            "landmarks",
            "biofw_landmarks.protocol:Landmarks",
            "Locate the annotated points on the faces of unseen people.",
        )
    ]
