"""Imports and attributes that are computed on first use, so that finding plugins stays quick."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import lazy_loader

T = TypeVar("T")


def lazy_exports(package: str, modules: dict[str, list[str]]) -> Callable[[str], Any]:
    """Make a `__getattr__` for a package, which imports each public name on first use.

    Args:
        package: The package's `__name__`.
        modules: The public names, by the name of the submodule that defines them.

    Returns:
        The function to assign to the package's `__getattr__`.
    """
    find: Callable[[str], Any] = lazy_loader.attach(package, submod_attrs=modules)[0]
    return find


class lazy(Generic[T]):
    """A `cached_property` without the lock that Python 3.11's has, which a fork can leave held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
