"""Tests in which the probe and the gallery come from different modalities."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "protocol",
            "cross-modal",
            "biofw_cross_modal.protocol:CrossModal",
            "Probes of one modality are matched with a gallery of another.",
        ),
        Plugin(
            "dataset",
            "modalities",
            "biofw_cross_modal.dataset:Modalities",
            "Another dataset, with a label as its modality or each image in two modalities.",
        ),
    ]
