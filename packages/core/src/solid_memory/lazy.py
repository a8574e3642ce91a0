"""Package attributes that are imported on first use, so that finding plugins stays quick."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import lazy_loader

T = TypeVar("T")


def lazy_exports(package: str, modules: dict[str, list[str]]) -> Callable[[str], Any]:
    """Make a package's `__getattr__` from a table of its submodules and their public names."""
    find: Callable[[str], Any] = lazy_loader.attach(package, submod_attrs=modules)[0]
    return find


class lazy(Generic[T]):
    """`cached_property` without the lock that Python 3.11's has, which a fork can leave held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
