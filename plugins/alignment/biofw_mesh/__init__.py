"""2D-3D alignment: a face's pose, and its frontal view."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "mesh",
            "biofw_mesh.mesh:Mesh",
            "Fit a 3D face to the image, and move the landmarks onto it.",
        ),
        Plugin(
            "aligner",
            "frontal",
            "biofw_mesh.frontal:Frontal",
            "Turn the face to the front, and fill its hidden side by symmetry.",
        ),
    ]
