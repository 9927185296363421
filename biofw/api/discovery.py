"""How a package tells biofw of its components, without importing them."""

from dataclasses import dataclass

import pluggy

hookimpl = pluggy.HookimplMarker("biofw")
"""Marks a package's function `biofw_plugins`, which returns a list of `Plugin`."""


@dataclass(frozen=True)
class Plugin:
    """One component of a package.

    Args:
        kind: One of `KINDS`, such as "descriptor".
        name: What a protocol file calls it.
        target: Where its class is, as "module:Class".
        summary: One sentence, for `biofw list`.
    """

    kind: str
    name: str
    target: str
    summary: str
