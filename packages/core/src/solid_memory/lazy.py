"""Package attributes that are imported on first use, so that finding plugins stays quick."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, Generic, TypeVar

T = TypeVar("T")


def lazy_exports(package: str, modules: dict[str, list[str]]) -> Callable[[str], Any]:
    """Make a package's `__getattr__` from a table of its submodules and their public names."""
    homes = {name: module for module, names in modules.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return find


class lazy(Generic[T]):
    """`cached_property` without the lock that Python 3.11's has, which a fork can leave held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
