"""Finding plugins, and asking each for what it supplies. One that fails stops no other."""

import logging
from functools import cache
from importlib.metadata import entry_points
from typing import Any, NamedTuple

import pluggy

from solid_memory.errors import PluginError
from solid_memory.plugins.hookspecs import PROJECT, Hooks

KINDS = ("mappings", "formats", "backends", "embedders", "commands", "write_policies")
_CORE = "core"
_log = logging.getLogger(PROJECT)


class PluginInfo(NamedTuple):
    name: str
    package: str | None
    supplies: dict[str, list[str]]
    error: str | None


class Plugins:
    """The installed plugins, and any that a program registers itself."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(Hooks)
        self._errors: dict[str, str] = {}
        self._entries = sorted(
            entry_points(group=PROJECT), key=lambda entry: (entry.name != _CORE, entry.name)
        )
        for entry in self._entries:
            try:
                self.register(entry.load(), entry.name)
            except Exception as error:
                self._report(entry.name, error)

    def register(self, plugin: object, name: str) -> None:
        """Add a module or object with `hookimpl` functions. Stores opened later use it."""
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            self._manager.unregister(name=name)
            raise PluginError(str(error).partition("\n")[0]) from error

    def unregister(self, name: str) -> None:
        self._manager.unregister(name=name)
        self._errors.pop(name, None)

    def supplied(self, kind: str) -> dict[str, Any]:
        """All that is supplied of one kind. Of two with one name, the earlier plugin's counts."""
        found: dict[str, Any] = {}
        for items in self._by_plugin(kind).values():
            for name, item in items.items():
                found.setdefault(name, item)
        return found

    def find(self, kind: str, name: str) -> Any:
        found = self.supplied(kind)
        if name not in found:
            broken = "".join(f"; the plugin {plugin!r} is broken" for plugin in self._errors)
            raise PluginError(
                f"{name!r} is not among the installed {kind} ({', '.join(found) or 'none'}){broken}"
            )
        return found[name]

    def describe(self) -> list[PluginInfo]:
        supplies = {kind: self._by_plugin(kind) for kind in KINDS}
        packages: dict[str, str | None] = {
            entry.name: f"{entry.dist.name} {entry.dist.version}" if entry.dist else None
            for entry in self._entries
        }
        for name, _ in self._manager.list_name_plugin():
            packages.setdefault(name, None)
        return [
            PluginInfo(
                name,
                package,
                {kind: list(found[name]) for kind, found in supplies.items() if name in found},
                self._errors.get(name),
            )
            for name, package in packages.items()
        ]

    def _by_plugin(self, kind: str) -> dict[str, dict[str, Any]]:
        found = {}
        for hook in getattr(self._manager.hook, f"{PROJECT}_{kind}").get_hookimpls():
            try:
                found[hook.plugin_name] = dict(hook.function())
            except Exception as error:
                self._report(hook.plugin_name, error)
        return found

    def _report(self, name: str, error: Exception) -> None:
        if name not in self._errors:
            self._errors[name] = f"{type(error).__name__}: {error}"
            _log.warning("The plugin %r is broken and was skipped: %s", name, self._errors[name])


@cache
def get_plugins() -> Plugins:
    """This process's plugins, found on first use."""
    return Plugins()
