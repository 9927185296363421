"""How a package tells biofw of its components, without importing them."""

from dataclasses import dataclass

import pluggy

hookimpl = pluggy.HookimplMarker("biofw")
"""Marks a package's function `biofw_plugins`, which returns a list of `Plugin`."""
PROTOCOL_FILE = "protocol-file"
"""The kind of a YAML file that a package offers by name."""


@dataclass(frozen=True)
class Plugin:
    """One component of a package, or one protocol file.

    Args:
        kind: One of `KINDS`, such as "descriptor", or else "protocol-file".
        name: What a protocol file calls it, or what `biofw run` calls the file.
        target: Where its class is, as "module:Class", or the file, as "package:name.yaml".
        summary: One sentence, for `biofw list`.
    """

    kind: str
    name: str
    target: str
    summary: str
