"""The distributions that a component comes from, with their versions and their requirements'."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from biofw.components.imports import field_of
from biofw.registry import registry


def library_versions(distributions: Iterable[str]) -> dict[str, str]:
    """Return the versions of Python, of some distributions and of what they require."""
    versions = {"python": "{}.{}.{}".format(*sys.version_info)}
    for distribution in distributions:
        versions.update(_versions(distribution))
    return dict(sorted(versions.items()))


def distributions_of(component: type) -> list[str]:
    """Name the distributions whose plugins live in the same package as this class."""
    return sorted(plugin_packages().get(component.__module__.partition(".")[0], ()))


@cache
def plugin_packages() -> dict[str, set[str]]:
    """Map each top-level package that holds installed plugins to its distributions' names."""
    owners: dict[str, set[str]] = {}
    for record in registry().all():
        names = owners.setdefault(re.split("[.:]", record.plugin.target)[0], set())
        if distribution := record.entry_point.dist:
            names.add(field_of(distribution, "Name"))
    return owners


@cache
def _versions(distribution: str) -> dict[str, str]:
    versions = {}
    try:
        requirements = metadata.requires(distribution) or []
    except metadata.PackageNotFoundError:
        return {}
    used = [each for each in requirements if not re.search("extra == .(dask|dev|test).", each)]
    for name in [distribution, *(re.split(r"[^\w.-]", each)[0] for each in used)]:
        try:
            versions[name.lower()] = field_of(metadata.distribution(name), "Version")
        except metadata.PackageNotFoundError:
            continue
    return versions
