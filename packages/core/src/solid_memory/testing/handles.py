"""The fixtures that open one location several times, as several machines would, and race them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Barrier
from typing import Any, TypeVar

import pytest

from solid_memory.backends.protocol import Backend, Remote
from solid_memory.backends.resource import Resource
from solid_memory.store.memory_store import MemoryStore

T = TypeVar("T")
OpenStore = Callable[[], MemoryStore]


class BackendFixtures:
    """The fixtures of `BackendSuite`. Only `location` has to be overridden."""

    @pytest.fixture
    def location(self) -> str:
        """Return a new, empty location, whose scheme an installed or registered plugin opens.

        Raises:
            NotImplementedError: Unless a subclass overrides it.
        """
        raise NotImplementedError("a BackendSuite needs the fixture location")

    @pytest.fixture
    def options(self) -> dict[str, Any]:
        """Return further keyword arguments for `MemoryStore`, such as `auth` or `client`."""
        return {}

    @pytest.fixture
    def folders(self) -> Sequence[Path]:
        """Return the folders in which the backend keeps its bytes, to search for erased text."""
        return ()

    @pytest.fixture
    def open_store(self, location: str, options: dict[str, Any]) -> Iterator[OpenStore]:
        """Yield a function that opens a store at the location. Each is closed after the test."""
        with ExitStack() as stack:
            yield lambda: stack.enter_context(MemoryStore(location, embedder=None, **options))

    @pytest.fixture
    def backend(self, open_store: OpenStore) -> Backend:
        """Return an open backend for the location."""
        return backend_of(open_store())

    @pytest.fixture
    def second(self, open_store: OpenStore) -> Backend:
        """Return a second open backend for the same location."""
        return backend_of(open_store())


def backend_of(store: MemoryStore) -> Backend:
    """Return the backend under a store, which only a test of that backend may use directly."""
    return store.repository._backend  # noqa: SLF001


def read(backend: Backend, name: str) -> Resource | None:
    """Return a resource as it is now."""
    return backend.read(name) if isinstance(backend, Remote) else backend.resources.get(name)


def refresh(backend: Backend, *, full: bool = False) -> None:
    """Bring a backend's resources up to date, if they can fall behind."""
    if isinstance(backend, Remote):
        backend.refresh(full=full)


def race(racers: Sequence[Callable[[], T]]) -> list[T]:
    """Call the functions in threads that start at the same moment, and return their results."""
    line = Barrier(len(racers))

    def run(racer: Callable[[], T]) -> T:
        line.wait()
        return racer()

    with ThreadPoolExecutor(len(racers)) as pool:
        return list(pool.map(run, racers))
