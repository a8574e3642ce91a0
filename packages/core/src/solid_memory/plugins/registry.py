"""Finding plugins, and asking each for what it supplies. A broken plugin stops no other."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from solid_memory.errors import PluginError
from solid_memory.plugins.hookspecs import PROJECT, Hooks, Write

KINDS = (
    *("mappings", "formats", "backends", "embedders", "commands"),
    *("write_policies", "personal_data"),
)
_CORE = "core"
_log = logging.getLogger("solid_memory")


class PluginInfo(NamedTuple):
    """A description of one plugin."""

    name: str
    """The name of its entry point, or the name under which it was registered."""
    package: str | None
    """The name and version of its package, or None if a program registered it."""
    supplies: dict[str, list[str]]
    """The names of the things that it supplies, by kind."""
    error: str | None
    """Why it is broken, or None if it works."""


class Plugins:
    """The installed plugins, and any that a program registers itself."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(Hooks)
        self._errors: dict[str, str] = {}
        self._unloaded_policies: set[str] = set()
        self._entry_points = sorted(
            entry_points(group=PROJECT), key=lambda entry: (entry.name != _CORE, entry.name)
        )
        for entry in self._entry_points:
            try:
                self.register(entry.load(), entry.name)
            except Exception as error:
                self._report(entry.name, error)
                if _mentions_policy_hook(entry.module):
                    self._unloaded_policies.add(entry.name)

    def register(self, plugin: object, name: str) -> None:
        """Add a plugin. Stores that are opened afterwards use it.

        Args:
            plugin: A module or object with functions that are marked with `hookimpl`.
            name: A name for the plugin.

        Raises:
            PluginError: If it implements an unknown hook, or one with the wrong arguments.
            ValueError: If the plugin or the name is already registered.
        """
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            self._manager.unregister(name=name)
            raise PluginError(str(error).partition("\n")[0]) from error

    def unregister(self, name: str) -> None:
        """Remove the plugin called `name`, even if it is broken. An unknown name is ignored."""
        self._manager.unregister(name=name)
        self._errors.pop(name, None)
        self._unloaded_policies.discard(name)

    def supplied(self, kind: str) -> dict[str, Any]:
        """Return everything of one kind that the plugins supply.

        Args:
            kind: The hook's name without `solid_memory_`, such as "formats".

        Returns:
            The things by name. If two plugins use the same name, the earlier plugin wins.
        """
        found: dict[str, Any] = {}
        for items in self._by_plugin(kind).values():
            for name, item in items.items():
                found.setdefault(name, item)
        return found

    def policies(self) -> list[tuple[str, Callable[[Write], str | None]]]:
        """Return the name and the function of every write policy.

        A plugin whose policies failed to load is represented by a policy that refuses every write.
        """
        working = self._by_plugin("write_policies")
        hooks = getattr(self._manager.hook, f"{PROJECT}_write_policies").get_hookimpls()
        broken = (self._unloaded_policies | {hook.plugin_name for hook in hooks}) - working.keys()
        refusals = [(name, partial(_refuse, name, self._errors[name])) for name in sorted(broken)]
        return [*refusals, *(each for items in working.values() for each in items.items())]

    def find(self, kind: str, name: str) -> Any:
        """Return one thing that a plugin supplies.

        Args:
            kind: The hook's name without `solid_memory_`, such as "formats".
            name: The name under which it is supplied.

        Raises:
            PluginError: If no working plugin supplies it.
        """
        found = self.supplied(kind)
        if name not in found:
            broken = "".join(f"; the plugin {plugin!r} is broken" for plugin in self._errors)
            raise PluginError(
                f"{name!r} is not among the installed {kind} ({', '.join(found) or 'none'}){broken}"
            )
        return found[name]

    def describe(self) -> list[PluginInfo]:
        """Return a description of each plugin, including the broken ones."""
        supplies = {kind: self._by_plugin(kind) for kind in KINDS}
        packages: dict[str, str | None] = {
            entry.name: f"{entry.dist.name} {entry.dist.version}" if entry.dist else None
            for entry in self._entry_points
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


def _refuse(plugin: str, error: str, write: Write) -> str:
    return (
        f"its plugin is broken ({error}). Repair or uninstall the plugin, or call "
        f"get_plugins().unregister({plugin!r}) before opening the store"
    )


def _mentions_policy_hook(module: str) -> bool:
    """Return whether a module's source names the write policy hook, even with a wrong ending.

    This is for modules that can't be imported.
    """
    top, *rest = module.split(".")
    with suppress(ImportError, OSError, ValueError):
        # Looking up the module's full name would import the packages above it.
        spec = find_spec(top)
        for part in rest:
            spec = spec and PathFinder.find_spec(part, spec.submodule_search_locations or [])
        if spec and spec.origin:
            return f"{PROJECT}_write_polic".encode() in Path(spec.origin).read_bytes()
    return False


@cache
def get_plugins() -> Plugins:
    """Return this process's plugin registry. The installed plugins are loaded on first use.

    Call its `register(plugin, name)` to add a plugin, and `unregister(name)` to remove one.
    """
    return Plugins()
