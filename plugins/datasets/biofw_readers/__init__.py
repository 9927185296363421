"""Readers for your own images and embeddings."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "folders",
            "biofw_readers.folders:Folders",
            "Your own images, in one folder per subject.",
        ),
        Plugin(
            "dataset",
            "pattern",
            "biofw_readers.pattern:Pattern",
            "Your own images, labelled by a pattern of their file names.",
        ),
        Plugin(
            "dataset",
            "manifest",
            "biofw_readers.manifest:Manifest",
            "Your own images or embeddings, listed in a CSV file.",
        ),
    ]
