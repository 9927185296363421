"""The VIPeR pedestrians."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "viper",
            "biofw_viper.reader:Viper",
            "VIPeR: pedestrians, each seen by two cameras.",
        )
    ]
