"""Opening one location several times, as several machines would, and racing those handles."""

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
    """The fixtures of `BackendSuite`. A subclass overrides the first, and may the next two."""

    @pytest.fixture
    def location(self) -> str:
        """A new, empty location, whose scheme an installed or registered plugin opens."""
        raise NotImplementedError("a BackendSuite needs the fixture location")

    @pytest.fixture
    def options(self) -> dict[str, Any]:
        """For `MemoryStore`, such as `auth` or `client`."""
        return {}

    @pytest.fixture
    def folders(self) -> Sequence[Path]:
        """Where the backend and its mirrors keep their bytes, to search for erased text."""
        return ()

    @pytest.fixture
    def open_store(self, location: str, options: dict[str, Any]) -> Iterator[OpenStore]:
        with ExitStack() as stack:
            yield lambda: stack.enter_context(MemoryStore(location, embedder=None, **options))

    @pytest.fixture
    def backend(self, open_store: OpenStore) -> Backend:
        return backend_of(open_store())

    @pytest.fixture
    def second(self, open_store: OpenStore) -> Backend:
        """Another handle on the same location."""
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
    """Start them all at the same moment."""
    line = Barrier(len(racers))

    def run(racer: Callable[[], T]) -> T:
        line.wait()
        return racer()

    with ThreadPoolExecutor(len(racers)) as pool:
        return list(pool.map(run, racers))
