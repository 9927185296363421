"""Find the installed plugins."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pkgutil import resolve_name

import pluggy

from biofw.api import KINDS, PROTOCOL_FILE, Component, InputError, Plugin
from biofw.messages import cause, nearest

log = logging.getLogger("biofw")
hookspec = pluggy.HookspecMarker("biofw")


class Hooks:
    """The functions that a plugin package may implement, as pluggy specifies them."""

    @hookspec
    def biofw_plugins(self) -> list[Plugin]:
        """Return one record per component, without importing the component."""
        raise NotImplementedError


@dataclass(frozen=True)
class Installed:
    """A component's record, and the entry point that gave it."""

    plugin: Plugin
    entry_point: metadata.EntryPoint

    @property
    def origin(self) -> str:
        """Its class and its distribution, for a message."""
        distribution = self.entry_point.dist
        return f"{self.plugin.target} from {distribution.name if distribution else 'nowhere'}"


class Registry:
    """The components of some entry points, each loaded apart so that none can break another."""

    def __init__(self, entry_points: Iterable[metadata.EntryPoint]) -> None:
        self.installed: dict[tuple[str, str], list[Installed]] = defaultdict(list)
        self.protocol_files: dict[str, list[Installed]] = {}
        self.broken: list[str] = []
        hooks = pluggy.PluginManager("biofw")
        hooks.add_hookspecs(Hooks)
        for entry_point in entry_points:
            try:
                plugins = _records(entry_point, hooks)
            except (Exception, SystemExit) as error:
                self.broken.append(
                    f"the plugin '{entry_point.name}' ({entry_point.value}) failed to load: "
                    f"{cause(error)}"
                )
                continue
            for plugin in plugins:
                record = Installed(plugin, entry_point)
                if plugin.kind == PROTOCOL_FILE:
                    self.protocol_files.setdefault(plugin.name, []).append(record)
                else:
                    self.installed[plugin.kind, plugin.name].append(record)

    def names(self, kind: str) -> list[str]:
        """Return the names of the installed components of a kind, in order."""
        return sorted(name for its_kind, name in self.installed if its_kind == kind)

    def find(self, kind: str, name: str) -> Installed:
        """Return a component's record, without importing it. Refuse an unknown or shared name."""
        if kind not in KINDS:
            raise InputError(f"'{kind}' is not a kind of plugin. {nearest(kind, KINDS)}")
        found = self.installed.get((kind, name))
        if not found:
            raise InputError(self._unknown(kind, name))
        if len(found) > 1:
            origins = " and ".join(record.origin for record in found)
            raise InputError(
                f"more than one {kind} is named '{name}': {origins}. Uninstall or rename one."
            )
        return found[0]

    def load(self, kind: str, name: str) -> type[Component]:
        """Import a component, and return its class."""
        target = self.find(kind, name).plugin.target
        try:
            component = resolve_name(target)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the {kind} '{name}' ({target}) failed to load: {cause(error)}"
            ) from error
        if not (isinstance(component, type) and issubclass(component, KINDS[kind])):
            raise InputError(f"{target} must be a subclass of biofw.api.{KINDS[kind].__name__}.")
        return component

    def name_of(self, component: type[Component]) -> str:
        """Return the name under which a class is installed, or else the class's own."""
        target = f"{component.__module__}:{component.__qualname__}"
        names = (record.plugin.name for record in self.all() if record.plugin.target == target)
        return next(names, component.__name__)

    def all(self) -> list[Installed]:
        """Return every record, by kind and then by name."""
        return [record for key in sorted(self.installed) for record in self.installed[key]]

    def _unknown(self, kind: str, name: str) -> str:
        if others := [other for other, its_name in self.installed if its_name == name]:
            return f"'{name}' is not among the {kind}s: it belongs under '{others[0]}'."
        broken = "".join(f" Note that {problem}" for problem in self.broken)
        return f"no {kind} is named '{name}'. {nearest(name, self.names(kind))}{broken}"


def _records(entry_point: metadata.EntryPoint, hooks: pluggy.PluginManager) -> list[Plugin]:
    for earlier in hooks.get_plugins():  # Each is asked alone.
        hooks.unregister(earlier)
    hooks.register(entry_point.load())
    plugins = [plugin for answer in hooks.hook.biofw_plugins() for plugin in answer]
    if not plugins:
        raise InputError("it needs a function biofw_plugins, marked @hookimpl, that lists Plugins.")
    for plugin in plugins:
        if plugin.kind not in (kinds := [*KINDS, PROTOCOL_FILE]):
            raise InputError(f"'{plugin.kind}' is not a kind. {nearest(plugin.kind, kinds)}")
    return plugins


@cache
def registry() -> Registry:
    """Return the plugins of this Python environment."""
    return Registry(metadata.entry_points(group="biofw"))


def warn_of_broken_plugins() -> None:
    """Log a warning for each entry point that failed to load."""
    for problem in registry().broken:
        log.warning("%s", problem)
